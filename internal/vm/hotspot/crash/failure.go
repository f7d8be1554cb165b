package crash

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// Failure is an error that the VM found by itself, as its variables or its hs_err file record it.
type Failure struct {
	Message, Detail string
	// File and Line are in the VM's source.
	File string
	Line int
	// Allocation says that native memory ran out. Size is what was asked for, or zero.
	Allocation bool
	Size       uint64
}

// Explain returns the crash that the failure is. With thrown set, -XX:+CrashOnOutOfMemoryError ended the VM,
// and the Java method that allocated is at fault.
func (f *Failure) Explain() (crash model.Crash, thrown bool) {
	crash = model.Crash{Cause: model.CauseAssertion, Message: f.text()}
	_, exhausted, thrown := strings.Cut(f.Detail, "OutOfMemory encountered: ")
	if thrown || f.Allocation {
		crash.Cause, crash.HeapFull = model.CauseOutOfMemory, prefix.Any(exhausted, "Java heap space", "GC overhead")
	}
	if f.Allocation {
		crash.Shortage = &model.Shortage{
			Bytes: int64(min(f.Size, math.MaxInt64/4)), Purpose: f.Detail, ForThread: prefix.Any(f.Detail, "Cannot create", "Failed to create") && strings.Contains(f.Detail, "thread"),
			ForHeap: prefix.Any(f.Detail, "G1 virtual space", "Failed to commit area"),
		}
	}
	return crash, thrown
}

// text words the failure as the hs_err file does.
func (f *Failure) text() string {
	var parts []string
	switch {
	case !f.Allocation:
	case f.Size == 0: // not found
		parts = append(parts, "native memory allocation failed")
	default:
		parts = append(parts, fmt.Sprintf("native memory allocation of %d bytes failed", f.Size))
	}
	for _, part := range []string{f.Message, f.Detail} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	text := cmp.Or(strings.Join(parts, ": "), "internal error")
	if f.File != "" {
		text += fmt.Sprintf(" (%s:%d)", path.Base(f.File), f.Line)
	}
	return text
}
