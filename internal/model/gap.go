package model

import (
	"errors"
	"io/fs"
	"slices"

	"corewalk/internal/mem"
)

// Gap is something that an answer needed and could not get.
type Gap struct {
	// What is a noun phrase, such as "the stack of thread #7".
	What string
	// Why keeps its type, from which the fix follows.
	Why error
}

// Fix tells the user how to close a gap.
type Fix string

// The fixes that many gaps share.
const (
	FixMissingFile  Fix = "copy the target's files here, and name their folder with --sysroot or --symbols"
	FixTruncated    Fix = "get the whole core; see `ulimit -c`, the free disk space and systemd-coredump's size limits"
	FixCoreFilter   Fix = "use a full core, written with the default /proc/PID/coredump_filter or a wider one"
	FixCapture      Fix = "take the core with `corewalk capture`"
	FixUseCore      Fix = "use the core or the process that it was made from"
	FixCoreOfLog    Fix = "use the core of the same crash; docs/cores.md says how to get one"
	FixShortLived   Fix = "for a process that may not last, run `corewalk capture` first"
	FixOtherInstant Fix = "try another instant of the running process"
	FixDamagedFile  Fix = "get another copy of the file"
	FixOverLimit    Fix = "corewalk reads no further than its limits; use a debugger for the rest"
	// FixUnreadable is for memory that was read, and made no sense.
	FixUnreadable Fix = "no option recovers it; try another core or dump, or another instant if the process still runs"
)

// Fix returns how to close the gap. Every gap has one.
func (g Gap) Fix() Fix {
	if fix, known := FixOf(g.Why); known {
		return fix
	}
	return FixUnreadable
}

// FixOf returns what would have prevented an error, if its type tells. A failed read counts before what wraps it.
func FixOf(err error) (fix Fix, known bool) {
	if fault, ok := errors.AsType[*mem.Fault](err); ok {
		switch fault.Reason {
		case mem.FileMissing:
			return FixMissingFile, true
		case mem.CutOff:
			return FixTruncated, true
		case mem.Uncopied:
			return FixCapture, true
		case mem.Withheld, mem.NotPacked:
			return FixUseCore, true
		case mem.NotLogged:
			return FixCoreOfLog, true
		case mem.NotDumped:
			return FixCoreFilter, true
		case mem.Ended:
			return FixShortLived, true
		case mem.Unmapped:
		}
	}
	if fixable, ok := errors.AsType[*fixableError](err); ok {
		return fixable.fix, true
	}
	return FixMissingFile, errors.Is(err, fs.ErrNotExist)
}

type fixableError struct {
	error
	fix         Fix
	unsupported bool
}

func (e *fixableError) Unwrap() error { return e.error }

func (e *fixableError) Is(target error) bool { return e.unsupported && target == errors.ErrUnsupported }

// WithFix attaches a fix to an error.
func WithFix(err error, fix Fix) error { return &fixableError{error: err, fix: fix} }

// Because returns a new error with its fix.
func Because(why string, fix Fix) error { return WithFix(errors.New(why), fix) }

// Unsupported returns an errors.ErrUnsupported, for what a source or runtime can never supply.
func Unsupported(why string, fix Fix) error { return &fixableError{errors.New(why), fix, true} }

// Gaps collects the gaps of one reading. It is not safe for concurrent use.
type Gaps struct {
	list []Gap
}

// Add records a gap, unless why is nil. Of several gaps for one thing, the first is kept.
func (g *Gaps) Add(what string, why error) {
	if why != nil && !slices.ContainsFunc(g.list, func(gap Gap) bool { return gap.What == what }) {
		g.list = append(g.list, Gap{what, why})
	}
}

// Merge records gaps that were collected elsewhere.
func (g *Gaps) Merge(gaps ...Gap) {
	for _, gap := range gaps {
		g.Add(gap.What, gap.Why)
	}
}

// List returns the gaps so far.
func (g *Gaps) List() []Gap { return slices.Clone(g.list) }
