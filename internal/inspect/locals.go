package inspect

import (
	"context"
	"errors"

	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// locals holds, for each frame of a thread's stack, the variables of each of its calls.
type locals [][][]report.Variable

var errPackLacksLocals = errors.New("this pack was made without the values of variables; make it with pack --locals, or use the core")

// readLocals reads the variables of threads. It belongs inside the pause.
func (now *instant) readLocals(ctx context.Context, threads []*thread) ([]locals, error) {
	if now.process.LacksLocals {
		return nil, errPackLacksLocals
	}
	read := make([]locals, len(threads))
	reader, ok := now.snapshot.(vm.LocalsReader)
	if !ok {
		return read, nil
	}
	for i, th := range threads {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if th.stack == nil {
			continue
		}
		read[i] = make(locals, len(th.stack.Frames))
		for index := range th.stack.Frames {
			if th.stack.Frames[index].Code != nil {
				read[i][index] = reader.Locals(th.stack.Frames, index)
			}
		}
	}
	return read, nil
}

// showLocals adds what readLocals has read to an answer that lists the same threads.
func (now *instant) showLocals(answer *report.Stacks, threads []*thread, read []locals) {
	for i, th := range threads {
		for index, variables := range read[i] {
			if len(variables) > 0 {
				attachLocals(th.callsOf(index), variables)
			}
		}
		answer.Threads[i].Frames = th.Frames
	}
	answer.Notes = now.localsNotes()
}

func attachLocals(calls []report.Frame, variables [][]report.Variable) {
	for i := range min(len(calls), len(variables)) {
		calls[i].Locals = variables[i]
	}
}

func (now *instant) localsNotes() []string {
	if reader, ok := now.snapshot.(vm.LocalsReader); ok {
		return reader.LocalsNotes()
	}
	return []string{"Variables are read only from the frames of HotSpot and Mono."}
}
