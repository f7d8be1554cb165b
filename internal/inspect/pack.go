package inspect

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/process/pack"
	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// PackOptions say what a pack holds.
type PackOptions struct {
	// Locals adds the values of local variables, which can be private.
	Locals bool
}

// packedQuestion is a command that a pack must answer.
type packedQuestion struct {
	name string
	ask  func(*Target) (report.Answer, error)
}

func packedQuestions(ctx context.Context, options PackOptions) []packedQuestion {
	return []packedQuestion{
		{"triage", func(t *Target) (report.Answer, error) { return t.Triage(ctx) }},
		{"stacks", func(t *Target) (report.Answer, error) { return t.Stacks(ctx, StacksOptions{Locals: options.Locals}) }},
		{"locks", func(t *Target) (report.Answer, error) { return t.Locks(ctx) }},
		{"modules", func(t *Target) (report.Answer, error) { return t.Modules(ctx) }},
	}
}

// Pack writes a pack to out, which will be the file called name. It asks its questions while noting
// what they read, and saves that.
func (t *Target) Pack(ctx context.Context, out io.Writer, name string, options PackOptions) (*report.Pack, error) {
	options.Locals = options.Locals && !t.process.LacksLocals
	questions := packedQuestions(ctx, options)
	if t.process.Kind == report.TargetProcess {
		// A rehearsal loads symbols and line tables, which would otherwise prolong the one long pause.
		if _, err := t.Stacks(ctx, StacksOptions{}); err != nil {
			return nil, err
		}
		if _, err := t.Modules(ctx); err != nil {
			return nil, err
		}
	}
	result := &report.Pack{Target: t.info(), File: name, Locals: options.Locals}
	var contents *pack.Contents
	var answers []report.Answer
	err := t.process.Pause(func(threads []process.Thread) (err error) {
		result.Threads = len(threads)
		contents, answers, err = t.record(ctx, threads, questions, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := contents.AddNeeded(func(p *process.Process) (int, error) { return countChanged(p, questions, answers) }); err != nil {
		return nil, err
	}
	data, err := contents.Encode()
	if err != nil {
		return nil, err
	}
	gaps, err := checkPack(data, questions, answers)
	if err != nil {
		return nil, err
	}
	result.Header, result.Bytes = newHeader(gaps), int64(len(data))
	_, err = out.Write(data)
	return result, err
}

// record returns the answers to the questions, and all that was read for them. It belongs inside the pause.
func (t *Target) record(ctx context.Context, threads []process.Thread, questions []packedQuestion, options PackOptions) (*pack.Contents, []report.Answer, error) {
	recording := pack.Record(t.process, threads, options.Locals)
	recorded := newTarget(recording.Process, t.progress)
	now, err := recorded.observe(ctx)
	if err != nil {
		return nil, nil, err
	}
	if options.Locals {
		now.keepFrames()
	}
	for i := range now.stacks { // all frames, so that a later build can read more of them
		for _, used := range usedStack(t.process, &now.stacks[i]) {
			recording.KeepStack(used)
		}
	}
	answers, err := recorded.askAll(questions)
	// The files' gaps show only once the files are read. The pack has them from the start, in every answer.
	if late := t.process.FileGaps(); err == nil && len(late) > 0 {
		recording.Process.Gaps = slices.Concat(t.process.Gaps, late)
		answers, err = recorded.askAll(questions)
	}
	if err != nil {
		return nil, nil, err
	}
	contents, err := recording.Finish()
	return contents, answers, err
}

func (t *Target) askAll(questions []packedQuestion) (answers []report.Answer, err error) {
	answers = make([]report.Answer, len(questions))
	for i, question := range questions {
		if answers[i], err = question.ask(t); err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// countChanged returns how many of the answers of a process differ from the wanted ones.
func countChanged(p *process.Process, questions []packedQuestion, want []report.Answer) (changed int, err error) {
	got, err := newTarget(p, nil).askAll(questions)
	for i := range got {
		if !reflect.DeepEqual(got[i], want[i]) {
			changed++
		}
	}
	return changed, err
}

// checkPack asks a new pack the same questions, since its maker may be about to delete the core.
// It returns the gaps of the answers, and one more for each that has changed.
func checkPack(data []byte, questions []packedQuestion, want []report.Answer) (gaps []report.Gap, err error) {
	p, err := pack.Open(data)
	if err != nil {
		return nil, fmt.Errorf("the result %w", err)
	}
	got, err := newTarget(p, nil).askAll(questions)
	if err != nil {
		return nil, err
	}
	for i, question := range questions {
		if gaps = append(gaps, want[i].Lost()...); !reflect.DeepEqual(got[i], want[i]) {
			gaps = append(gaps, report.Gap{
				What: "part of the answer to " + question.name, Why: "the pack does not answer exactly as the target does", Fix: "keep the core as well",
			})
		}
	}
	return gaps, nil
}

// usedStack returns the memory of each frame. What lies next to a stack can be any data, such as the
// rest of the heap in which a signal stack was allocated, so nothing is taken on a guess.
func usedStack(p *process.Process, stack *vm.Stack) []mem.Range {
	const keptRedZone, largestKeptFrame = 128, 16 << 20
	var used []mem.Range
	var sp mem.Addr
	var limit mem.Offset
	var mapping process.Mapping
	for i := range stack.Frames {
		frame := &stack.Frames[i]
		next, known := p.CPU.StackPointer(&frame.Regs)
		if !known {
			continue
		}
		if mapping.Contains(next) && sp < next && next.Sub(sp) <= limit {
			used = append(used, mem.Range{Start: sp, End: next})
		}
		if sp, limit = next, largestKeptFrame; frame.Signal != nil {
			limit = signalFrameRoom
		}
		if mapping, _ = p.MappingAt(sp); frame.Interrupted && mapping.Contains(sp-keptRedZone) {
			used = append(used, mem.Range{Start: sp - keptRedZone, End: sp})
		}
	}
	if stack.Err == nil {
		return used
	}
	// The walk ended early. The C library puts a thread's control block at the top of its stack, and
	// the kernel its random bytes at the top of the first thread's.
	for _, top := range [...]mem.Addr{stack.Thread.ThreadPointer, p.Auxv[process.AuxRandom]} {
		if mapping.Contains(top) && sp < top && top.Sub(sp) <= largestKeptFrame {
			return append(used, mem.Range{Start: sp, End: top})
		}
	}
	return used
}
