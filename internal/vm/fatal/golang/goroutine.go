package golang

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/fatal/scene"
)

// Fields of a goroutine's record, which have not moved since Go 1.18.
const (
	stackStart = 0 * word
	stackEnd   = 1 * word
	lastPanic  = 4 * word
	thread     = 6 * word
	savedSP    = 7 * word
	savedPC    = 8 * word
	savedSelf  = 9 * word
)

// recordSize is more than is searched of the record of a goroutine or a thread.
const recordSize = 64 * word

// findGoroutine returns the first wanted one that the crashed thread runs, or zero. Go keeps the current one in r14.
func findGoroutine(s *scene.Scene, wanted func(r *mem.Reader, goroutine mem.Addr) bool) mem.Addr {
	current, _ := s.Frames[0].Regs.Get(arch.R14)
	own := s.Memory.Metadata().Reader()
	if wanted(own, current) {
		return current
	}
	for slot, goroutine := range s.Memory.Search().Words(mem.Span(own.Ptr(current+thread), recordSize)) {
		if wanted(s.Memory.Search().Reader(), goroutine) && wanted(own, goroutine) && s.KeepPointer(slot) {
			return goroutine
		}
	}
	return 0
}

// goroutineOf returns the one on whose stack a frame lies, or zero.
func goroutineOf(s *scene.Scene, frame int) mem.Addr {
	return findGoroutine(s, func(r *mem.Reader, g mem.Addr) bool {
		return r.Ptr(g+savedSelf) == g && mem.Range{Start: r.Ptr(g + stackStart), End: r.Ptr(g + stackEnd)}.Contains(s.SP(frame))
	})
}

// overflowedFrames returns the youngest frames of the goroutine for which the thread, on its own stack, found no more room.
func overflowedFrames(s *scene.Scene) []unwind.Frame {
	const shown = 64
	current, _ := s.Frames[0].Regs.Get(arch.R14)
	g := findGoroutine(s, func(r *mem.Reader, g mem.Addr) bool {
		return g != current && r.Ptr(g+savedSelf) == g && r.Ptr(g+thread) == r.Ptr(current+thread) && r.Ptr(g+savedSP) != 0
	})
	if g == 0 {
		return nil
	}
	r := s.Memory.Metadata().Reader()
	frames := []unwind.Frame{{Regs: arch.Regs{PC: r.Ptr(g + savedPC)}, FoundBy: model.FoundByRuntime}}
	frames[0].Regs.Set(arch.RSP, r.Ptr(g+savedSP))
	for len(frames) < shown {
		caller, err := s.Walker.Step(&frames[len(frames)-1])
		if err != nil {
			break
		}
		frames = append(frames, caller)
	}
	return frames
}

// readFault sets the crash's signal to the one that the runtime turned into a call of sigpanic, at a frame. Its
// handler has returned since, and left its notes in the goroutine: the number, a slice, the code, the address and the pc.
func readFault(s *scene.Scene, sigpanic int) {
	const nullRange, siginfoSize, siginfoCode, siginfoAddr = 4096, 128, 8, 16
	g := goroutineOf(s, sigpanic)
	if g == 0 {
		return
	}
	for slot, pc := range s.Memory.Search().Words(mem.Range{Start: g + 2*savedSelf, End: g + recordSize}) {
		if pc != s.Frames[sigpanic+1].Regs.PC || !s.KeepPointer(slot) {
			continue
		}
		r, order := s.Memory.Metadata().Reader(), s.CPU.Order
		for _, number := range []uint32{r.U32(slot - 6*word + 4), r.U32(slot - 6*word)} { // by the fields before it
			siginfo := make([]byte, siginfoSize)
			order.PutUint32(siginfo, number)
			order.PutUint32(siginfo[siginfoCode:], r.U32(slot-2*word))
			order.PutUint64(siginfo[siginfoAddr:], r.Word(slot-word))
			if signal := s.CPU.LinuxSignal(siginfo); r.Err() == nil && slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGFPE"}, signal.Name) {
				if s.Crash.Signal, s.Crash.Cause = signal, model.CauseFault; signal.IsMemory() && signal.HasAddr && signal.Addr < nullRange {
					s.Crash.Cause = model.CauseNullPointer
				}
				return
			}
		}
	}
}
