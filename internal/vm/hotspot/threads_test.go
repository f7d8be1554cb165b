package hotspot

import (
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/testbed"
)

// holed is memory that lacks one address.
type holed struct {
	mem.Source
	hole mem.Addr
}

func (h holed) View(addr mem.Addr, size int) ([]byte, error) {
	if addr == h.hole {
		return nil, &mem.Fault{Addr: addr, Reason: mem.CutOff}
	}
	return h.Source.View(addr, size)
}

// The threads that are missing may be the deadlocked ones.
func TestLocksAreNotWholeWithoutEveryThread(t *testing.T) {
	p, err := core.Open(testbed.JDK(t, "21").Idle(t, testbed.Scenario{Dir: "java/incident", NoThreadDump: true}).Path, process.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	runtime, err := Open(p)
	if err != nil {
		t.Fatal(err)
	}
	var threads []process.Thread
	if err := p.Pause(func(paused []process.Thread) error { threads = paused; return nil }); err != nil {
		t.Fatal(err)
	}
	whole, memory := runtime.Snapshot(threads, &model.Gaps{}), p.Memory.Source
	if locks, _ := whole.Locks(t.Context(), nil, nil); locks.Err != nil {
		t.Fatal(locks.Err)
	}
	layout := runtime.(*jvm).threadLayout
	for what, hole := range map[string]mem.Addr{"the list": layout.List, "one thread": whole.Threads()[0].Address.Add(layout.State)} {
		p.Memory.Source = holed{memory, hole}
		if locks, _ := runtime.Snapshot(threads, &model.Gaps{}).Locks(t.Context(), nil, nil); locks.Err == nil {
			t.Errorf("without %s, the locks pass for whole", what)
		}
	}
}
