package inspect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// Browser answers many small questions about one instant, as an editor asks them.
type Browser struct {
	// Triage has the verdict, and the threads that Locals takes by index.
	Triage *report.Triage
	now    *instant
}

// Browse opens a target and walks its stacks. A running process is captured into a file that has no
// name, so that it is paused only once, and nothing is left behind however corewalk ends.
func Browse(ctx context.Context, source Source) (*Browser, error) {
	captured := &report.Capture{}
	if source.Path == "" {
		file, err := os.CreateTemp("", "corewalk-capture-")
		if err != nil {
			return nil, err
		}
		defer file.Close() // the target keeps it mapped
		_ = os.Remove(file.Name())
		if captured, err = Capture(ctx, source.PID, file, file.Name(), source.Progress); err != nil {
			return nil, err
		}
		source.Path = fmt.Sprintf("/proc/self/fd/%d", file.Fd())
		if root := fmt.Sprintf("/proc/%d/root", source.PID); source.Files.Sysroot == "" && !sameFile(root, "/") {
			source.Files.Sysroot = root
		}
	}
	target, err := Open(ctx, source)
	if err != nil {
		return nil, err
	}
	now, err := target.observeForTriage(ctx)
	if err != nil {
		return nil, errors.Join(err, target.Close())
	}
	triage := now.triage()
	triage.Header = newHeader(slices.Concat(captured.Gaps, triage.Gaps))
	triage.PausedMS, triage.Pauses = captured.PausedMS, captured.Pauses
	return &Browser{Triage: triage, now: now}, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Close releases the target.
func (b *Browser) Close() error { return b.now.Close() }

// Locals returns the variables of one of a thread's Frames. A native frame has none.
func (b *Browser) Locals(thread, call int) ([]report.Variable, error) {
	th := b.now.threads[thread]
	reader, ok := b.now.snapshot.(vm.LocalsReader)
	if !ok || th.stack == nil || th.stack.Frames[th.frameOf(call)].Code == nil {
		return nil, nil
	}
	if b.now.process.LacksLocals {
		return nil, errPackLacksLocals
	}
	frame := th.frameOf(call)
	if calls, inlined := reader.Locals(th.stack.Frames, frame), call-int(th.calls[frame]); inlined < len(calls) {
		return calls[inlined], nil
	}
	return nil, nil
}

// LocalsNotes says what would have kept the values or names that Locals has lacked so far.
func (b *Browser) LocalsNotes() []string { return b.now.localsNotes() }

// Object shows the object at a Variable's Address.
func (b *Browser) Object(address report.Addr, view vm.View) (report.Variable, error) {
	reader, ok := b.now.snapshot.(vm.ObjectReader)
	if !ok {
		return report.Variable{}, errors.New("this runtime's objects can't be read")
	}
	return reader.Object(mem.Addr(address), view)
}
