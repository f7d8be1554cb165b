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
	whole, memory := runtime.Snapshot(threads, &model.Gaps{}).(*snapshot), p.Memory.Source
	if _, err := whole.lockUses(nil); err != nil {
		t.Fatal(err)
	}
	for what, hole := range map[string]mem.Addr{"the list": whole.thread.List, "one thread": whole.javaThreads[0].addr.Add(whole.thread.State)} {
		p.Memory.Source = holed{memory, hole}
		if _, err := runtime.Snapshot(threads, &model.Gaps{}).(*snapshot).lockUses(nil); err == nil {
			t.Errorf("without %s, the locks pass for whole", what)
		}
	}
}
