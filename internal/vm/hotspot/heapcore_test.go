package hotspot_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/heaptest"
)

func heapCore(t testing.TB, jdk *testbed.Runtime, setup heaptest.Setup) (path, histogram string) {
	t.Helper()
	scenario := setup.Scenario()
	scenario.Jcmd = []string{"GC.class_histogram -all"}
	core := jdk.Idle(t, scenario)
	return core.Path, core.Jcmd[scenario.Jcmd[0]]
}

func TestHeapOfCores(t *testing.T) {
	heaptest.Some(t, map[string]string{"8": "g1", "25": "z"}, func(t *testing.T, jdk *testbed.Runtime, setup heaptest.Setup) {
		core, histogram := heapCore(t, jdk, setup)
		checkHistogram(t, askHeap(t, "classes", core), histogram)
		checkLeak(t, core)
		if setup.Name != "shenandoah-passive" { // whose System.gc clears soft references
			checkPath(t, core, "Heap$Softly", "")
		}
		checkPath(t, core, "InGlobal", `^a JNI global reference$`)
		checkPath(t, core, "InLocal", `^a JNI local reference of thread "native"$`)
		checkPath(t, core, "link", `^static Heap.chain$`)
		checkPath(t, core, "Heap$Order[]", `^static Heap.(humongous|KEPT .*)$`)
		if setup.Collector == "ZGC" && jdk.Major == 11 { // which unloads no classes
			checkPath(t, core, "AtomicLongArray", `^static Heap\$Plugin.STATE$`)
		} else {
			checkPath(t, core, "AtomicLongArray", `^static Heap.plugin > the class of a Heap\$Plugin > static Heap\$Plugin.STATE$`)
			checkPath(t, core, "Heap$Loader", `^static Heap.plugin > the class of a Heap\$Plugin > java.lang.Class.classLoader$`)
		}
		order := askHeap(t, "path", core, "Heap$Order").Paths
		if len(order) != 2 || order[0].Count != cachedOrders || !slices.Equal(order[1].Path, []string{"static Heap.humongous", "Heap$Order[299999]"}) {
			t.Fatalf("the paths of the orders are %+v", order)
		}
		checkPath(t, core, order[0].Address, `^static Heap.CACHE > java.util.HashMap.table > java.util.HashMap\$Node\[\d+\] > java.util.HashMap\$Node.value$`)
	})
}

func TestHeapDiffAndAllLocks(t *testing.T) {
	live := testbed.JDK(t, "17").Start(t, heaptest.Named(t, "serial").Scenario())
	pid, before := strconv.Itoa(live.Pid), filepath.Join(t.TempDir(), "before")
	if result := testbed.Run(t, "capture", pid, "-o", before); result.ExitCode != 0 {
		t.Fatalf("%+v", result)
	}
	live.Send(t, "")
	live.WaitFor(t, "GROWN")
	changes := askHeap(t, "diff", before, pid).Classes
	if !slices.ContainsFunc(changes, func(c report.ClassChange) bool {
		return c.Name == "Heap$Order" && c.CountChange == 1000 && c.Count == cachedOrders+1001
	}) {
		t.Errorf("got %+v", changes)
	}

	type lock struct {
		Class string
		Owner struct{ Name string }
	}
	gate := lock{"java.util.concurrent.locks.ReentrantLock$NonfairSync", struct{ Name string }{"keeper"}}
	for _, args := range [][]string{{"locks", pid}, {"locks", pid, "--all"}} {
		if got := testbed.JSON[struct{ Locks []lock }](t, args...).Locks; slices.Contains(got, gate) != slices.Contains(args, "--all") {
			t.Errorf("%v gives %+v", args, got)
		}
	}
}

// overwritten returns a copy of a core in which the memory at addr holds data.
func overwritten(t *testing.T, core string, addr uint64, data []byte) string {
	t.Helper()
	dir := t.TempDir()
	testbed.Native(t).Run(t, dir, "cp", "--sparse=always", "--no-preserve=mode", core, "core")
	file, err := os.OpenFile(filepath.Join(dir, "core"), os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	parsed, err := elf.NewFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, segment := range parsed.Progs {
		if addr-segment.Vaddr < segment.Filesz && segment.Type == elf.PT_LOAD {
			if _, err := file.WriteAt(data, int64(segment.Off+addr-segment.Vaddr)); err != nil {
				t.Fatal(err)
			}
		}
	}
	return file.Name()
}

func TestDamagedRegionIsAGap(t *testing.T) {
	core, _ := heapCore(t, testbed.JDK(t, "8"), heaptest.Named(t, "g1"))
	whole := askHeap(t, "classes", core).Heap
	addr, err := strconv.ParseUint(askHeap(t, "path", core, "Heap$Order").Paths[0].Address, 0, 64)
	if err != nil {
		t.Fatal(err)
	}
	damaged := overwritten(t, core, addr, []byte(strings.Repeat("damage! ", 8)))
	for _, args := range [][]string{{"classes"}, {"leaks"}, {"dump", "-o", filepath.Join(t.TempDir(), "dump")}} {
		got := testbed.JSON[heapAnswer](t, append([]string{"heap", args[0], damaged}, args[1:]...)...)
		lost := got.Heap.NotWalked
		if lost == 0 || lost > 1<<20 || got.Heap.Bytes+lost != whole.Bytes || !strings.HasPrefix(got.Gaps[0].What, strconv.FormatInt(lost, 10)+" bytes") {
			t.Errorf("%s: %+v with %+v; the whole heap is %+v", args[0], got.Heap, got.Gaps, whole)
		}
	}
}

// A busy JVM is caught at random instants, many of them in a collection.
func TestBusyHeapIsExactOrHasAGap(t *testing.T) {
	setups := map[string]string{"11": "parallel", "17": "shenandoah", "21": "g1", "25": "z"}
	heaptest.Some(t, setups, func(t *testing.T, jdk *testbed.Runtime, setup heaptest.Setup) {
		if setup.Collector == "Epsilon" {
			t.SkipNow() // it would run out of memory
		}
		live := jdk.Start(t, setup.Scenario().With("compact"))
		for _, target := range []func() string{func() string { return strconv.Itoa(live.Pid) }, func() string { return live.Core(t).Path }} {
			got := testbed.JSON[heapAnswer](t, "heap", "classes", target())
			own := got.ownClasses()
			t.Logf("%+v, %+v", got.Heap, got.Gaps)
			if len(got.Gaps) == 0 && (own["Heap$Order"].Count != cachedOrders+1 || own["Heap$Link"].Count != 1000) {
				t.Errorf("with no gap, got %v", own)
			}
		}
	})
}

func TestLargeSpaceIsDivided(t *testing.T) {
	const objects = 1_000_000
	scenario := testbed.Scenario{Dir: "java/orders", Args: []string{strconv.Itoa(objects)}, Flags: []string{"-XX:+UseSerialGC", "-Xms400m", "-Xmx400m"}}
	live := testbed.JDK(t, "17").Start(t, scenario)
	got := askHeap(t, "classes", strconv.Itoa(live.Pid))
	if !slices.ContainsFunc(got.Classes, func(c report.ClassChange) bool { return c.Name == "Orders$Order" && c.Count == objects/5 }) {
		t.Errorf("got %+v", got.Classes[:5])
	}
}
