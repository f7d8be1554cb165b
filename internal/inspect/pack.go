package inspect

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"reflect"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// packedQuestions names the commands that a pack must answer, in the order of askAll's answers.
var packedQuestions = [...]string{"triage", "stacks", "locks", "modules"}

// Pack writes a pack to out, which will be the file called name. With locals set, it holds the values of
// variables, which can be private. Its gaps are those of the answers that it gives.
func (t *Target) Pack(ctx context.Context, out io.Writer, name string, locals bool) (*report.Pack, error) {
	var answers []report.Answer
	pack, gaps, err := t.source.Pack(ctx, locals, func(from source.Source, locals bool) (_ source.Compare, err error) {
		answers, err = askAll(ctx, from, locals)
		return func(other source.Source) (changed []string, err error) {
			got, err := askAll(ctx, other, locals)
			for i := range got {
				if !reflect.DeepEqual(got[i], answers[i]) {
					changed = append(changed, packedQuestions[i])
				}
			}
			return changed, err
		}, err
	})
	if kind := t.source.Target().Kind; errors.Is(err, errors.ErrUnsupported) && (kind == model.TargetLog || kind == model.TargetHPROF) {
		return nil, withFix(err)
	} else if err != nil {
		return nil, err
	}
	result := &report.Pack{Header: report.NewHeader(gaps), Target: t.info(), File: name, Threads: pack.Threads, Bytes: int64(len(pack.Data)), Locals: pack.Locals}
	for _, answer := range answers {
		result.Merge(answer.Head().Gaps...)
	}
	_, err = out.Write(pack.Data)
	return result, err
}

// sharedSnapshot gives every question the same snapshot, which has all that any of them asks for.
type sharedSnapshot struct {
	source.Source
	snapshot *model.Snapshot
}

func (s sharedSnapshot) Snapshot(context.Context, source.Request) (*model.Snapshot, error) {
	return s.snapshot, nil
}

func askAll(ctx context.Context, from source.Source, locals bool) ([]report.Answer, error) {
	snapshot, err := from.Snapshot(ctx, source.Request{Health: true, Locals: locals})
	if err != nil {
		return nil, withFix(err)
	}
	t := &Target{source: sharedSnapshot{from, snapshot}}
	triage, triageErr := t.Triage(ctx)
	stacks, stacksErr := t.Stacks(ctx, StacksOptions{Locals: locals})
	locks, locksErr := t.Locks(ctx, false)
	modules, modulesErr := t.Modules(ctx)
	return []report.Answer{triage, stacks, locks, modules}, cmp.Or(triageErr, stacksErr, locksErr, modulesErr)
}

// Capture writes a core of a running process into an empty file, which will be called name.
func Capture(ctx context.Context, pid int, file *os.File, name string, progress model.Progress) (*report.Capture, error) {
	captured, err := capture(ctx, pid, progress, func(int64) (*os.File, error) { return file, nil })
	if err != nil {
		return nil, err
	}
	answer := &report.Capture{
		Header: report.NewHeader(captured.Gaps), File: name, PID: pid, Threads: captured.Threads,
		Bytes: captured.Size, Copied: captured.Copied, PausedSeconds: captured.Pauses.Last.Seconds(),
	}
	answer.AddPauses(captured.Pauses)
	return answer, nil
}
