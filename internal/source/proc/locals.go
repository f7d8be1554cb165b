package proc

import (
	"context"
	"slices"

	"corewalk/internal/lang"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

var errPackLacksLocals = model.Unsupported("this pack was made without the values of variables", "make it with pack --locals, or use the core")

// frameLocals holds, for each physical frame of a stack, the variables of each of its calls.
type frameLocals [][][]model.Shown

// readLocals belongs inside the pause.
func readLocals(ctx context.Context, values vm.ValueReader, threads []*thread) (read map[*thread]frameLocals, notes []string, err error) {
	read = make(map[*thread]frameLocals, len(threads))
	for _, th := range threads {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		if th.stack == nil {
			continue
		}
		locals := make(frameLocals, len(th.stack.Frames))
		for index := range th.stack.Frames {
			var more []string
			locals[index], more = shownLocals(values, th.stack.Frames, index)
			for _, note := range more {
				if !slices.Contains(notes, note) {
					notes = append(notes, note)
				}
			}
		}
		read[th] = locals
	}
	return read, notes, nil
}

// localsOf has no variables for a native frame.
func localsOf(values vm.ValueReader, frames []unwind.Frame, index int) (calls [][]model.Variable, notes []string) {
	if frames[index].Code == nil {
		return nil, nil
	}
	return values.Locals(frames, index)
}

// shownLocals shows each of a frame's variables in one line.
func shownLocals(values vm.ValueReader, frames []unwind.Frame, index int) (shown [][]model.Shown, notes []string) {
	calls, notes := localsOf(values, frames, index)
	for _, variables := range calls {
		shown = append(shown, values.Values().ShowAll(variables, model.View{}))
	}
	return shown, notes
}

// byCall returns the variables of each of a stack's calls, or nil if none were read.
func (locals frameLocals) byCall(named namedStack) [][]model.Shown {
	if locals == nil {
		return nil
	}
	variables := make([][]model.Shown, len(named.calls))
	for frame, calls := range locals {
		first, end := named.span(frame)
		copy(variables[first:end], calls)
	}
	return variables
}

// browser is a source.Browser.
type browser struct {
	describer   *describer
	values      vm.ValueReader
	threads     []*thread
	lacksLocals bool
}

func (b *browser) Locals(thread, call int) ([]model.Variable, []string, error) {
	th := b.threads[thread]
	if !th.Frames[call].Managed() {
		return nil, nil, nil
	}
	if b.lacksLocals {
		return nil, nil, errPackLacksLocals
	}
	named := b.describer.name(th.stack.Frames)
	frame := named.frameOf(call)
	calls, notes := localsOf(b.values, th.stack.Frames, frame)
	if first, _ := named.span(frame); call-first < len(calls) {
		return calls[call-first], notes, nil
	}
	return nil, notes, nil
}

func (b *browser) Values() *lang.Expander { return b.values.Values() }
