package inspect

import (
	"context"
	"errors"
	"slices"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/lang"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// Browser answers many small questions about one instant, as an editor asks them.
type Browser struct {
	// Triage has the verdict. That of a running process was taken just before its copy.
	Triage *report.Triage
	// Threads are those that Locals takes by index: of a running process, as its copy has them.
	Threads []report.Thread
	// Notes say what would have kept the values or names that Locals has lacked so far.
	Notes  []string
	target *Target
	values source.Browser
	// inCopy has the indexes of Threads. It is nil for a file.
	inCopy map[threadKey]int
}

// Browse opens a target and walks its stacks. A running process is triaged, and then read from a private copy.
func Browse(ctx context.Context, spec source.Spec) (*Browser, error) {
	b, evidence, err := openBrowser(ctx, spec)
	if err != nil {
		return nil, err
	}
	triage, err := b.target.conclude(ctx, evidence)
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.target.Finish(triage)
	b.adopt(triage)
	return b, nil
}

// openBrowser returns a Browser that has no Triage yet, and the evidence for that.
func openBrowser(ctx context.Context, spec source.Spec) (*Browser, *findings.Evidence, error) {
	var watched *findings.Evidence
	var pauses *model.Pauses
	if spec.Path == "" {
		var err error
		if watched, pauses, err = watchProcess(ctx, spec); err != nil {
			return nil, nil, err
		}
	}
	spec.Still = true
	target, err := Open(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	target.earlierPauses = pauses
	snapshot, values, err := target.source.Browse(ctx, source.Request{Health: true})
	if err != nil {
		return nil, nil, errors.Join(err, target.Close())
	}
	b := &Browser{target: target, values: values}
	if watched == nil {
		return b, findings.Gather(snapshot), nil
	}
	b.Threads = ReportTriage(snapshot).Threads
	return b, watched, nil
}

// watchProcess gathers the evidence of a running process, since its copy can't show which threads get on.
func watchProcess(ctx context.Context, spec source.Spec) (*findings.Evidence, *model.Pauses, error) {
	spec.Still = false
	running, err := Open(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	defer running.Close()
	evidence, err := running.examine(ctx)
	if err != nil {
		return nil, nil, err
	}
	pauses, gaps := running.source.Paused()
	evidence.Gaps = append(evidence.Gaps, gaps...)
	return evidence, pauses, nil
}

// threadKey tells a thread at two instants. A virtual one may change its tid.
type threadKey struct {
	id  int64
	tid int
}

func keyOf(thread *report.Thread) threadKey {
	if thread.ID != 0 {
		return threadKey{id: thread.ID}
	}
	return threadKey{tid: thread.TID}
}

// adopt sets the Triage. The threads of a copy get what only watching tells.
func (b *Browser) adopt(triage *report.Triage) {
	if b.Triage = triage; b.Threads == nil {
		b.Threads = triage.Threads
		return
	}
	b.inCopy = map[threadKey]int{}
	for i := range b.Threads {
		b.inCopy[keyOf(&b.Threads[i])] = i
	}
	for i := range triage.Threads {
		if at, found := b.threadIndex(i); found {
			b.Threads[at].Suspect, b.Threads[at].CPUPercent = triage.Threads[i].Suspect, triage.Threads[i].CPUPercent
		}
	}
}

// threadIndex finds one of the Triage's threads in Threads.
func (b *Browser) threadIndex(inTriage int) (index int, found bool) {
	if b.inCopy == nil {
		return inTriage, true
	}
	index, found = b.inCopy[keyOf(&b.Triage.Threads[inTriage])]
	return index, found
}

// Close releases the target.
func (b *Browser) Close() error { return b.target.Close() }

// Locals returns the variables of one of a thread's Frames. A native frame has none.
func (b *Browser) Locals(thread, call int) ([]model.Variable, error) {
	variables, notes, err := b.values.Locals(thread, call)
	for _, note := range notes {
		if !slices.Contains(b.Notes, note) {
			b.Notes = append(b.Notes, note)
		}
	}
	return variables, withFix(err)
}

// Values returns what shows the variables, and the objects that they lead to.
func (b *Browser) Values() *lang.Expander { return b.values.Values() }
