package mono

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/vm"
)

// damaged changes one in so many of the small values that are read, each the same way every time.
type damaged struct {
	mem.Source
	seed, oneIn uint64
}

func (d *damaged) View(addr mem.Addr, size int) ([]byte, error) {
	data, err := d.Source.View(addr, size)
	random := rand.NewPCG(d.seed, uint64(addr))
	if err != nil || size > 8 || d.oneIn == 0 || random.Uint64()%d.oneIn != 0 {
		return data, err
	}
	// Addresses near its own make cycles.
	values := []uint64{0, 1, 1<<31 - 1, ^uint64(0), random.Uint64(), uint64(addr), uint64(addr) - 8*(random.Uint64()%24)}
	return binary.LittleEndian.AppendUint64(nil, values[random.Uint64()%uint64(len(values))])[:len(data)], nil
}

// askEverything puts every question to a runtime, and returns the number of managed frames that it named.
func askEverything(p *process.Process, runtime vm.Runtime) (named int) {
	_ = p.Pause(func(threads []process.Thread) error {
		s := runtime.Snapshot(threads).(*Snapshot)
		stacks := walkAll(p, s, threads)
		var pointers []*vm.Stack
		for i := range stacks {
			pointers = append(pointers, &stacks[i])
			for j, frame := range stacks[i].Frames {
				if frame.Code == nil {
					continue
				}
				if frame.Code.Describe(nil)[0].Class != "" {
					named++
				}
				for _, v := range s.Locals(stacks[i].Frames, j)[0] {
					s.Place(mem.Addr(v.Address), vm.View{Depth: 3, Elements: 4})
				}
				s.DetailFrame(stacks[i].Frames, j, &report.FrameLayout{})
			}
		}
		s.Diagnose(stacks, &vm.Crash{Cause: vm.CauseAbort, Stack: &stacks[0]})
		_, _ = s.Locks(pointers)
		s.Stall(stacks)
		s.Gaps()
		return nil
	})
	_, _, _ = runtime.(*Runtime).Domains()
	return named
}

// FuzzDamagedRuntime reads real cores in which some values are wrong. No answer may panic or hang.
func FuzzDamagedRuntime(f *testing.F) {
	values := testbed.Scenario{Dir: "csharp/values", Flags: []string{"--debug=mdb-optimizations"}, NoThreadDump: true}
	cores := []string{
		testbed.Mono(f, "6.8").Idle(f, values).Path,
		testbed.Mono(f, "5.14").Idle(f, values.WithFlags("--interpreter")).Path,
		testbed.Mono(f, "6.12").Idle(f, values.WithFlags("--interpreter")).Path,
	}
	for seed := range uint64(60) {
		f.Add(seed, []uint16{0, 40, 300, 2000}[seed%4], seed%5 == 0)
	}
	f.Fuzz(func(t *testing.T, seed uint64, oneIn uint16, fromTheStart bool) {
		p, err := core.Open(cores[seed%uint64(len(cores))], process.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		source := &damaged{Source: p.Memory.Source, seed: seed}
		if p.Memory.Source = source; fromTheStart {
			source.oneIn = uint64(oneIn)
		}
		runtime, err := Open(p)
		if source.oneIn = uint64(oneIn); err == nil && askEverything(p, runtime) < 5 && oneIn == 0 || err != nil && oneIn == 0 {
			t.Errorf("an undamaged core gave no managed frames: %v", err)
		}
	})
}
