package mono

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/threads"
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

func walkAll(p *process.Process, s vm.Snapshot, threads []process.Thread) []vm.Stack {
	walker, stacks := unwind.New(p, nil), make([]vm.Stack, len(threads))
	for i := range threads {
		stacks[i] = vm.Stack{Thread: &threads[i], Stack: walker.Walk(&threads[i], s.Guide(&threads[i]))}
	}
	return stacks
}

// askEverything puts every question to a runtime, and returns the number of managed frames that it named.
func askEverything(p *process.Process, runtime vm.Runtime) (named int) {
	_ = p.Pause(func(threads []process.Thread) error {
		s := runtime.Snapshot(threads, &model.Gaps{})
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
				calls, _ := s.Locals(stacks[i].Frames, j)
				for _, v := range calls[0] {
					s.Place(s.Values().Show(v, model.View{}).Address, model.View{Depth: 3, Elements: 4})
				}
				s.DetailFrame(stacks[i].Frames, j, &model.FrameLayout{})
			}
		}
		s.Diagnose(stacks, &vm.Crash{Crash: model.Crash{Cause: model.CauseAbort}, Stack: &stacks[0]})
		_, _ = s.Locks(context.Background(), pointers, nil)
		s.Stall(stacks)
		return nil
	})
	_, _ = runtime.Assemblies(&model.Gaps{})
	return named
}

// holed lacks the bytes at one address, as a core that left out their page.
type holed struct {
	mem.Source
	hole mem.Addr
}

func (h *holed) View(addr mem.Addr, size int) ([]byte, error) {
	if addr == h.hole {
		return nil, &mem.Fault{Addr: addr, Reason: mem.NotDumped}
	}
	return h.Source.View(addr, size)
}

func TestLocksSayWhenTheyAreNotWhole(t *testing.T) {
	t.Parallel()
	runtime := openCore(t, testbed.Mono(t, "6.8").Idle(t, testbed.Scenario{Dir: "csharp/locks", Args: []string{"deadlock"}, NoThreadDump: true}).Path)
	p := runtime.engine.Process
	source := &holed{Source: p.Memory.Source}
	p.Memory.Source = source
	var list *threads.List
	read := func() (uses []vm.LockUse, err error) {
		err = p.Pause(func(system []process.Thread) error {
			s := runtime.Snapshot(system, &model.Gaps{})
			list = runtime.threadTable.Read(p, runtime.newLoader(&model.Gaps{}), system)
			var stacks []*vm.Stack
			for _, stack := range walkAll(p, s, system) {
				stacks = append(stacks, &stack)
			}
			found, err := s.Locks(t.Context(), stacks, nil)
			uses = found.Uses
			return cmp.Or(err, found.Err)
		})
		return uses, err
	}
	uses, err := read()
	if err != nil {
		t.Fatal(err)
	}
	wait := uses[slices.IndexFunc(uses, func(use vm.LockUse) bool { return use.Lock.Class == "Right" && use.Relation == model.LockAcquiring })]
	owner := list.Find(func(t *threads.Thread) bool { return t.Name == "right" })
	const smallID, lockTags = 2 * word, 3
	for what, hole := range map[string]mem.Addr{
		"the table of threads": runtime.threadTable.Variable,
		"an owner's record":    owner.Info.Add(smallID),
		"a monitor":            p.Memory.Reader().Ptr(wait.Lock.Address.Add(loader.ObjectLock)) &^ lockTags,
	} {
		source.hole = hole
		if uses, err := read(); err == nil || slices.ContainsFunc(uses, func(use vm.LockUse) bool { return use.EndedOwner.Ended }) {
			t.Errorf("without %s: error %v, uses %+v", what, err, uses)
		}
	}
}

// Two threads that first call a method at the same time each make an InterpMethod for it, and the interpreter lists only
// one. Here methods are taken off that list, by cutting its chains.
func TestUnlistedInterpretedMethod(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := testbed.Scenario{Dir: "csharp/locks", Args: []string{"deadlock"}, Flags: []string{"--interpreter", "--debug"}, NoThreadDump: true}
		runtime := openCore(t, mono.Idle(t, s).Path)
		p := runtime.engine.Process
		read := func() (calls []model.Frame, links []mem.Range) {
			gaps := &model.Gaps{}
			_ = p.Pause(func(threads []process.Thread) error {
				for _, stack := range walkAll(p, runtime.Snapshot(threads, gaps), threads) {
					calls = append(calls, unwind.New(p, nil).Describe(stack.Stack)...)
				}
				return nil
			})
			if len(gaps.List()) > 0 {
				t.Errorf("gaps: %v", gaps.List())
			}
			for _, method := range slices.Sorted(maps.Keys(code.NewMap(runtime.roots, runtime.newLoader(gaps)).InterpretedMethods(runtime.engine.Module.Range))) {
				links = append(links, mem.Span(method.Add(word), word))
			}
			return calls, links
		}
		want, links := read()
		p.Memory.Source = wiped{p.Memory.Source, links}
		if got, left := read(); len(left) == len(links) || !reflect.DeepEqual(got, want) {
			t.Errorf("with %d of %d methods listed, there are %d of %d frames", len(left), len(links), len(got), len(want))
		}
	})
}

// With every frame's pointer to its method gone, the walk passes the interpreter's loop and finds nothing there.
func TestUnrecognisedInterpretedFramesAreAGap(t *testing.T) {
	t.Parallel()
	s := testbed.Scenario{Dir: "csharp/locks", Args: []string{"deadlock"}, Flags: []string{"--interpreter", "--debug"}, NoThreadDump: true}
	runtime := openCore(t, testbed.Mono(t, "6.8").Idle(t, s).Path)
	p := runtime.engine.Process
	read := func() (methods []mem.Range, _ []model.Gap) {
		gaps := &model.Gaps{}
		_ = p.Pause(func(threads []process.Thread) error {
			for _, stack := range walkAll(p, runtime.Snapshot(threads, gaps), threads) {
				for _, frame := range stack.Frames {
					if running, ok := frame.Code.(*callstack.Interpreted); ok {
						methods = append(methods, mem.Span(running.Addr.Add(word), word))
					}
				}
			}
			return nil
		})
		return methods, gaps.List()
	}
	methods, gaps := read()
	if len(methods) == 0 || len(gaps) > 0 {
		t.Fatalf("the whole core has %d interpreted frames, and the gaps %v", len(methods), gaps)
	}
	slices.SortFunc(methods, func(a, b mem.Range) int { return cmp.Compare(a.Start, b.Start) })
	p.Memory.Source = wiped{p.Memory.Source, methods}
	if _, gaps := read(); len(gaps) != 1 || gaps[0].What != "interpreted frames" {
		t.Errorf("gaps: %v", gaps)
	}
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
