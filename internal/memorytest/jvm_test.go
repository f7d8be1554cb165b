//go:build linux

package memorytest

import (
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/heaptest"
)

var jvmScenario = testbed.Scenario{Dir: "java/footprint", Main: "Footprint", Flags: []string{"-Xmx256m", "-XX:TieredStopAtLevel=1"}}

const tracking = "-XX:NativeMemoryTracking=detail"

func TestEachCollectorAddsUp(t *testing.T) {
	setups := map[string]string{"8": "cms", "11": "parallel", "17": "z", "21": "shenandoah", "27": "g1"}
	heaptest.Some(t, setups, func(t *testing.T, jdk *testbed.Runtime, setup heaptest.Setup) {
		jvm := jdk.Start(t, jvmScenario.WithFlags(setup.Flags...).WithFlags(tracking))
		tracked := freezeTracked(t, jvm)
		for _, answer := range LiveAndCaptured(t, jvm.Pid) {
			CheckHealthy(t, answer, 2)
			checkAgainstTracking(t, answer, tracked)
		}
	})
}

// The collectors' tables must not be found in another allocator's memory.
func TestAJVMUnderAnotherAllocator(t *testing.T) {
	scenario := jvmScenario.WithFlags("-XX:+UseG1GC", tracking).With("malloc")
	scenario.Env = []string{"LD_PRELOAD=" + allocatorLibrary(t, "jemalloc")}
	jvm := testbed.JDK(t, "17").Start(t, scenario)
	tracked := freezeTracked(t, jvm)
	answer := Ask(t, strconv.Itoa(jvm.Pid))
	checkAgainstTracking(t, answer, tracked)
	checkOtherAllocator(t, answer, "jemalloc", 2000*50000)
	if first, _, _ := strings.Cut(answer.Memory.Summary, ";"); !strings.Contains(first, "jemalloc") {
		t.Errorf("the summary does not name the allocator: %s", answer.Memory.Summary)
	}
}

func TestJVMLeaksAreNamedFirst(t *testing.T) {
	for _, c := range []struct {
		jdk string
		planted
	}{
		{"21", planted{"threads", model.MemoryStacks, `400 threads "poller-*"`, 400 * 200 << 10}},
		{"8", planted{"classes", model.MemoryMetadata, "is class metadata", 700 * 100 << 10}},
		{"25", planted{"classes", model.MemoryMetadata, "is class metadata", 700 * 100 << 10}},
		{"17", planted{"malloc", model.MemoryMallocUsed, "2,000 chunks of 48.8 KB", 2000 * 50000}},
		{"17", planted{"fragment", model.MemoryMallocFree, "is freed, but kept by malloc", 1990 * 50000}},
		{"11", planted{"mappings", model.MemoryOther, "is other anonymous memory", 32 * 3 << 20}},
	} {
		run := func(t *testing.T, jdk *testbed.Runtime) { c.check(t, jdk, jvmScenario.WithFlags("-XX:+UseSerialGC")) }
		t.Run(c.leak, func(t *testing.T) {
			if testbed.Thorough() {
				testbed.EachJDK(t, run)
			} else {
				run(t, testbed.JDK(t, c.jdk))
			}
		})
	}
}

var trackedRegion = regexp.MustCompile(`(?m)^\[(0x\w+) - (0x\w+)\] reserved.*? for (.+?)(?: from)?$`)

// freezeTracked stops a JVM, and returns the resident bytes of the regions that its own tracking lists, by category.
func freezeTracked(t *testing.T, jvm *testbed.Process) map[string]int64 {
	t.Helper()
	detail := jvm.Jcmd(t, "VM.native_memory detail")
	Freeze(t, jvm)
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", jvm.Pid))
	must(t, err)
	pagemap, err := os.Open(fmt.Sprintf("/proc/%d/pagemap", jvm.Pid))
	must(t, err)
	defer pagemap.Close()
	resident := map[string]int64{}
	for _, region := range trackedRegion.FindAllStringSubmatch(detail, -1) {
		from, _ := strconv.ParseInt(region[1], 0, 64)
		to, _ := strconv.ParseInt(region[2], 0, 64)
		for line := range strings.Lines(string(maps)) {
			var start, end int64
			var access string
			if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err == nil && access[0] == 'r' && start < to && from < end {
				resident[strings.TrimSpace(region[3])] += residentIn(t, pagemap, max(start, from), min(end, to))
			}
		}
	}
	return resident
}

// residentIn counts the pages that are present, and a file's or the process's alone. The zero page is neither.
func residentIn(t *testing.T, pagemap *os.File, start, end int64) (bytes int64) {
	const page, present, file, exclusive = 4096, 1 << 63, 1 << 61, 1 << 56
	entries := make([]byte, (end-start)/page*8)
	_, err := pagemap.ReadAt(entries, start/page*8)
	must(t, err)
	for entry := range slices.Chunk(entries, 8) {
		if flags := binary.NativeEndian.Uint64(entry); flags&present != 0 && flags&(file|exclusive) != 0 {
			bytes += page
		}
	}
	return bytes
}

// checkAgainstTracking allows each part to be off by a two-hundredth of the whole.
func checkAgainstTracking(t *testing.T, answer *report.Memory, tracked map[string]int64) {
	t.Helper()
	collector := Part(answer, model.MemoryCollector).Resident
	if collector > 30<<20 { // the mark stacks of the first ZGC, which it does not track
		collector -= 32 << 20
	}
	for name, sizes := range map[string][2]int64{
		"heap":      {Part(answer, model.MemoryHeap).Resident + Part(answer, model.MemoryRepeated).Resident, tracked["Java Heap"]},
		"metadata":  {Part(answer, model.MemoryMetadata).Resident, tracked["Class"] + tracked["Metaspace"] + tracked["Shared class space"]},
		"code":      {Part(answer, model.MemoryCode).Resident, tracked["Code"]},
		"stacks":    {Part(answer, model.MemoryStacks).Resident, tracked["Thread Stack"]},
		"collector": {collector, tracked["GC"] + tracked["Unknown"]}, // which is what CMS leaves its tables as
	} {
		if got, want := sizes[0], sizes[1]; max(got-want, want-got) > answer.Memory.Resident/200 {
			t.Errorf("%s has %d KB, and by the JVM's tracking %d KB, of %v", name, got>>10, want>>10, tracked)
		}
	}
}
