package browsertest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"corewalk/internal/model"
	"corewalk/internal/render/page"
	"corewalk/internal/render/rendertest"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// inBoth holds the tests that both browsers run. Firefox runs the others only in the long form of the tests.
var inBoth = suite{
	"JVMCrash":    testJVMCrash,
	"Deadlock":    testDeadlock,
	"Leak":        testLeak,
	"Keyboard":    testKeyboard,
	"HostileText": testHostileText,
	"Harness":     testHarness,
	"Copy":        testCopy,
	"History":     testHistory,
}

var inChromium = suite{
	"MonoCrash":          testMonoCrash,
	"Hang":               testHang,
	"Busy":               testBusy,
	"DominantSuspect":    testDominantSuspect,
	"TenThousandThreads": testTenThousandThreads,
	"WrongLinks":         testWrongLinks,
	"HolderWithNoFrame":  testHolderWithNoFrame,
	"More":               testMore,
	"DeepFlame":          testDeepFlame,
	"WideFlame":          testWideFlame,
	"Phone":              testPhone,
	"PastedJstack":       testPastedJstack,
	"PastedMonoDump":     testPastedMonoDump,
	"PastedVariants":     testPastedVariants,
}

func TestInChromium(t *testing.T) {
	startChromium(t).run(t, inBoth, inChromium, explorerInBoth, explorerInChromium, suite{"Theme": testTheme})
}

func TestInFirefox(t *testing.T) {
	firefox := startFirefox(t)
	firefox.run(t, inBoth, explorerInBoth)
	if testbed.Thorough() {
		firefox.run(t, inChromium, explorerInChromium)
	}
}

func samplePage() *report.Page {
	return &report.Page{Triage: rendertest.Crash(), Modules: &report.Modules{}}
}

func written(t *testing.T, answer *report.Page) string {
	t.Helper()
	var out bytes.Buffer
	path := filepath.Join(t.TempDir(), "report.html")
	if err := page.Write(&out, answer, "1.2.3"); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, out.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func testKeyboard(browser *browser, t *testing.T) {
	b := open(browser, t, written(t, samplePage()))
	b.look("sample")
	b.counts("#groups .frame", 0)
	b.press("#groups summary", kb.Enter)
	b.shows("#groups .frame.signal, #groups .frame.at-fault, #groups .frame.managed", "5SIGSEGV", "6poke", "8Shop.charge")

	b.search("worker-1")
	b.shows("#matches", "4 threads in 1 group")
	b.search("#21")
	b.shows(".members", `"pool-1-worker-9" #21`)
	b.search("parser.java")
	b.shows("#matches, #groups .frame.hit, .cell.hit", "1 thread in 1 group", "Parser.term", "Parser.sum", "Parser.sum")
	b.search("nothing of the kind")
	b.shows("#groups", "No thread matches")
	b.search("")
	b.press(`#filters [value="runtime"]`, " ")
	b.shows(`#filters [aria-pressed="true"], #matches`, "Runtime 2", "2 threads in 1 group")

	b.press(`#flame-graph [tabindex="0"]`, kb.ArrowDown+kb.ArrowDown+kb.ArrowRight+kb.ArrowRight)
	b.shows("#flame-status", "Shop.main: 1 thread (10.0%)")
	cells := len(b.texts(".cell"))
	b.press("", kb.Enter)
	b.counts(".cell", 13) // the root, and the crashed thread's frames
	b.press("", kb.Escape)
	b.counts(".cell", cells)
}

func testTheme(browser *browser, t *testing.T) {
	b := open(browser, t, written(t, samplePage()))
	const background = "getComputedStyle(document.body).backgroundColor"
	must(t, b.driver.(chromiumTab).prefer("light"))
	light := evaluate[string](b, background)
	must(t, b.driver.(chromiumTab).prefer("dark"))
	dark := evaluate[string](b, background)
	b.press("#theme", kb.Enter)
	if switched := evaluate[string](b, background); dark == light || switched != light {
		t.Errorf("the background is %s in light, %s in dark, and %s once switched", light, dark, switched)
	}
	if kept := evaluate[string](b, "sessionStorage.theme"); kept != "light" {
		t.Errorf("a reload would find the theme %q", kept)
	}
}

func testBusy(browser *browser, t *testing.T) {
	b := open(browser, t, written(t, &report.Page{Triage: rendertest.Busy(), Modules: &report.Modules{}}))
	b.look("busy")
	b.counts("#verdict.tone-warning", 1)
	b.shows("#evidence", "Using the most CPU now", "97%", "Parser.term (Parser.java:30)", "2%", "97% CPU", "Parser.sum", "Other threads")
}

func testDominantSuspect(browser *browser, t *testing.T) {
	page := &report.Page{Triage: rendertest.Busy(), Modules: &report.Modules{}, Leaks: &report.HeapLeaks{Reachable: report.Amount{Count: 10, Bytes: 1000}}}
	page.Triage.Verdict.Health = model.HealthGood
	page.Leaks.Suspects = []report.Suspect{{Display: "Registry", Count: 1, Retained: 400, Objects: 4, DisplayPath: []string{"static Server.APPS", rendertest.Hostile},
		Loaders: []report.ClassCount{{Display: "WebAppLoader", Count: 3}}}}
	b := open(browser, t, written(t, page))
	b.counts("#verdict.tone-good", 1)
	b.counts("#dominant", 0)
	b.shows("#suspect", "3 class loaders", "WebAppLoader")

	page.Leaks.Suspects[0].Retained, page.Leaks.Suspects[0].Dominant = 900, true
	b = open(browser, t, written(t, page))
	b.look("dominant")
	b.shows("#dominant", "Registry retains", "90%", "static Server.APPS → ", "<img src=x", "3 class loaders", "WebAppLoader")

	page = samplePage()
	page.Triage.Findings = []report.Finding{{Kind: "heap_full", Next: "corewalk heap leaks TARGET"}}
	open(browser, t, written(t, page)).shows(".advice", "corewalk heap leaks")
}

func testHostileText(browser *browser, t *testing.T) {
	const hostile = `</script><img src=x onerror=alert(1)>"'<!--`
	page := samplePage()
	triage := page.Triage
	triage.Verdict.Summary, triage.Verdict.Assertion, triage.Program.Main, triage.Program.Flags[0] = hostile, hostile, hostile, hostile
	triage.Gaps[0] = report.Gap{What: hostile, Why: hostile, Fix: hostile}
	triage.Threads[0].Name, triage.Threads[0].Frames[6].Function, triage.Threads[0].Frames[7].Function = hostile, hostile, "__proto__"
	page.Modules.Modules = []report.Module{{Name: hostile, Path: hostile, BuildID: hostile, Missing: hostile}}

	b := open(browser, t, written(t, page))
	for _, selector := range []string{"h1", ".message", ".facts", ".flags", "#evidence h3", ".at-fault .name", ".title", ".cell", "#modules th", ".gaps"} {
		b.shows(selector, hostile)
	}
	b.look("hostile")
	b.execute(`location.hash = "#threads?q=" + encodeURIComponent(` + quote("at "+hostile+"\nat Shop.charge(Native Method)") + `)`)
	b.awaits("#groups .frame.hit", hostile)
	b.click("#culprits h3 a", "")
	b.shows("#notices", hostile)
	b.click("#notices button", "Show all threads")
	b.shows(".title", `注文\x1b[2J`)
	if images := evaluate[int](b, "document.images.length"); images != 0 {
		t.Errorf("%d images were made of text", images)
	}
}

// testTenThousandThreads bounds what makes a page slow: its bytes and its elements.
func testTenThousandThreads(browser *browser, t *testing.T) {
	page := samplePage()
	original := page.Triage.Threads[1]
	for i := range 10_000 {
		thread := original
		thread.Name, thread.TID, thread.Frames = fmt.Sprint("crowd-", i), 10_000+i, slices.Clone(original.Frames)
		thread.Frames[5].Call = new(*thread.Frames[5].Call)
		thread.Frames[5].Line += i / 20
		for depth := range 30 { // no two stacks are alike
			thread.Frames = append(thread.Frames, report.NewFrame(&model.Frame{Kind: model.FrameJIT, Class: "Crowd", Function: fmt.Sprint("step", depth, "_", i>>(depth%14)&1)}))
		}
		page.Triage.Threads = append(page.Triage.Threads, thread)
	}
	path := written(t, page)
	b := open(browser, t, path)
	b.shows("#matches", "10,010 threads in 504 groups")
	info, _ := os.Stat(path)
	if elements := evaluate[int](b, `document.querySelectorAll("*").length`); elements > 5000 || info.Size() > 5<<20 {
		t.Errorf("%d elements, %d bytes", elements, info.Size())
	}
	b.press("#groups > .more", kb.Enter)
	b.counts(".group", 80)
	b.search("crowd-9999")
	b.shows(".members", `"crowd-9999" #20 (tid 19999)`)

	// A link leads past the first page of groups, and of variants.
	b = open(browser, t, path+"#stack-300-12?open=stack-300,stack-300-12")
	b.shows("#stack-300-12 .frame", "Crowd.step29")
	b.inView("#stack-300-12")
}
