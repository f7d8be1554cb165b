package mono

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
)

// Limits on the search for what a native frame was working on.
const (
	maxScannedFrame  = 64 << 10
	maxScannedFrames = 256
)

func (s *Snapshot) sp(frame *unwind.Frame) mem.Addr {
	sp, _ := frame.Regs.Get(s.process.CPU.SP)
	return sp
}

// nativeRun returns the frames from the first on that are neither managed nor interrupted by a signal.
func nativeRun(frames []unwind.Frame) []unwind.Frame {
	frames = frames[:min(len(frames), maxScannedFrames)]
	if end := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.Code != nil || f.Signal != nil }); end >= 0 {
		return frames[:end]
	}
	return frames
}

// registersOf returns the values that a frame is known to hold in registers.
func (s *Snapshot) registersOf(frame *unwind.Frame) (values []mem.Addr) {
	for reg := range s.process.CPU.NumRegs() {
		if value, known := frame.Regs.Get(reg); known && reg != s.process.CPU.SP {
			values = append(values, value)
		}
	}
	return values
}

// wordsOf returns a frame's registers, and then the words of its part of the stack. Those can be leftovers of earlier calls.
func (s *Snapshot) wordsOf(frame *unwind.Frame, extent mem.Range) []mem.Addr {
	if extent.Size() > maxScannedFrame {
		extent.Start = extent.End.Add(-maxScannedFrame)
	}
	return s.appendWords(s.registersOf(frame), extent)
}

func (s *Snapshot) appendWords(words []mem.Addr, within mem.Range) []mem.Addr {
	for _, value := range s.memory.Words(within) {
		words = append(words, value)
	}
	return words
}

// wordsAt is wordsOf for one frame of a stack.
func (s *Snapshot) wordsAt(frames []unwind.Frame, i int) []mem.Addr {
	if i+1 == len(frames) {
		return s.registersOf(&frames[i])
	}
	return s.wordsOf(&frames[i], mem.Range{Start: s.sp(&frames[i]), End: s.sp(&frames[i+1])})
}

// pointersOf returns the words in which a frame may keep objects.
func (s *Snapshot) pointersOf(frames []unwind.Frame, i int) []mem.Addr {
	running, ok := frames[i].Code.(*interpreted)
	if !ok {
		return s.wordsAt(frames, i)
	}
	locals, err := running.locals(s.memory)
	if err != nil {
		return nil
	}
	return s.appendWords(nil, mem.Span(locals.Start, min(locals.Size(), maxScannedFrame)))
}
