//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"corewalk/internal/testbed"
)

const orderClass = "Orders$Order"

func orders(objects int) testbed.Scenario {
	heap := strconv.Itoa(max(1400, objects/1e6*70)) + "m"
	return testbed.Scenario{Dir: "java/orders", Args: []string{strconv.Itoa(objects)}, Flags: []string{"-XX:+UseG1GC", "-Xms" + heap, "-Xmx" + heap}}
}

// heapCommands returns heap classes, heap dump and heap leaks.
func heapCommands(t *testing.T, core, dump string) []command {
	t.Helper()
	dumping := corewalk(t, "Wrote", "heap", "dump", core, "-o", dump)
	dumping.creates = dump
	return []command{corewalk(t, orderClass, "heap", "classes", core), dumping, corewalk(t, "static Orders.CACHE", "heap", "leaks", core)}
}

func TestHeap(t *testing.T) {
	const objects = 20_000_000
	jdk, dir := testbed.JDK(t, "17"), t.TempDir()
	dump, copied := filepath.Join(dir, "heap.hprof"), filepath.Join(dir, "copy.hprof")
	jvm := jdk.Start(t, orders(objects))
	jcmd := measure(t, command{argv: []string{jdk.Bin("jcmd"), strconv.Itoa(jvm.Pid), "GC.heap_dump", "-all", dump}, want: "created", creates: dump})
	jcmd.peakKiB = 0 // the work is the JVM's
	copying := measure(t, command{argv: []string{"dd", "if=" + dump, "of=" + copied, "bs=1M"}, want: "copied", creates: copied})
	must(t, os.Remove(copied))

	core := jvm.Core(t).Path
	commands, small := heapCommands(t, core, dump), heapCommands(t, jdk.Start(t, orders(objects/10)).Core(t).Path, dump)
	locks := command{name: "jhsdb jstack --locks", argv: []string{jdk.Bin("jhsdb"), "jstack", "--locks", "--exe", jdk.Bin("java"), "--core", core}, want: "Orders.main"}
	if !testing.Short() {
		compare(t, "`locks`, G1 core, 20 million objects", corewalk(t, "No deadlock", "locks", core), locks, "200×")
	}

	type peer struct {
		name   string
		cost   figure
		target string
	}
	jhsdb := command{argv: []string{jdk.Bin("jhsdb"), "jmap", "--histo", "--exe", jdk.Bin("java"), "--core", core}, want: orderClass}
	reading := command{argv: []string{"dd", "if=" + core, "of=/dev/null", "bs=1M"}, want: "copied"}
	histograms := []peer{{"dd, reading the core", measure(t, reading), "0.33×"}}
	if !testing.Short() {
		histograms = append(histograms, peer{"jhsdb jmap --histo", measure(t, jhsdb), "150×, in under 200 MB"})
	}
	for i, peers := range [][]peer{
		histograms,
		{{"jcmd GC.heap_dump -all", jcmd, "3×, in under 200 MB"}, {"dd, copying the HPROF", copying, "or 0.5×"}},
		{{"jcmd GC.heap_dump -all", jcmd, "0.5×"}},
	} {
		ours, private := measure(t, commands[i]), privatePeak(t, commands[i])
		work := fmt.Sprintf("`heap %s`, G1 core, 20 million objects; %d MB private, %.1f bytes an object", commands[i].argv[2], private/1e6, float64(private)/objects)
		for _, p := range append(peers, peer{"corewalk, 2 million objects", measure(t, small[i]), "0.083×"}) {
			record(row{work: work, ours: ours, peerName: p.name, peer: p.cost, target: p.target})
		}
	}
}

// privatePeak returns the most private memory that a command was seen to have, in bytes.
func privatePeak(t *testing.T, c command) int {
	t.Helper()
	c.watched = true
	return runOnce(t, c).private
}
