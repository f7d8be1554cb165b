package browsertest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// inView checks that some element of a selector is within the window.
func (b tab) inView(selector string) {
	b.Helper()
	if !evaluate[bool](b, `[...document.querySelectorAll(`+quote(selector)+`)].map((e) => e.getBoundingClientRect()).some(({ top, height }) => height > 0 && top >= 0 && top < innerHeight)`) {
		b.Errorf("%s is out of view at %s", selector, b.url())
	}
}

func testCopy(browser *browser, t *testing.T) {
	b := open(browser, t, written(t, samplePage()))
	b.click("#culprits button", "Copy stack")
	const want = `"main" #1 (tid 4712), crashed
    … 5 frames of the crash handler
    at SIGSEGV
    at poke (shop.c:12, libshop.so)  <-- at fault
    at Java_Shop_charge (shop.c:20, libshop.so)
    at Shop.charge (native method)
    at Shop.checkout (Shop.java:41, inlined)
    at Shop.main (Shop.java:9, C2)
    at libc.so.6+0x89abc (libc.so.6)
`
	if got := b.clipboard(); got != want {
		t.Errorf("copied:\n%s", got)
	}
	b.execute(`getSelection().selectAllChildren(document.querySelector("#culprits .frames"))`)
	must(t, b.control("c"))
	if got := b.clipboard(); !strings.Contains(strings.ReplaceAll(got, "\n\n", "\n"), "Shop.charge native method\nShop.checkout Shop.java:41 inlined\n") {
		t.Errorf("a selection is not copied as a line for each frame:\n%s", got)
	}

	b.click(".group > summary", "pool-1-worker")
	b.click("#groups button", "Copy stack")
	heading, frames, _ := strings.Cut(b.clipboard(), "\n")
	if !strings.HasPrefix(heading, `6 threads: "pool-1-worker-8" #20 (tid 4720), `) || !strings.Contains(frames, "    at com.acme.Worker.run (Worker.java:12)\n") {
		t.Errorf("copied:\n%s\n%s", heading, frames)
	}
	b.click("#groups button", "Copy link")
	link := b.clipboard()
	for text, found := range map[string]string{want: "1 thread in 1 group", heading + "\n" + frames: "6 threads in 1 group"} {
		b.paste("#search", text)
		b.shows("#matches", found)
	}
	b = open(browser, t, link)
	b.shows("#groups .frame", "com.acme.Worker.run")
	b.inView("#groups .frame")
}

// testHistory takes a step of each kind. Each must come back with Back and Forward, and from its URL.
func testHistory(browser *browser, t *testing.T) {
	b := open(browser, t, written(t, samplePage()))
	const shown = `search.value + document.querySelector("main").innerText.replace(document.getElementById("flame-status").innerText, "")`
	var states, urls []string
	for _, step := range []func(){
		func() {},
		func() { b.click("#culprits button", "All frames") },
		func() { b.click(".group > summary", "pool-1-worker") },
		func() { b.press("#search", "park") },
		func() { b.click("#filters button", "Waiting") },
		func() { b.click(".group > summary", "pool-1-worker") },
		func() { b.click(".cell", "Worker.run") },
		func() { b.click("#others a", "JVM threads") },
	} {
		step()
		states, urls = append(states, evaluate[string](b, shown)), append(urls, b.url())
	}
	if distinct := slices.Compact(slices.Clone(states)); len(distinct) != len(states) {
		t.Fatalf("only %d of %d steps changed the page", len(distinct), len(states))
	}
	check := func(b tab, how string, step int) {
		t.Helper()
		if got := evaluate[string](b, shown); got != states[step] {
			t.Fatalf("%s to step %d, %s, shows:\n%s\nand not:\n%s", how, step, b.url(), got, states[step])
		}
	}
	for step := len(states) - 2; step >= 0; step-- {
		b.travel(-1)
		check(b, "Back", step)
	}
	b.travel(6)
	check(b, "Forward", 6)
	b.click("nav a", "Gaps")
	check(b, "A section's link, which keeps the state, from there", 6)
	b.inView("#gaps")

	b = open(browser, t, urls[6])
	check(b, "A link", 6)
	b.inView("#flame")
}

func testWrongLinks(browser *browser, t *testing.T) {
	page := samplePage()
	page.Leaks = &report.HeapLeaks{Reachable: report.Amount{Count: 10, Bytes: 1000}}
	b := open(browser, t, written(t, page))
	for _, value := range []string{"-1", "999.999.999", "0.0.-5", "0.1e99", "__proto__", "%", "%E0%A4%A", "<img src=x>"} {
		fragment := "#" + value + "?"
		for _, key := range []string{"filter", "set", "open", "zoom", "suspect", "order", "classes"} {
			fragment += key + "=" + value + "&"
		}
		b.execute("location.hash = " + quote(fragment))
		b.shows("#matches, .cell, #suspect", "10 threads", "all threads", "everything else")
	}
}

// call makes a frame of a method of the program.
func call(class, function string, line int) report.Frame {
	return report.NewFrame(&model.Frame{Kind: model.FrameJIT, Origin: model.OriginApplication, Class: class, Function: function, File: "Source.java", Line: line})
}

// addThread adds a waiting thread to a page, and returns it as the user of a lock.
func addThread(page *report.Page, name string, frames ...report.Frame) report.LockUser {
	number := 5000 + len(page.Triage.Threads)
	thread := report.Thread{Name: name, ID: int64(number), TID: number, State: model.StateWaiting, Activity: model.ActivityWaiting, Complete: true, Frames: frames, OwnFrame: new(0)}
	page.Triage.Threads = append(page.Triage.Threads, thread)
	return report.LockUser{ThreadRef: thread.Ref()}
}

// testHolderWithNoFrame is of a lock that no call of its holder is known to have taken, and of a pool in which only one thread holds it.
func testHolderWithNoFrame(browser *browser, t *testing.T) {
	page := samplePage()
	id := report.LockID{Kind: model.LockSynchronizer, Class: "java.util.concurrent.locks.ReentrantLock$NonfairSync", Address: 0xff700158}
	addThread(page, "pool-1", call("Pool", "take", 1))
	holder, acquire := addThread(page, "pool-2", call("Pool", "take", 1)), call("Shop", "sell", 1)
	acquire.Locks = []report.FrameLock{{LockID: id, Relation: model.LockAcquiring, Owner: &holder.ThreadRef}}
	page.Locks = []report.Lock{{LockID: id, Owner: &holder, Blocked: []report.LockUser{addThread(page, "seller", acquire)}}}
	b := open(browser, t, written(t, page))
	for _, query := range []string{"reentrantlock", "0xff700158", "- parking to wait for  <0x00000000ff700158> (a " + id.Class + ")"} {
		b.paste("#search", query)
		b.shows("#matches, #groups .members, .holds", "2 threads in 2 groups", `"pool-2"`, "holds "+id.Name()+", which blocks 1 thread", `"seller"`)
	}
}

// testMore opens each kind of "and N more".
func testMore(browser *browser, t *testing.T) {
	page := samplePage()
	for i := range 208 {
		addThread(page, fmt.Sprint("pool-", i), call("Pool", "take", 1))
	}
	owner := addThread(page, "link-0", call("Chain", "hold", 0))
	for i := 1; i < 70; i++ {
		waiter := addThread(page, fmt.Sprint("link-", i), call("Chain", "hold", i))
		page.Locks = append(page.Locks, report.Lock{LockID: report.LockID{Class: "Link", Address: report.Addr(i)}, Owner: new(owner), Blocked: []report.LockUser{waiter}})
		owner = waiter
	}
	crashed := &page.Triage.Threads[0]
	for i := range 100 {
		crashed.Frames = slices.Insert(crashed.Frames, 9, call("Deep", fmt.Sprint("level", i), 1))
	}
	b := open(browser, t, written(t, page))

	b.click("#culprits .fold button", "more frames")
	b.shows("#culprits .frame", "raise", "Deep.level99", "Deep.level30", "Deep.level0")
	b.click("#others a", "61 more threads")
	b.shows("#matches", "61 threads")
	b.click("#others a", "208 threads")
	b.click("#groups .members button", "and 178 more")
	b.shows("#groups .members", `"pool-0"`, `"pool-207"`)
	b.press("", kb.Enter)
	b.shows("#groups .members", `"pool-29"`, "and 178 more")
	b.shows(".lock-graph .links", "19 more threads and locks are not drawn")
	b.click(".lock-graph a", "Show all 70 threads")
	b.shows("#matches", "70 threads")
}

// cutsNothingOff checks that no text is clipped, or can only be reached by scrolling sideways, on a small phone.
// The cells of the two graphs are as wide as their shares, so their status lines stand in for them.
func (b tab) cutsNothingOff() {
	b.Helper()
	const clipped = `[...document.querySelectorAll("body *:not(.cell, .tile, .tile *, svg, svg *, input)")].filter((e) => e.checkVisibility() &&
		(e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > document.documentElement.clientWidth + 1 ||
		e.matches(".node, .status") && e.scrollHeight > e.clientHeight + 1)).map((e) => e.outerHTML.slice(0, 100))`
	for _, width := range []int{320, wide} {
		must(b.T, b.resize(width, high))
		b.execute("") // the graphs follow a frame later
		if found := evaluate[[]string](b, clipped); len(found) > 0 {
			b.Errorf("in %d pixels these are cut off: %q", width, found[max(len(found)-5, 0):])
		}
	}
}

func testPhone(browser *browser, t *testing.T) {
	const long = "org.springframework.transaction.interceptor.TransactionAspectSupport$ReactiveTransactionSupport"
	page := samplePage()
	page.Leaks = &report.HeapLeaks{Reachable: report.Amount{Count: 2_000_000_000, Bytes: 1 << 40}}
	page.Leaks.Suspects = []report.Suspect{{Display: long, Count: 1, Retained: 1 << 39, Objects: 1_234_567_890, DisplayPath: []string{"static " + long + ".ALL"}}}
	page.Classes = []report.ClassCount{{Name: long, Display: long, Count: 1_234_567_890, Bytes: 1023 << 29}}
	root := addThread(page, "root", call(long, "invokeWithinTransaction", 1))
	for i := range 6 { // too many columns for any window
		lock := report.Lock{LockID: report.LockID{Class: long, Address: report.Addr(0x7f0000000000 + i)}, Owner: &root}
		lock.Blocked = append(lock.Blocked, addThread(page, fmt.Sprint("http-nio-127.0.0.1-8080-exec-", i), call(long, "invokeWithinTransaction", 2)))
		page.Locks = append(page.Locks, lock)
	}
	b := open(browser, t, written(t, page))
	b.click(".node", "root")
	b.press(".tile", "")
	b.click(".cell", "TransactionAspectSupport")
	b.cutsNothingOff()
	b.look("phone")
}
