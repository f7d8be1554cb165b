package hotspot_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot"
	"corewalk/internal/vm/hotspot/heaptest"
	"corewalk/internal/vm/hotspot/heapwalk"
)

// withHeap opens the heap of a core, with its threads' stacks.
func withHeap(t *testing.T, path string, use func(*heapwalk.Heap)) {
	t.Helper()
	p, err := core.Open(path, process.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	runtime, err := hotspot.Open(p)
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Pause(func(threads []process.Thread) error {
		snapshot, request := runtime.Snapshot(threads, &model.Gaps{}), vm.HeapRequest{Walker: unwind.New(p, nil)}
		for i := range threads {
			request.Stacks = append(request.Stacks, vm.Stack{Thread: &threads[i], Stack: request.Walker.Walk(&threads[i], snapshot.Guide(&threads[i]))})
		}
		h, err := snapshot.Heap(t.Context(), request)
		if err == nil {
			use(h.(*heapwalk.Heap))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

// tracedClasses counts what the roots lead to, weak references included, under any collector.
func tracedClasses(t *testing.T, path string) (classes []report.ClassCount) {
	t.Helper()
	withHeap(t, path, func(h *heapwalk.Heap) {
		var err error
		if !h.Collector.Traced {
			h.Collector.Traced = true
			if h, err = heapwalk.Open(t.Context(), h.VM, nil); err != nil {
				t.Fatal(err)
			}
		}
		census, err := heapgraph.Count(t.Context(), h, nil)
		if err != nil || len(h.Gaps()) > 0 {
			t.Fatalf("%v, %+v", err, h.Gaps())
		}
		for _, c := range census.Classes {
			classes = append(classes, report.ClassCount{Name: c.Name, Count: c.Count, Bytes: c.Bytes})
		}
	})
	return classes
}

// hiddenSuffix is the number after a lambda's name, which JDK 8 makes up when it is first asked.
var hiddenSuffix = regexp.MustCompile(`/(0x)?[0-9a-f]+`)

// checkNothingIsGarbage wants the roots to lead to all that the JVM has found alive, and to nothing else.
func checkNothingIsGarbage(t *testing.T, core *testbed.Core, underZGC bool) {
	t.Helper()
	got, want := map[string]int64{}, map[string]int64{}
	for _, class := range tracedClasses(t, core.Path) {
		got[hiddenSuffix.ReplaceAllString(class.Name, "")] += class.Count
	}
	for _, row := range histogramRow.FindAllStringSubmatch(core.Jcmd[heaptest.LiveHistogram], -1) {
		if count, _ := strconv.ParseInt(row[1], 10, 64); !strings.Contains(row[3], "jdk.internal.vm.Filler") {
			want[hiddenSuffix.ReplaceAllString(row[3], "")] += count
		}
	}
	if underZGC { // which keeps it alive, but leaves the code of a virtual thread's frames out of its histogram
		delete(got, "Roots$InFrozenCode")
		delete(want, "Roots$InFrozenCode")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("jcmd's objects less those that are traced:\n%s", diff)
	}
}

const (
	neverUnloads = "-XX:-ClassUnloading"
	withJVMCI    = "-XX:+UnlockExperimentalVMOptions -XX:+EnableJVMCI --add-exports=jdk.internal.vm.ci/jdk.vm.ci.hotspot=ALL-UNNAMED -Djvmci=true"
)

func TestRootsInsideTheJVM(t *testing.T) {
	for _, run := range []struct{ jdk, setup, flag string }{
		{"8", "serial", heaptest.Debugged}, {"11", "z", ""}, {"11", "parallel", heaptest.Debugged},
		{"17", "shenandoah", ""}, {"17", "z", heaptest.Debugged}, {"21", "z-generational", heaptest.Debugged}, {"21", "g1", neverUnloads},
		{"21", "serial", withJVMCI}, {"25", "z", ""}, {"25", "shenandoah", heaptest.Debugged}, {"27", "z", heaptest.Debugged},
	} {
		t.Run("jdk-"+run.jdk+"/"+run.setup, func(t *testing.T) { checkRoots(t, testbed.JDK(t, run.jdk), heaptest.Named(t, run.setup), run.flag) })
	}
	if testbed.Thorough() {
		testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
			t.Run("every", func(t *testing.T) { checkRoots(t, jdk, heaptest.Named(t, "parallel"), heaptest.Debugged) })
		})
	}
}

func checkRoots(t *testing.T, jdk *testbed.Runtime, setup heaptest.Setup, flag string) {
	t.Helper()
	core, underZGC := jdk.Idle(t, setup.RootsScenario(flag)), setup.Collector == "ZGC"
	checkNothingIsGarbage(t, core, underZGC)
	const compiled = `^a constant in the compiled code of Roots\.`
	paths := map[string]string{
		"InRegister": `^an outgoing argument of Roots.call \(Roots.java:\d+\) in thread "caller"$`,
		"OnStack":    `^an outgoing argument of Roots.call `,
		"InHandle":   `^a handle of the JVM's own code in thread "handle"$`,
		"InCode":     compiled + `useConstant$`,
	}
	if flag == heaptest.Debugged {
		paths["Deferred"] = `^a value that a debugger set for a variable in thread "deferred"$`
		paths["Forced"] = `^a result that a debugger forced in thread "forced"$`
	} else { // for a debugger, compiled code keeps its dead variables
		paths["Receiver"] = `^the receiver of a call from native code in thread "receiver"$`
	}
	if jdk.Major <= 11 {
		paths["Entered"] = `^a monitor that is in use$`
	}
	if jdk.Major >= 21 {
		paths["InFrozenCode"] = compiled + `useFrozenConstant$`
	}
	if flag == withJVMCI {
		paths["ForJVMCI"] = `^JVMCI's thread-local object of thread "main"$`
	}
	if jdk.Major >= 22 {
		paths["BeforeUpcall"] = `^a JNI local reference of thread "upcall"$`
	}
	if flag == neverUnloads || jdk.Major == 11 && underZGC { // which can't unload classes yet
		paths["InIdleCode"] = compiled + `useIdleConstant$`
	}
	for class, pattern := range paths {
		checkPath(t, core.Path, "Roots$"+class, pattern)
	}
}
