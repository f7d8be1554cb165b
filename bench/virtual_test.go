//go:build bench

package bench

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"corewalk/internal/testbed"
)

func TestVirtualThreads(t *testing.T) {
	const export = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"
	jdk := testbed.JDK(t, "25")
	jvm := jdk.Start(t, testbed.Scenario{
		Dir: "java/virtual", Args: []string{"100000"},
		CompilerFlags: []string{export}, Flags: []string{export, "-Xmx1g", "-Djdk.virtualThreadScheduler.parallelism=6"},
	})
	pid, dump := strconv.Itoa(jvm.Pid), filepath.Join(t.TempDir(), "threads.txt")
	peer := measure(t, command{argv: []string{jdk.Bin("jcmd"), pid, "Thread.dump_to_file", dump}, creates: dump, want: "Created"})
	add := func(work string, ours figure) {
		record(row{work: work, ours: ours, peerName: "jcmd Thread.dump_to_file", peer: peer, target: "faster"})
	}
	add("`stacks`, live JDK 25, 100,000 virtual threads", measure(t, corewalk(t, "100,000 virtual threads", "stacks", "--pid", pid)))
	hprof := filepath.Join(t.TempDir(), "heap.hprof")
	dumping := corewalk(t, "Wrote", "heap", "dump", pid, "-o", hprof)
	dumping.creates = hprof
	record(row{
		work: fmt.Sprintf("`heap dump` of the same process; %d MB private", privatePeak(t, dumping)/1e6), ours: measure(t, dumping),
		peerName: "jcmd GC.heap_dump -all", target: "under 200 MB",
		peer: measure(t, command{argv: []string{jdk.Bin("jcmd"), pid, "GC.heap_dump", "-all", hprof}, want: "created", creates: hprof}),
	})
	core := jvm.Core(t).Path
	add("`stacks` on its core", measure(t, corewalk(t, "100,000 virtual threads", "stacks", core)))
	add("`stacks --format jstack` on its core", measure(t, corewalk(t, `"idle-99999"`, "stacks", core, "--format", "jstack")))
}
