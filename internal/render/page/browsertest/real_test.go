package browsertest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"corewalk/internal/testbed"
)

// reportOf runs the report command, and opens its page.
func reportOf(browser *browser, t *testing.T, args ...string) tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if result := testbed.Run(t, append([]string{"report", "-o", path}, args...)...); result.ExitCode != 0 {
		t.Fatalf("%+v", result)
	}
	return open(browser, t, path)
}

func testJVMCrash(browser *browser, t *testing.T) {
	b := reportOf(browser, t, testbed.JDK(t, "17").Crash(t, testbed.Scenario{Dir: "java/demo", Flags: []string{"-Xbatch"}}).Path)
	b.look("crash")
	b.cutsNothingOff()
	b.shows(".headline, h1, .fault", "Crashed", "null write in record_payment, called from Shop.checkout", "write to 0x10")
	b.shows("#evidence .signal, #evidence .native, #evidence .managed", "SIGSEGV", "record_payment", "Java_Shop_charge", "Shop.checkout")
	b.shows("#modules tbody", "libshop.so")
	b.search("Shop.ship")
	b.shows("#matches, .group summary", "8 threads in 1 group", `"worker-*"`, "LinkedBlockingQueue.take")
	b.press(`#filters [value="crashed"]`, kb.Enter)
	b.shows("#notices, #groups", `The filter "Crashed" hides 8 matching threads`, "No thread matches both")
	b.click("#notices button", "Clear the filter")
	b.shows("#matches", "8 threads in 1 group")
	b.counts("#notices > *", 0)
	b.travel(-1)
	b.search("")
	b.shows("#matches, #groups .at-fault", "1 thread in 1 group", "record_payment")
}

func testMonoCrash(browser *browser, t *testing.T) {
	hello := testbed.Scenario{Dir: "csharp/hello", Args: []string{"crash"}}
	b := reportOf(browser, t, testbed.Mono(t, "6.8").Crash(t, hello).Path)
	b.look("mono")
	b.cutsNothingOff()
	b.shows("#evidence .signal, #evidence .at-fault, #evidence .managed", "SIGSEGV", fmt.Sprint("hello.c:", hello.Line(t, "fault")), "Main")
	b.shows("#modules h3, #modules tbody", "Assemblies of domain", "mscorlib")
	b.search("main thread")
	b.shows("#matches, .members", "1 thread in 1 group", "main thread")
}

func testDeadlock(browser *browser, t *testing.T) {
	const oddName = `"</script><img src=x onerror=alert(1)>"`
	bank := testbed.Scenario{Dir: "java/incident", NoThreadDump: true}
	core := testbed.JDK(t, "21").Idle(t, bank).Path
	b := reportOf(browser, t, core)
	b.saysAllOf(testbed.Run(t, "triage", core).Stdout)
	b.shows(".headline", "Deadlock")
	b.shows(".lock-graph > h3", `Deadlock: "transfer-1" → "transfer-2" → "transfer-1"`, `Waiting for "auditor"`)
	b.shows(".node.deadlock b", "transfer-1", "Bank$Account", "transfer-2", "Bank$Account")
	b.counts(".edge.deadlock", 4)
	b.shows(".node:not(.deadlock) b", `5 threads "teller-*"`, "auditor", "ReentrantLock", oddName)
	b.shows(".group .title", oddName)

	b.counts("#locks .frame", 0)
	b.press(".lock-graph summary", kb.Enter)
	b.shows("#locks details", "transfer-1", "Bank.transfer", `held by "transfer-2"`, "holds Bank$Account", "transfer-2", "Bank.transfer", `held by "transfer-1"`)
	b.look("deadlock")
	b.cutsNothingOff()
	b.press(".node.lock", kb.Enter)
	b.shows("#matches", "7 threads in 3 groups") // its owner, and all who wait for it
	b.travel(-1)
	b.click(".node", `5 threads "teller-*"`)
	b.shows("#matches, #notices, #groups .frame", "5 threads in 1 group", `Showing only 5 threads "teller-*"`, "Bank.balance")
	b.inView("#groups .frame")
	b.look("pool")
	b.travel(-1)
	b.inView("#locks .node")
	b.shows("#locks details .frame", "Bank.transfer")

	address := regexp.MustCompile(`ReentrantLock\S* (0x\w+)`).FindStringSubmatch(strings.Join(b.texts(".node.lock"), " "))[1]
	for _, query := range []string{"ReentrantLock", address} {
		b.paste("#search", query)
		b.shows("#matches, #groups .title, #groups .hit", "2 threads in 2 groups", "auditor", "holds Bank.LEDGER", "which blocks 1 thread", oddName)
	}
	b.look("holder")
	b.click(".links a", "Deadlock: 2 threads")
	b.shows("#matches, #groups .title", "2 threads in 2 groups", "transfer-1", "transfer-2")
}

// testHang is of a process that has neither crashed nor deadlocked.
func testHang(browser *browser, t *testing.T) {
	core := testbed.JDK(t, "21").Idle(t, testbed.Scenario{Dir: "java/jam", NoThreadDump: true}).Path
	b := reportOf(browser, t, core)
	b.look("hang")
	b.counts("#verdict.tone-good", 0)
	b.shows("#evidence", `"holder"`, "which blocks 20 threads", `20 threads "http-*"`)
	b.saysAllOf(testbed.Run(t, "triage", core).Stdout)

	for _, query := range []string{"http-*", `"HTTP-*"`, "blocked"} {
		b.search(query)
		b.shows("#matches, .group > summary", "20 threads in 1 group", `20 threads "http-*"`, "blocked", `by "holder"`)
	}
	b.search("timer-*")
	b.shows("#matches", "6 threads in 1 group")
	b.shows(".variant > summary", "2 threads with another stack", "2 threads with another stack")
	b.press(".variant > summary", kb.Enter)
	b.shows(".variant", "timer-", "Jam.sleepHolding")
	b.look("variants")

	dump := testbed.Run(t, "stacks", core, "--format", "jstack").Stdout
	timer := regexp.MustCompile(`(?s)"timer-3".*? (tid=\w+) (nid=(\w+)) .*?locked (<(\w+)>)`).FindStringSubmatch(dump)
	for _, query := range timer[1:] {
		b.search(query)
		b.shows("#matches, .members", "1 thread in 1 group", `"timer-3"`)
	}
	b.search(regexp.MustCompile(`waiting to lock <(\w+)>`).FindStringSubmatch(dump)[1])
	b.shows("#matches, .hit", "21 threads in 2 groups", "holds", "waits for")
}

func testLeak(browser *browser, t *testing.T) {
	core := testbed.JDK(t, "21").Idle(t, testbed.Scenario{Dir: "java/incident", NoThreadDump: true})
	b := reportOf(browser, t, core.Path, "--heap")
	b.look("leak")
	b.cutsNothingOff()
	b.shows("#verdict #dominant", "java.util.HashMap retains", "static Bank.RECEIPTS")
	b.shows("#suspect", "HashMap", "static Bank.RECEIPTS", "Bank$Receipt", "20,000 objects")
	b.press(`.tile[value="1"]`, kb.Enter)
	b.shows("#suspect", "ArrayList", "static Bank.STATEMENTS")
	must(t, b.resize(wide-100, high))
	b.execute("")
	b.shows("#suspect", "ArrayList", "static Bank.STATEMENTS")
	const skew = `Math.max(...[...document.querySelectorAll(".tile")].map((tile) => Math.abs(
		tile.offsetWidth * tile.offsetHeight / (treemap.clientWidth * treemap.clientHeight) -
		data.heap.tiles[tile.value].bytes / sum(data.heap.tiles, (area) => area.bytes))))`
	if worst := evaluate[float64](b, skew); worst > 0.01 {
		t.Errorf("a tile's share of the area is %.3f away from its share of the bytes", worst)
	}

	b.shows("#classes tr:first-child", "byte[]")
	b.execute("histogram.scrollTop = 900")
	b.click("#histogram button", "Objects")
	if top := evaluate[float64](b, "histogram.scrollTop"); top != 0 {
		t.Errorf("the sorted table is still scrolled to %v", top)
	}
	b.travel(-1)
	b.shows(`[aria-sort="descending"]`, "Own size")
	b.press("#class-search", "[B")
	b.shows("#classes tr:first-child", "byte[]")
	b.press("", "\b\bBank$")
	b.press(`#histogram button[value="name"]`, kb.Enter)
	b.shows("#classes", "Bank$Account2", "Bank$Receipt20,000")
	b.press("", kb.Enter)
	b.shows(`[aria-sort="descending"], #classes`, "Class", "Bank$Receipt", "Bank$Account")
	open(browser, t, b.url()).shows(`#suspect, [aria-sort="descending"], #classes`, "static Bank.STATEMENTS", "Class", "Bank$Receipt", "Bank$Account")
}
