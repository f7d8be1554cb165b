package browsertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"corewalk/internal/servertest"
	"corewalk/internal/testbed"
)

// explorerInBoth and explorerInChromium are as inBoth and inChromium.
var explorerInBoth = suite{
	"ExploreTomcatCore": testExploreTomcatCore,
	"ExploreHostile":    testExploreHostile,
}

var explorerInChromium = suite{
	"ExploreTomcatDump": testExploreTomcatDump,
	"ExploreOtherViews": testExploreOtherViews,
	"ExploreMono":       testExploreMono,
	"ExploreWaiting":    testExploreWaiting,
	"ExploreLog":        testExploreLog,
}

func exploreLoaded(browser *browser, t *testing.T, target string) tab {
	t.Helper()
	server := testbed.Explore(t, target)
	server.AwaitHeap(t)
	return open(browser, t, server.URL)
}

// settle waits for the view that was last asked for.
func (b tab) settle() {
	b.Helper()
	evaluate[bool](b, `new Promise(function check(resolve) { view.ariaBusy ? setTimeout(check, 10, resolve) : resolve(true) })`)
}

// follow clicks a link to a view.
func (b tab) follow(selector, text string) {
	b.Helper()
	b.click(selector, text)
	b.settle()
}

// ask types in the query box, which it reaches by its key.
func (b tab) ask(query string) {
	b.Helper()
	b.execute("document.activeElement.blur()")
	b.press("", ":")
	b.paste(":focus", query)
	b.press("", kb.Enter)
	b.settle()
}

func testExploreTomcatCore(browser *browser, t *testing.T) {
	b := exploreLoaded(browser, t, servertest.Store(t, testbed.JDK(t, "17"), "leaky").Core.Path)
	link := findCartsByClass(b)
	findStuckRequests(b)
	findSettingsAndOldCopies(b)
	open(browser, t, link).awaits("#view td", "[41234]")
}

func testExploreOtherViews(browser *browser, t *testing.T) {
	b := exploreLoaded(browser, t, servertest.Store(t, testbed.JDK(t, "17"), "leaky").Core.Path)
	b.look("explore-report")
	b.follow("#suspects a", "retains")
	b.shows("#view h2", "retains")
	b.click("nav a", "Threads")
	b.search("checkOut")
	b.follow(".members a", "http-nio")
	b.shows("#view .frame, #view .locals", "Semaphore$NonfairSync@", "StoreServlet.checkOut", "Http11Processor@")
	b.look("explore-thread")
	b.follow("#view .details a", "(object)")
	b.shows("#view h2", "Semaphore$NonfairSync")
	b.travel(-1)
	b.travel(-1)
	b.shows("#matches", "36 threads")

	b.ask("find order-7012")
	b.shows("#view .marked", "order-7012")
	b.look("explore-find")
	b.follow("nav a", "Waste")
	b.shows("#view", "could be saved", "duplicate arrays", "Cart$Item.thumbnail")
	b.look("explore-waste")
	b.follow("nav a", "Classes")
	b.follow("#view a", "by loader")
	b.look("explore-by-loader")
	b.follow("#view td a", "WebappClassLoader")
	b.shows("#view tbody", "com.example.store.Cart")

	b.ask(`Cart where ownr == "user-7"`)
	b.shows("#view .marked, #view .warning", "o", "column 1", "did you mean owner")
	b.look("explore-mistake")
	b.paste("#form-where", `owner == "user-7"`)
	b.press("", kb.Enter)
	b.awaits("#view", "1 of 1,502 objects")
	if left := evaluate[string](b, `byId("query-box").value`); left != "" {
		b.Errorf("the query box still has %q", left)
	}
	b.ask("")
	b.shows("#view", "What to ask")
	b.look("explore-help")
}

func testExploreTomcatDump(browser *browser, t *testing.T) {
	dump := servertest.Store(t, testbed.JDK(t, "17"), "leaky").Path
	b := exploreLoaded(browser, t, dump)
	b.saysAllOf(testbed.Run(t, "triage", dump).Stdout)
	findCartsByTree(b, "com.example.store.Cart", "items")
	findStuckRequests(b)
	findSettingsAndOldCopies(b)
}

// findCartsByClass returns the link to a far page of the largest cart.
func findCartsByClass(b tab) (link string) {
	b.follow("nav a", "Classes")
	b.look("explore-classes")
	b.press("#form-text", "store.cart")
	b.awaits("#view tbody tr:last-child", "com.example.store.Cart")
	if typed := evaluate[string](b, "document.activeElement.value"); typed != "store.cart" {
		b.Errorf("the search has %q", typed)
	}
	b.settle()
	b.follow("#view td a", "com.example.store.Cart")
	b.shows("#view .facts, #view tbody tr:nth-child(-n+3)", "1,502 objects", "MB", `"user-417"`, "MB", `"user-1203"`, "KB")
	b.look("explore-instances")

	b.follow("#view td a", "0x")
	b.shows("#view", "retains", "owner", `"user-417"`, "path from a root", "sessions", "incoming reference")
	b.look("explore-object")
	b.follow("#view td a", "ArrayList")
	b.follow(".pager a", "Last")
	b.press("#pager-from-from", "41234"+kb.Enter)
	b.awaits("#view td", "[41234]")
	b.look("explore-list")

	link = b.url()
	b.travel(-4)
	b.shows("#view h2", "Instances of com.example.store.Cart")
	return link
}

// findCartsByTree takes the largest tile until it comes to a cart.
func findCartsByTree(b tab, cart, field string) {
	b.follow("nav a", "Retained")
	b.look("explore-tree")
	for steps := 0; b.lacks("#view h2", []string{cart + " retains"}) != nil; steps++ {
		if steps == 12 {
			b.Fatalf("the largest tiles lead to no cart, but to %q", b.texts("#view .trail"))
		}
		b.follow("#view a.tile", "")
	}
	b.shows("#view tbody", field, "MB")
	b.look("explore-descended")
	b.follow("#view .trail li:last-child a", cart)
	b.shows("#view", `"user-417"`)
}

func findStuckRequests(b tab) {
	b.ask(`org.apache.catalina.connector.Request where mappingData.pathInfo.strValue.startsWith("/checkout") show mappingData.pathInfo.strValue`)
	showsOrders(b)
}

func showsOrders(b tab) {
	b.counts("#view tbody tr", 36)
	for order, listed := 7000, strings.Join(b.texts("#view tbody"), ""); order < 7036; order++ {
		if !strings.Contains(listed, fmt.Sprint("/checkout/order-", order)) {
			b.Fatalf("no order %d in %s", order, listed)
		}
	}
}

func findSettingsAndOldCopies(b tab) {
	b.ask("Settings.paymentUrl")
	b.shows("#view", "https://pay.example.com/v5")
	b.look("explore-value")
	b.follow("nav a", "Loaders")
	b.shows("#view", "store", "Formatter", "reports", "refresher")
	b.look("explore-loaders")
	b.follow("#view .trail a", "Formatter")
	b.shows("#view", "path from a root", "threadLocals")
}

func testExploreMono(browser *browser, t *testing.T) {
	b := exploreLoaded(browser, t, servertest.MonoShop(t, "leaky").Path)
	b.ask("Cart show Owner")
	b.shows("#view tbody tr:nth-child(-n+2)", `"user-417"`, `"user-1203"`)
	b.ask("Shop.Request where !Done show Url")
	showsOrders(b)
	b.ask("Shop.Settings")
	b.follow("#view td a", "class") // of the first domain
	b.shows("#view", "PaymentUrl", "https://pay.example.com/v5")
	b.look("explore-class")
	b.ask("System.Threading.Thread where internal_thread.managed_id == 1")
	b.follow("#view td a", "0x")
	b.follow("#view a", "The stack of this thread")
	b.shows("#view .frame", ".Main")
	b.follow("nav a", "Loaders")
	b.shows("#view", "Pricing", "report-1")
	b.look("explore-domains")
	b.click("nav a", "Threads")
	b.search("request-7003")
	b.follow(".members a", "request-7003")
	b.shows("#view", "only under --debug", "CheckOut", "request", "not kept")
}

var explored = testbed.Scenario{Dir: "java/explored", NoThreadDump: true}

// testExploreHostile fails by a dialog or a request if any markup takes effect.
func testExploreHostile(browser *browser, t *testing.T) {
	const markup = `</script><img src=x onerror=alert(1)>\u202e&amp;`
	b := exploreLoaded(browser, t, testbed.JDK(t, "17").Dump(t, explored).Core.Path)
	staysText := func() {
		t.Helper()
		b.shows("#view", markup)
		if evaluate[bool](b, `document.images.length > 0 || (document.title + document.body.innerText).includes("\u202e")`) {
			t.Errorf("the text takes effect at %s", b.url())
		}
	}
	b.search("Explored.hold")
	b.press(".members a", kb.Enter)
	b.settle()
	staysText()
	b.follow("#view .locals a", "Ticket")
	staysText()
	for _, query := range []string{"Explored.FAILURE", "Explored.NOTES", "Ticket where number == 1", "find onerror"} {
		b.ask(query)
		staysText()
	}
	b.follow("nav a", "Retained")
	b.follow("#view a.tile", "NOTES")
	staysText()
	b.look("explore-hostile")
	b.execute(`location.hash = "#instances?class=" + encodeURIComponent("` + markup + `")`)
	b.awaits("#view h2", "Instances of")
	staysText()
}

// testExploreWaiting has the page's requests held up, as by a large heap.
func testExploreWaiting(browser *browser, t *testing.T) {
	b := exploreLoaded(browser, t, testbed.JDK(t, "17").Dump(t, explored).Core.Path)
	b.execute(`const send = fetch;
		window.held = true;
		window.fetch = (path, options) => !held ? send(path, options)
			: path === "status" ? Promise.resolve(Response.json({ heap: "loading", step: "Finding objects", share: 0.4 }))
			: new Promise((_, reject) => options.signal.addEventListener("abort", () => reject((window.aborted = true))))`)
	b.click("nav a", "Waste")
	b.awaits("#waiting", "Finding objects", "Cancel")
	b.look("explore-waiting")
	b.press("", kb.Escape)
	b.awaits("#view", "Cancelled")
	if !evaluate[bool](b, "(held = false, aborted)") {
		t.Error("the request goes on")
	}
	// The button moves up when the notice of loading goes.
	evaluate[bool](b, `new Promise(function check(resolve) { byId("loading").hidden ? resolve(true) : setTimeout(check, 10, resolve) })`)
	b.follow("#view button", "Try again")
	b.shows("#view", "could be saved")
}

func testExploreLog(browser *browser, t *testing.T) {
	crash := testbed.JDK(t, "17").Crash(t, testbed.Scenario{Dir: "java/demo", Flags: []string{"-Xbatch"}})
	b := exploreLoaded(browser, t, crash.Logs()[0])
	b.awaits("#no-heap, h1", "a crash log does not have the heap", "record_payment")
	b.look("explore-log")
	b.follow("#culprits a", "Variables")
	b.shows("#view", "does not have the values of variables", "Shop.charge")
}
