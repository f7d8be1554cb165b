package findings

import (
	"fmt"
	"path"

	"corewalk/internal/arch"
	"corewalk/internal/model"
)

const (
	checkBounds = "Check the length or index that the marked frame uses. -fsanitize=address finds such errors."
	findWriter  = "Find what overwrote or freed the memory that holds the pointer. -fsanitize=address finds such errors."
)

// badAddress finds an address or a pointer that tells what kind of mistake led to it.
func badAddress(e *Evidence) []Finding {
	at, signal := &e.Crash.Address, e.Crash.Signal
	found := func(summary, next string, evidence ...string) []Finding {
		return e.explains(model.FindingBadAddress, summary, next, evidence...)
	}
	if e.Crash.Site.Arrival == model.ArrivedByReturn {
		return e.badReturn()
	}
	if at.Pointer.Kind != "" {
		return e.badPointer()
	}
	if signal.Name != "SIGSEGV" {
		return nil
	}
	mapping := at.Mapping
	switch protected := mapping != nil && mapping.Path == "" && !mapping.Write; {
	case e.isOverrun() && at.Below.StackOf != nil:
		return found("the address is just past the top of the stack of "+at.Below.StackOf.Ref().Label()+", probably by an overrun of a local array", checkBounds)
	case e.isOverrun() && protected:
		return found("the address is in a guard page just past the end of a mapping, probably by an overrun", checkBounds, e.placePastEnd())
	case e.isOverrun() && mapping != nil:
		return found("the address is just past the end of a mapping, probably by an overrun", checkBounds, e.placePastEnd())
	case e.isOverrun():
		return found("the address is unmapped, just past the end of a mapping", checkBounds, e.placePastEnd(),
			"The thread still has a pointer into that mapping.")
	case mapping == nil && at.Unloaded != nil && signal.Access == arch.AccessExecute:
		return found("the address is not mapped", checkCallee, e.earlierUnloading())
	case mapping == nil:
		return nil
	case signal.Access == arch.AccessExecute && !mapping.Execute:
		return e.jumpToData()
	case protected && mapping.Size() <= largestGuard && at.Above != nil && at.Above.StackOf != nil:
		return found("the address is in the guard page of the stack of "+at.Above.StackOf.Ref().Label(), "Check the pointer or index that the marked frame uses.")
	case mapping.Library && mapping.Path != "" && !mapping.Write && signal.Access == arch.AccessWrite:
		// A linker may put constants and code in one segment.
		what := "read-only data"
		if mapping.Execute {
			what = "code or constants"
		}
		return found("the address is in the "+what+" of "+path.Base(mapping.Path),
			"Check the pointer that the marked frame writes through. A string literal or other constant must be copied first.", e.placeOfData())
	default:
		return nil
	}
}

// largestGuard bounds the protected pages below a stack.
const largestGuard = 256 << 10

// isOverrun reports whether the address is where a run through the mapping below would end.
func (e *Evidence) isOverrun() bool {
	const stride, blockHeader = 64, 16
	at, signal := &e.Crash.Address, e.Crash.Signal
	if at.Below == nil || signal.Name != "SIGSEGV" || signal.Access == arch.AccessExecute {
		return false
	}
	past := signal.Addr.Sub(at.Below.End)
	if mapping := at.Mapping; mapping != nil {
		if mapping.Library { // nothing else has a use for its header
			return mapping.Path != "" && mapping.FileOffset == 0 && past < stride
		}
		guardsStack := at.Above != nil && at.Above.StackOf != nil
		return mapping.Path == "" && !mapping.Write && (past < stride || e.Crash.Site.PointsBelow && !guardsStack && !at.Below.Library && at.Below.StackOf == nil)
	}
	// A use of the start of a mapping that is gone faults there too. A large block of malloc's is one, and begins after its header.
	return e.Crash.Site.PointsBelow && past < stride && past != blockHeader && past != blockHeader/2
}

func (e *Evidence) placePastEnd() string {
	below := e.Crash.Address.Below
	return fmt.Sprintf("That mapping has %s, and ends at %v.", model.ByteSize(int64(below.Size())), below.End)
}

func (e *Evidence) placeOfData() string {
	switch at := &e.Crash.Address; {
	case at.Variable != "":
		return "The address is in " + at.Variable + "."
	case at.Mapping.Path != "":
		return e.placeInFile()
	case at.Mapping.StackOf != nil:
		return "The address is in the stack of " + at.Mapping.StackOf.Ref().Label() + "."
	default:
		return "The address is in anonymous memory that may not be executed."
	}
}

func (e *Evidence) badPointer() []Finding {
	pointer, what, next := e.Crash.Address.Pointer, "the pointer", findWriter
	if pointer.IsReturn {
		what, next = "the return address", "Look for an overrun of a local array in the marked frame. -fstack-protector-strong finds such errors."
	}
	switch pointer.Kind {
	case model.PointerText:
		return e.explains(model.FindingBadAddress, what+" is text, and not an address", next, "A string was written over it, or was taken for it.")
	case model.PointerPattern:
		return e.explains(model.FindingBadAddress, fmt.Sprintf("%s is the fill pattern %v", what, pointer.Pattern), next,
			"Such a pattern marks memory that was freed or never set, or comes from a memset that went too far.")
	case model.PointerMisaligned:
		return e.explains(model.FindingBadAddress, "the address is not aligned as a vector instruction needs",
			"Align that data, or read it with memcpy. Compilers take a pointer to have the alignment of its type.")
	default:
		return e.explains(model.FindingBadAddress, what+" is no address at all (not canonical)", next, "It was overwritten, never set, or read from freed memory.")
	}
}
