package hotspot

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// walked is a snapshot with the stacks of its threads.
type walked struct {
	vm.Snapshot
	vm.HeapRequest
}

func walk(p *process.Process, runtime vm.Runtime, threads []process.Thread) walked {
	w := walked{runtime.Snapshot(threads, &model.Gaps{}), vm.HeapRequest{Walker: unwind.New(p, nil)}}
	for i := range threads {
		w.Stacks = append(w.Stacks, vm.Stack{Thread: &threads[i], Stack: w.Walker.Walk(&threads[i], w.Guide(&threads[i]))})
	}
	return w
}

func (w walked) pointers() (stacks []*vm.Stack) {
	for i := range w.Stacks {
		stacks = append(stacks, &w.Stacks[i])
	}
	return stacks
}

// eachFrame joins the answers for all frames of generated code.
func (w walked) eachFrame(ask func(frames []unwind.Frame, index int) string) string {
	var text strings.Builder
	for _, stack := range w.Stacks {
		for index, frame := range stack.Frames {
			if frame.Code != nil {
				text.WriteString(ask(stack.Frames, index))
			}
		}
	}
	return text.String()
}

func spell(t *testing.T, values ...any) string {
	t.Helper()
	for i, value := range values {
		if err, ok := value.(error); ok {
			values[i] = err.Error()
		}
	}
	text, err := json.MarshalIndent(values, "", "")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func spellLocks(locks vm.Locks, err error) string {
	text := fmt.Sprintln(len(locks.Unlisted), locks.Err, err)
	for _, use := range locks.Uses {
		tid := 0
		if use.Stack != nil {
			tid, use.Stack = use.Stack.Thread.TID, nil
		}
		text += fmt.Sprintln(tid, use)
	}
	return text
}

func questions(t *testing.T) map[string]func(walked) string {
	return map[string]func(walked) string{
		"Threads": func(w walked) string { return spell(t, w.Threads()) },
		"Guide": func(w walked) (text string) {
			for _, stack := range w.Stacks {
				text += spell(t, w.Walker.Describe(w.Walker.Walk(stack.Thread, w.Guide(stack.Thread))))
			}
			return text
		},
		"VirtualThreads": func(w walked) string {
			threads, err := w.VirtualThreads(w.Stacks, w.Walker)
			text := fmt.Sprintln(err)
			for _, thread := range threads {
				text += fmt.Sprintln(thread.Thread, thread.Object, thread.Status, len(thread.Stack.Frames))
			}
			return text
		},
		"Diagnose":          func(w walked) string { return spell(t, w.Diagnose(w.Stacks, nil) == nil) },
		"Locks":             func(w walked) string { return spellLocks(w.Locks(t.Context(), w.pointers(), nil)) },
		"Locks with search": func(w walked) string { return spellLocks(w.Locks(t.Context(), w.pointers(), &w.HeapRequest)) },
		"RuntimeWaits":      func(w walked) string { return spellLocks(vm.Locks{Uses: w.RuntimeWaits(w.pointers())}, nil) },
		"Stall":             func(w walked) string { return spell(t, w.Stall(w.Stacks) == nil) },
		"Locals": func(w walked) string {
			return w.eachFrame(func(frames []unwind.Frame, index int) string {
				calls, notes := w.Locals(frames, index)
				return spell(t, w.Values().ShowAll(slices.Concat(calls...), model.View{Depth: 1, Elements: 3}), notes)
			})
		},
		"DetailFrame": func(w walked) string {
			return w.eachFrame(func(frames []unwind.Frame, index int) string {
				var layout model.FrameLayout
				w.DetailFrame(frames, index, &layout)
				return spell(t, layout.Slots, layout.Records)
			})
		},
		"Place": func(w walked) string {
			return w.eachFrame(func(frames []unwind.Frame, index int) string {
				place, found := w.Place(frames[index].Regs.PC, model.View{})
				return spell(t, place.Summary, place.Calls, found)
			})
		},
		"Methods": func(w walked) string {
			methods, err := w.Methods(func(m *model.Method) bool { return m.Class == "Virtual" }, true)
			return spell(t, methods, err)
		},
		"Classes": func(w walked) string {
			classes, err := w.Classes(func(name string) bool { return name == "Virtual" })
			if err != nil || len(classes) != 1 {
				t.Fatalf("%d classes: %v", len(classes), err)
			}
			path, content, err := classes[0].File()
			return spell(t, path, content, err)
		},
		"Collection": func(w walked) string { return spell(t, w.Collection()) },
		"Heap": func(w walked) string {
			h, err := w.Heap(t.Context(), w.HeapRequest)
			if err != nil {
				t.Fatal(err)
			}
			return spell(t, h.Parts(), h.Roots(), h.Summary(), fmt.Sprint(h.Gaps()))
		},
		"DumpHeap": func(w walked) string {
			dump, err := w.DumpHeap(t.Context(), w.HeapRequest, io.Discard)
			if err != nil {
				t.Fatal(err)
			}
			return spell(t, dump.Summary, fmt.Sprint(dump.Gaps))
		},
		"Program": func(w walked) string { return spell(t, w.Program()) },
		"Date":    func(w walked) string { return spell(t, w.Date()) },
		"State": func(w walked) string {
			state, err := w.State(true)
			return spell(t, state, err)
		},
	}
}

func TestAnswersDoNotDependOnEarlierCalls(t *testing.T) {
	const export = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"
	p := openCore(t, testbed.JDK(t, "21").Idle(t, testbed.Scenario{
		Dir: "java/virtual", Args: []string{"3000"},
		CompilerFlags: []string{export}, Flags: []string{export, "-Djdk.virtualThreadScheduler.parallelism=6"},
	}).Path)
	var threads []process.Thread
	if err := p.Pause(func(paused []process.Thread) error { threads = paused; return nil }); err != nil {
		t.Fatal(err)
	}
	fresh := func() walked {
		runtime, err := Open(p)
		if err != nil {
			t.Fatal(err)
		}
		return walk(p, runtime, threads)
	}
	all, alone := questions(t), map[string]string{}
	for name, ask := range all {
		alone[name] = ask(fresh())
	}
	if alone["Locks"] == alone["Locks with search"] || strings.Count(alone["VirtualThreads"], "\n") < 3000 {
		t.Fatal("the core lacks virtual threads, or a lock that only a search finds")
	}
	if !strings.Contains(alone["Locals"], "local variable table") {
		t.Fatal("no frame of the core has a note on its variables")
	}
	// In the second round each question follows every other.
	shared, names := fresh(), slices.Sorted(maps.Keys(all))
	for _, name := range slices.Concat(names, names) {
		if all[name](shared) != alone[name] {
			t.Errorf("%s has another answer after other calls", name)
		}
	}
}
