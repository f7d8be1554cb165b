package mem

import (
	"errors"
	"fmt"
	"slices"
)

// Reason says why memory could not be read.
type Reason uint8

// The reasons for a Fault.
const (
	Unmapped    Reason = iota // the process had nothing at this address
	NotDumped                 // the page was mapped, but left out of the core
	CutOff                    // the core is truncated before this page
	FileMissing               // the page belongs to a file that was not found
	Ended                     // the live process has exited, or runs another program
	Withheld                  // a pack left the word out, since it could be private
	Uncopied                  // gdb gave up on the mapping, and wrote zeros
	NotPacked                 // no answer needed the memory when a pack was made
	NotLogged                 // a crash log holds only a few bytes
	ReasonCount               // the number of reasons
)

// Fault is the error of a failed read.
type Fault struct { //nolint:errname // it is what the hardware calls it
	Addr   Addr
	Reason Reason
	// File is the mapped file that holds Addr, if any.
	File string
	// Resume, if set, is the next address that may be readable. It lets a scan skip a hole in one step.
	Resume Addr
}

func (f *Fault) Error() string {
	switch f.Reason {
	case NotDumped:
		return fmt.Sprintf("memory at %v was not saved", f.Addr)
	case CutOff:
		return fmt.Sprintf("memory at %v is past the end of the truncated core", f.Addr)
	case FileMissing:
		return fmt.Sprintf("memory at %v is in %s, which was not found", f.Addr, f.File)
	case Withheld:
		return fmt.Sprintf("memory at %v is not in the pack, since it could be private", f.Addr)
	case NotPacked:
		return fmt.Sprintf("memory at %v is not in the pack", f.Addr)
	case NotLogged:
		return fmt.Sprintf("memory at %v is not in the log", f.Addr)
	case Uncopied:
		return fmt.Sprintf("memory at %v was not saved: gdb stops copying a stack at a guard page inside it, as glibc has from 2.42", f.Addr)
	case Ended:
		return fmt.Sprintf("the process ended before its memory at %v was read", f.Addr)
	default:
		if f.Addr.IsData() {
			return "a pointer is overwritten with other data"
		}
		return fmt.Sprintf("address %v is not mapped", f.Addr)
	}
}

// FailedFor reports whether an error is a Fault with one of some reasons.
func FailedFor(err error, reasons ...Reason) bool {
	fault, ok := errors.AsType[*Fault](err)
	return ok && slices.Contains(reasons, fault.Reason)
}
