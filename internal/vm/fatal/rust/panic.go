// Package rust reads the panic, or the failed allocation, for which Rust's standard library aborted.
// Rust fixes no layouts, so each structure is known by what its words point to.
package rust

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/process"
	"corewalk/internal/vm/fatal/scene"
)

const word = 8

// The messages of the panic that the compiler puts where another one must not pass.
const (
	cannotUnwind = "panic in a function that cannot unwind"
	inCleanup    = "panic in a destructor during cleanup"
)

// IsSecondPanic reports whether a text is one of those.
func IsSecondPanic(text string) bool { return text == cannotUnwind || text == inCleanup }

// reader reads one panic.
type reader struct {
	*scene.Scene
	module *process.Module
	// hook is the frame that calls the panic hook. It holds the location, and its caller the payload.
	hook int
}

// Read returns nil unless the abort is one of Rust's.
func Read(s *scene.Scene) *model.Failure {
	if s.CPU.WordSize != word {
		return nil
	}
	hook := s.Find(func(i int) bool {
		return s.Runs(i, "std::panicking::rust_panic_with_hook", "std::panicking::panic_with_hook") ||
			s.IsNamelessWith(i, "thread panicked while", "thread caused non-unwinding")
	})
	if hook < 0 || s.Module(hook) == nil {
		return readOtherAbort(s)
	}
	r := reader{s, s.Module(hook), hook}
	failure := &model.Failure{Kind: model.FailureRustPanic}
	place, panicked := r.locate()
	text, isText := r.payloadOfHook()
	if !isText { // the payload has moved into an exception, for which the unwinder found no frame to stop at
		text = r.findException(func(stopsAt mem.Addr) bool { return stopsAt == 0 }).text
	}
	if IsSecondPanic(text.value) || s.FindRunning("core::panicking::panic_cannot_unwind", "core::panicking::panic_in_cleanup") >= 0 {
		text, place, panicked = r.firstPanic(text, panicked, failure)
	}
	s.Blame(panicked, isMachinery)
	failure.Text, failure.File, failure.Line = text.value, place.file, place.line
	s.Crash.Cause, s.Crash.Message = model.CauseException, text.value
	if place.file != "" && !failure.Inferred {
		s.Crash.Message = strings.TrimSuffix(fmt.Sprintf("panicked at %s:%d:%d:\n%s", place.file, place.line, place.column, text.value), ":\n")
	}
	if text.later != "" {
		s.Crash.Message += "\nand then, in a destructor: " + text.later
	}
	return failure
}

// firstPanic returns the panic that a frame stopped with a second one, and that frame.
func (r reader) firstPanic(second message, from int, failure *model.Failure) (message, location, int) {
	failure.Passage = model.PassageUnwound
	first := r.findException(func(stopsAt mem.Addr) bool { return r.FrameAt(stopsAt) >= from })
	if first.stopsAt == 0 {
		return second, location{}, from
	}
	stopped := r.FrameAt(first.stopsAt)
	if second.value == inCleanup { // that began while an earlier one was on its way to an older frame
		if earlier := r.findException(func(stopsAt mem.Addr) bool { return r.FrameAt(stopsAt) > stopped }); earlier.stopsAt != 0 {
			earlier.text.later = first.text.value
			first, stopped = earlier, r.FrameAt(earlier.stopsAt)
		}
	}
	site := r.findSite(stopped, first.text)
	if failure.Inferred = site.file != ""; failure.Inferred {
		failure.Function = r.functionOf(site)
	}
	return first.text, site.location, stopped
}

// locate returns the panic's location, and the frame whose code names it. Where that code can't be read,
// it is the first frame that may be the one.
func (r reader) locate() (location, int) {
	slots := map[mem.Addr]mem.Addr{}
	for slot, value := range r.Memory.Search().Words(r.Extent(r.hook, r.hook+1)) {
		if r.locationAt(r.Memory.Search(), value).file != "" && r.KeepPointer(slot) && r.locationAt(r.Memory.Metadata(), value).file != "" {
			slots[value] = slot
		}
	}
	// The frame may have stale words too.
	for i := r.hook + 1; i < len(r.Frames) && len(slots) > 0; i++ {
		held := slices.DeleteFunc(slices.Clone(r.References(r.Function(i))), func(reference arch.Reference) bool { return slots[reference.Addr] == 0 })
		if len(held) > 0 {
			pc := r.Frames[i].Regs.PC
			nearest := slices.MinFunc(held, func(a, b arch.Reference) int { return cmp.Compare(pc-a.Next, pc-b.Next) })
			r.KeepCode(r.Function(i))
			return r.locationAt(r.Memory.Metadata(), nearest.Addr), i
		}
	}
	for addr := range slots {
		if len(slots) == 1 {
			return r.locationAt(r.Memory.Metadata(), addr), r.hook + 1
		}
	}
	return location{}, r.hook + 1
}

// payloadOfHook returns the text that the hook was given: a reference to a value in its caller's frame.
func (r reader) payloadOfHook() (message, bool) {
	const nearFrames = 6
	payload := r.Extent(r.hook+1, r.hook+2)
	for slot, value := range r.Memory.Search().Words(r.Extent(r.hook, r.hook+1)) {
		if payload.Contains(value) {
			if text, ok := r.textOfAny(slot); ok {
				return text, true
			}
		}
	}
	// With the hook inlined there is no such reference. A formatted text lies next to a pointer to its arguments, in an older frame.
	older := r.Extent(r.hook+2, min(r.hook+nearFrames, len(r.Frames)-1))
	for slot, value := range r.Memory.Search().Words(payload) {
		if !older.Contains(value) || slot < payload.Start+stringSize {
			continue
		}
		if text, ok := r.stringAt(slot - stringSize); ok && r.KeepPointer(slot) {
			return text, true
		}
	}
	return message{}, false
}

// readOtherAbort returns nil unless an allocation has failed. For any other abort of Rust's, it only blames the caller.
func readOtherAbort(s *scene.Scene) *model.Failure {
	handler := s.Find(func(i int) bool {
		if name := s.Name(i); name != "" {
			return prefix.Any(name, "alloc::alloc::handle_alloc_error", "std::alloc::rust_oom", "rust_oom")
		}
		return s.Calls(i)[0].Origin == model.OriginApplication && reportsFailedAllocation(s, s.Module(i), s.Function(i))
	})
	if handler < 0 {
		if abort := s.Find(func(i int) bool { return strings.HasSuffix(s.Name(i), "::abort_internal") }); abort >= 0 {
			s.Blame(abort, isMachinery)
		}
		return nil
	}
	s.Blame(handler, isMachinery)
	s.Crash.Cause, s.Crash.Message = model.CauseOutOfMemory, "memory allocation failed"
	return &model.Failure{Kind: model.FailureRustAllocation}
}

// reportsFailedAllocation reports whether a function does little but print that message, or call the function that does.
func reportsFailedAllocation(s *scene.Scene, module *process.Module, function mem.Range) bool {
	const start, largest = "memory allocation of ", 512
	if module == nil || function.Size() > largest {
		return false
	}
	r := reader{Scene: s, module: module}
	return s.Mentions(function, start) || slices.ContainsFunc(s.References(function), func(reference arch.Reference) bool {
		if !s.Mentions(r.functionBy(s.Memory.Search(), reference.Addr), start) {
			return false
		}
		r.functionBy(s.Memory, reference.Addr)
		s.KeepCode(function)
		return true
	})
}

func isCode(module *process.Module, addr mem.Addr) bool {
	return module != nil && slices.ContainsFunc(module.Code(), func(code mem.Range) bool { return code.Contains(addr) })
}

// isMachinery reports whether a call is the standard library's. In "<T as Trait>::f" the type tells, or for a built-in one the trait.
func isMachinery(call *model.Frame) bool {
	name := strings.TrimLeft(call.Function, "<&")
	if kind, trait, isImpl := strings.Cut(name, " as "); isImpl && !strings.Contains(kind, "::") {
		name = trait
	}
	return prefix.Any(name, "std::", "core::", "alloc::", "panic_abort::", "panic_unwind::", "__rustc::", "__rust_", "__rg_", "rust_begin_unwind", "rust_panic", "rust_oom")
}
