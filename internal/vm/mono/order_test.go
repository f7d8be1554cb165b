package mono

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// A question puts one method of a snapshot to work, and returns what JSON can spell of its answer.
type question func(s vm.Snapshot, stacks []vm.Stack) []any

func lockQuestion(search *vm.HeapRequest) question {
	return func(s vm.Snapshot, stacks []vm.Stack) (answer []any) {
		var pointers []*vm.Stack
		for i := range stacks {
			pointers = append(pointers, &stacks[i])
		}
		// Without half of the stacks, some monitors are known only to the search.
		found, err := s.Locks(context.Background(), pointers[:len(pointers)/2], search)
		for _, use := range found.Uses {
			answer = append(answer, use.Lock, use.Relation, use.Frame, slices.Index(pointers, use.Stack), use.EndedOwner)
		}
		return append(answer, fmt.Sprint(found.Err, err))
	}
}

func frameQuestion(ask func(s vm.Snapshot, frames []unwind.Frame, i int) []any) question {
	return func(s vm.Snapshot, stacks []vm.Stack) (answer []any) {
		for _, stack := range stacks {
			for i, frame := range stack.Frames {
				if frame.Code != nil {
					answer = append(answer, ask(s, stack.Frames, i)...)
				}
			}
		}
		return answer
	}
}

func questions(p *process.Process) map[string]question {
	return map[string]question{
		"Threads":             func(s vm.Snapshot, _ []vm.Stack) []any { return []any{s.Threads()} },
		"Diagnose":            func(s vm.Snapshot, stacks []vm.Stack) []any { return []any{s.Diagnose(stacks, nil)} },
		"Stall":               func(s vm.Snapshot, stacks []vm.Stack) []any { return []any{s.Stall(stacks)} },
		"Program":             func(s vm.Snapshot, _ []vm.Stack) []any { return []any{s.Program()} },
		"Collection":          func(s vm.Snapshot, _ []vm.Stack) []any { return []any{s.Collection()} },
		"Locks":               lockQuestion(nil),
		"Locks with a search": lockQuestion(&vm.HeapRequest{}),
		"Guide": func(s vm.Snapshot, stacks []vm.Stack) (answer []any) {
			walker := unwind.New(p, nil)
			for _, stack := range stacks {
				answer = append(answer, walker.Describe(walker.Walk(stack.Thread, s.Guide(stack.Thread))))
			}
			return answer
		},
		"Locals": frameQuestion(func(s vm.Snapshot, frames []unwind.Frame, i int) []any {
			calls, notes := s.Locals(frames, i)
			return []any{s.Values().ShowAll(calls[0], model.View{Depth: 1}), notes}
		}),
		"DetailFrame": frameQuestion(func(s vm.Snapshot, frames []unwind.Frame, i int) []any {
			sp, _ := frames[i].Regs.Get(p.CPU.SP)
			layout := &model.FrameLayout{SP: sp, CallerSP: sp + 256}
			s.DetailFrame(frames, i, layout)
			return []any{layout}
		}),
		"Place": func(s vm.Snapshot, _ []vm.Stack) (answer []any) {
			for _, thread := range s.Threads() {
				place, _ := s.Place(thread.Address, model.View{Depth: 2})
				answer = append(answer, place)
			}
			return answer
		},
		"Methods": func(s vm.Snapshot, _ []vm.Stack) []any {
			methods, err := s.Methods(func(m *model.Method) bool { return m.Module == "locks.exe" }, true)
			return []any{methods, fmt.Sprint(err)}
		},
		"State": func(s vm.Snapshot, _ []vm.Stack) []any {
			state, err := s.State(false)
			return []any{state, fmt.Sprint(err)}
		},
		"Heap": func(s vm.Snapshot, stacks []vm.Stack) []any {
			h, err := s.Heap(context.Background(), vm.HeapRequest{Stacks: stacks})
			if err != nil {
				return []any{err.Error()}
			}
			return []any{h.Parts(), h.Classes(), h.Roots(), fmt.Sprint(h.Gaps())}
		},
	}
}

// Each question is put to a new snapshot, and then twice to one that answers all the others too.
func TestAnswersDoNotDependOnOrder(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		runtime := openCore(t, mono.Idle(t, testbed.Scenario{Dir: "csharp/locks", Args: []string{"waits"}, NoThreadDump: true}).Path)
		p := runtime.engine.Process
		all := questions(p)
		ask := func(names ...string) (answers []string) {
			if err := p.Pause(func(threads []process.Thread) error {
				s := runtime.Snapshot(threads, &model.Gaps{})
				stacks := walkAll(p, s, threads)
				for _, name := range names {
					answer, err := json.Marshal(all[name](s, stacks))
					if err != nil {
						return err
					}
					answers = append(answers, string(answer))
				}
				return nil
			}); err != nil {
				t.Fatal(err)
			}
			return answers
		}
		names, alone := slices.Sorted(maps.Keys(all)), map[string]string{}
		for _, name := range names {
			alone[name] = ask(name)[0]
		}
		if alone["Locks"] == alone["Locks with a search"] {
			t.Error("the search finds no more locks, so it could leave none behind")
		}
		names = slices.Concat(names, names)
		for i, answer := range ask(names...) {
			if answer != alone[names[i]] {
				t.Errorf("%s has another answer after %q", names[i], names[:i])
			}
		}
	})
}
