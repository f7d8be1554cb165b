// Package scene gives the readers of failures the native frames that led to an abort. It knows a function by
// its name, and in a stripped library by the texts that it uses.
package scene

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// MaxText bounds a message.
const MaxText = 4096

const (
	// mostFrames bounds a scene, and mostReporting the frames that may lie between a failure and its abort.
	mostFrames, mostReporting = 256, 24
	// largestFunction and largestFrame bound what is searched.
	largestFunction, largestFrame = 256 << 10, 64 << 10
)

// Scene is the run of native frames that begins with the one that raised a signal. Its methods count frames from that one.
type Scene struct {
	*process.Process
	Walker *unwind.Walker
	Crash  *vm.Crash
	Frames []unwind.Frame
	first  int
	// references caches References by the function's start.
	references map[mem.Addr][]arch.Reference
}

// New returns the scene that begins at an index of the crash's stack.
func New(p *process.Process, walker *unwind.Walker, crash *vm.Crash, first int) *Scene {
	frames := crash.Stack.Frames[min(first, len(crash.Stack.Frames)):]
	frames = frames[:min(len(frames), mostFrames)]
	if end := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Code != nil || f.Signal != nil }); end >= 0 {
		frames = frames[:end]
	}
	return &Scene{Process: p, Walker: walker, Crash: crash, Frames: frames, first: first, references: map[mem.Addr][]arch.Reference{}}
}

// Calls returns those of a frame, the innermost inlined one first.
func (s *Scene) Calls(i int) []model.Frame { return s.Walker.AppendCalls(nil, &s.Frames[i]) }

// Name returns that of a frame's own function, or "".
func (s *Scene) Name(i int) string {
	calls := s.Calls(i)
	return calls[len(calls)-1].Function
}

// Runs reports whether a frame has a call of any of some functions.
func (s *Scene) Runs(i int, functions ...string) bool {
	return slices.ContainsFunc(s.Calls(i), func(call model.Frame) bool { return slices.Contains(functions, call.Function) })
}

// Module returns that of a frame, or nil.
func (s *Scene) Module(i int) *process.Module { return s.ModuleAt(s.Frames[i].LookupPC()) }

// Find returns the first wanted frame among those that may be reporting a failure, or -1.
func (s *Scene) Find(wanted func(i int) bool) int {
	for i := range min(len(s.Frames), mostReporting) {
		if wanted(i) {
			return i
		}
	}
	return -1
}

// FindRunning is Find for a frame that Runs one of some functions.
func (s *Scene) FindRunning(functions ...string) int {
	return s.Find(func(i int) bool { return s.Runs(i, functions...) })
}

// Blame sets the call at fault to the first from a frame on that is neither the system's nor machinery, and
// returns its frame. If there is none, it blames that frame.
func (s *Scene) Blame(from int, isMachinery func(call *model.Frame) bool) int {
	for i := from; i < len(s.Frames); i++ {
		for n, call := range s.Calls(i) {
			if call.Origin != model.OriginSystem && !isMachinery(&call) {
				s.Crash.Frame, s.Crash.Call = s.first+i, n
				return i
			}
		}
	}
	from = min(from, len(s.Frames)-1)
	s.Crash.Frame, s.Crash.Call = s.first+from, 0
	return from
}

// SP returns a frame's stack pointer, or zero.
func (s *Scene) SP(i int) mem.Addr {
	if i += s.first; i < len(s.Crash.Stack.Frames) {
		sp, _ := s.CPU.StackPointer(&s.Crash.Stack.Frames[i].Regs)
		return sp
	}
	return 0
}

// FrameAt returns the frame that has a stack pointer, or -1.
func (s *Scene) FrameAt(sp mem.Addr) int {
	for i := range s.Frames {
		if sp != 0 && s.SP(i) == sp {
			return i
		}
	}
	return -1
}

// Extent returns the stack of the frames from one up to, but not including, another. It is empty if that is not known.
func (s *Scene) Extent(from, to int) mem.Range {
	if extent := (mem.Range{Start: s.SP(from), End: s.SP(to)}); extent.Start != 0 && extent.Size() > 0 && extent.Size() <= largestFrame {
		return extent
	}
	return mem.Range{}
}

// Leftovers yields the words of the stack that calls have used since a frame was called, whether or not they have returned.
func (s *Scene) Leftovers(i int) iter.Seq2[mem.Addr, mem.Addr] {
	const deepest = 16 << 10
	stack, _ := s.MappingAt(s.SP(i))
	return s.Memory.Search().Words(mem.Range{Start: max(stack.Start, s.SP(0)-deepest), End: min(stack.End, s.SP(i))})
}

// Function returns the extent of a frame's function. It is empty if that is not known.
func (s *Scene) Function(i int) mem.Range {
	function, _ := s.Walker.FunctionAt(s.Frames[i].LookupPC())
	return function
}

// References returns those of a function. A pack keeps its code only after KeepCode.
func (s *Scene) References(function mem.Range) []arch.Reference {
	found, known := s.references[function.Start]
	if !known && function.Size() <= largestFunction {
		found = s.CPU.References(s.Memory.Search(), function)
		s.references[function.Start] = found
	}
	return found
}

// KeepCode has a pack hold a function on which an answer rests.
func (s *Scene) KeepCode(function mem.Range) { s.Memory.Peek(function) }

// Mentions reports whether a function uses a text that begins in one of some ways: itself, through a pointer, or
// after a byte that gives its length.
func (s *Scene) Mentions(function mem.Range, beginnings ...string) bool {
	module := s.ModuleAt(function.Start)
	if module == nil {
		return false
	}
	begins := func(addr mem.Addr) bool {
		return module.Contains(addr) && slices.ContainsFunc(beginnings, func(beginning string) bool {
			span := mem.Span(addr, mem.Offset(len(beginning)+1))
			return bytes.Contains(s.Memory.Search().Peek(span), []byte(beginning)) && len(s.Memory.Peek(span)) > 0
		})
	}
	for _, reference := range s.References(function) {
		if reference.Call || !module.Contains(reference.Addr) {
			continue
		}
		if pointer, _ := s.Memory.Search().Ptr(reference.Addr); begins(reference.Addr) || begins(pointer) && s.KeepPointer(reference.Addr) {
			s.KeepCode(function)
			return true
		}
	}
	return false
}

// IsNamelessWith reports whether a frame has no name, and its function Mentions one of some texts.
func (s *Scene) IsNamelessWith(i int, beginnings ...string) bool {
	return s.Name(i) == "" && s.Mentions(s.Function(i), beginnings...)
}

// KeepPointer has a pack hold a word that a search has found, and that is proved to be an address. It reports whether that can be read.
func (s *Scene) KeepPointer(slot mem.Addr) bool {
	return s.Memory.Reader().KeptBytes(slot, int(s.CPU.WordSize)) != nil
}

// Text returns a message of a given length, cut to MaxText, and has a pack hold it.
func (s *Scene) Text(addr, length mem.Addr) string {
	return strings.ToValidUTF8(string(s.Memory.Reader().KeptBytes(addr, int(min(length, MaxText)))), "\uFFFD")
}

// CString is Text for a message that ends in a zero byte.
func (s *Scene) CString(addr mem.Addr) string {
	r := s.Memory.Search().Reader()
	text := r.CString(addr, MaxText)
	if r.Err() != nil {
		return ""
	}
	return strings.TrimSuffix(s.Text(addr, mem.Addr(len(text)+1)), "\x00")
}

// ConstantArguments returns the first arguments that a frame passed to its callee, or zero for those that are no constants.
func (s *Scene) ConstantArguments(i int) (args [4]mem.Addr) {
	if function := s.Function(i); function.Size() > 0 && function.Size() <= largestFunction {
		args = s.CPU.ConstantArguments(s.Memory, function.Start, s.Frames[i].Regs.PC)
	}
	return args
}

// Index returns the scene's number for a frame of the whole stack.
func (s *Scene) Index(frame int) int { return frame - s.first }
