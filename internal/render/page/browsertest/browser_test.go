// Package browsertest drives corewalk's pages in Chromium and Firefox. It is a module of its own, so that corewalk
// does not depend on a browser driver.
package browsertest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// waitLimit bounds each wait for a browser, on however busy a machine.
const waitLimit = 3 * time.Minute

// browser is a headless browser that can reach only the servers whose pages are opened in it.
type browser struct {
	name    string
	network *network
	newTab  func(*testing.T, *events) driver
}

// driver is what each browser does in its own way. Keys are those of package kb.
type driver interface {
	navigate(url string) error
	// evaluate awaits a promise of a JSON text.
	evaluate(promise string) (json.RawMessage, error)
	typeKeys(keys string) error
	control(key string) error
	clickAt(x, y int) error
	resize(width, height int) error
	screenshot() ([]byte, error)
}

type suite map[string]func(*browser, *testing.T)

// run runs the tests of suites in the browser, one after another.
func (b *browser) run(t *testing.T, suites ...suite) {
	for _, tests := range suites {
		for _, name := range slices.Sorted(maps.Keys(tests)) {
			t.Run(name, func(t *testing.T) { tests[name](b, t) })
		}
	}
}

// events collects what a page must not do.
type events struct {
	// own is how the URL of each request must start.
	own        string
	mutex      sync.Mutex
	complaints []string
}

func (e *events) complain(text string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.complaints = append(e.complaints, text)
}

func (e *events) request(url string) {
	if !strings.HasPrefix(url, e.own) && !strings.HasPrefix(url, "data:") {
		e.complain("a request for " + url)
	}
}

// tab is an open page.
type tab struct {
	*testing.T
	driver
	browser *browser
}

// open loads a URL or a path, which may end in a fragment. A server must listen on 127.0.0.1. The test fails if the page
// ever logs, throws, opens a dialog or asks for anything but its file or its server.
func open(browser *browser, t *testing.T, address string) tab {
	t.Helper()
	if filepath.IsAbs(address) {
		address = "file://" + address
	}
	parsed, err := url.Parse(address)
	must(t, err)
	seen := &events{own: "file://" + parsed.EscapedPath()}
	if parsed.Scheme == "http" {
		seen.own = "http://" + parsed.Host + "/"
		browser.network.forward(t, netip.MustParseAddrPort(parsed.Host))
	}
	t.Cleanup(func() {
		seen.mutex.Lock()
		defer seen.mutex.Unlock()
		if len(seen.complaints) > 0 {
			t.Errorf("the page complains of %.500q", seen.complaints)
		}
	})
	b := tab{t, browser.newTab(t, seen), browser}
	must(t, b.resize(wide, high))
	must(t, b.navigate(address))
	return b
}

// quote returns a text as a literal of JavaScript.
func quote(text string) string {
	literal, _ := json.Marshal(text) // any string can be
	return string(literal)
}

// evaluate returns the value of an expression, which may be a promise.
func evaluate[T any](b tab, expression string) (value T) {
	b.Helper()
	// A frame later, the page has handled the events that are still queued.
	text, err := b.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))).then(() => " + expression + ").then((value) => JSON.stringify(value ?? null))")
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

// execute runs statements in the page.
func (b tab) execute(statements string) {
	b.Helper()
	evaluate[any](b, "{"+statements+"}")
}

// texts returns the text of each visible element that a selector finds.
func (b tab) texts(selector string) []string {
	b.Helper()
	return evaluate[[]string](b, "[...document.querySelectorAll("+quote(selector)+")].filter((e) => e.checkVisibility()).map((e) => e.textContent)")
}

// shows checks that the elements of a selector hold these texts, in this order.
func (b tab) shows(selector string, wanted ...string) {
	b.Helper()
	if err := b.lacks(selector, wanted); err != nil {
		b.Fatal(err)
	}
}

// awaits is shows for what a server has yet to send.
func (b tab) awaits(selector string, wanted ...string) {
	b.Helper()
	for limit := time.Now().Add(waitLimit); b.lacks(selector, wanted) != nil && time.Now().Before(limit); {
		time.Sleep(20 * time.Millisecond)
	}
	b.shows(selector, wanted...)
}

func (b tab) lacks(selector string, wanted []string) error {
	b.Helper()
	all := strings.Join(b.texts(selector), "\n")
	rest := all
	for _, want := range wanted {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			return fmt.Errorf("%s lacks %q in its place:\n%.2000s", selector, want, all)
		}
	}
	return nil
}

// saysAllOf checks that the verdict has each word that triage prints, from its headline to its closing hint.
func (b tab) saysAllOf(triage string) {
	b.Helper()
	shown := strings.ToLower(evaluate[string](b, "verdict.innerText"))
	paragraphs := strings.Split(triage, "\n\n")
	for _, word := range strings.Fields(strings.ToLower(strings.Join(paragraphs[1:len(paragraphs)-1], " "))) {
		if !strings.Contains(shown, strings.Trim(word, ":!")) {
			b.Fatalf("the verdict lacks %q of:\n%s\nIt has:\n%s", word, triage, shown)
		}
	}
}

func (b tab) counts(selector string, want int) {
	b.Helper()
	if got := b.texts(selector); len(got) != want {
		b.Fatalf("%d of %s, want %d: %.200q", len(got), selector, want, got)
	}
}

// press focuses the one element of a selector, if it is not empty, and types.
func (b tab) press(selector, keys string) {
	b.Helper()
	if selector != "" {
		b.execute("document.querySelector(" + quote(selector) + ").focus()")
	}
	must(b.T, b.typeKeys(keys))
}

// click clicks the first visible element of a selector that holds a text. Nothing may cover it.
func (b tab) click(selector, text string) {
	b.Helper()
	at := evaluate[[]int](b, `{
		const target = [...document.querySelectorAll(`+quote(selector)+`)].find((e) => e.checkVisibility() && e.textContent.includes(`+quote(text)+`));
		target?.scrollIntoView({ block: "nearest", inline: "nearest" });
		const box = target?.getClientRects()[0];
		const at = box && [box.left + box.width / 2, box.top + box.height / 2].map(Math.floor);
		return at && target.contains(document.elementFromPoint(...at)) ? at : null;
	}`)
	if at == nil {
		b.Fatalf("no %s with %q can be clicked, of %.200q", selector, text, b.texts(selector))
	}
	must(b.T, b.clickAt(at[0], at[1]))
}

// paste replaces what a field holds, by way of the clipboard.
func (b tab) paste(selector, text string) {
	b.Helper()
	b.execute(`const field = document.querySelector(` + quote(selector) + `);
		field.value = "x", field.focus(), field.select();
		field.addEventListener("copy", (event) => (event.clipboardData.setData("text/plain", ` + quote(text) + `), event.preventDefault()), { once: true })`)
	must(b.T, b.control("c"))
	must(b.T, b.control("v"))
}

// clipboard returns the text that is on the clipboard.
func (b tab) clipboard() string {
	b.Helper()
	b.execute(`document.body.appendChild(Object.assign(document.createElement("textarea"), { id: "pasted" })).focus({ preventScroll: true })`)
	must(b.T, b.control("v"))
	return evaluate[string](b, `{ const field = document.getElementById("pasted"); field.remove(); return field.value }`)
}

// travel goes Back or Forward by some steps, which must stay within the page.
func (b tab) travel(steps int) {
	b.Helper()
	if !evaluate[bool](b, fmt.Sprintf(`new Promise((resolve) => {
		addEventListener("popstate", () => resolve(true)), setTimeout(resolve, %d, false), history.go(%d) })`, (waitLimit/2).Milliseconds(), steps)) {
		b.Fatalf("the history has no entry %d steps from here", steps)
	}
}

func (b tab) url() string {
	b.Helper()
	return evaluate[string](b, "location.href")
}

func (b tab) search(query string) {
	b.Helper()
	b.execute(`document.activeElement.blur(), document.getElementById("search").value = "x"`)
	b.press("", "/")
	b.execute("document.activeElement.select()")
	b.press("", "\b"+query)
}

// The sizes of a desktop's window and of a phone.
const wide, narrow, high = 1280, 400, 860

// look checks that the page fits each width, and photographs it there.
func (b tab) look(name string) {
	b.Helper()
	// Only what a scroller or a tile clips may reach past the window's edge.
	const overflowing = `[...document.querySelectorAll("body *:not(.scroller *, .tile *, svg *)")]
		.filter((e) => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1).map((e) => e.outerHTML.slice(0, 80))`
	for _, width := range []int{narrow, wide} {
		must(b.T, b.resize(width, high))
		if found := evaluate[[]string](b, overflowing); len(found) > 0 {
			b.Errorf("in %d pixels there is no room for %q", width, found[:min(len(found), 5)])
		}
		b.photograph(name + "-" + b.browser.name + "-" + strconv.Itoa(width))
	}
}

// photograph saves the page in both themes, if COREWALK_SCREENSHOTS names a folder.
func (b tab) photograph(name string) {
	b.Helper()
	folder := os.Getenv("COREWALK_SCREENSHOTS")
	if folder == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		b.execute("scrollTo(0, 0), document.documentElement.className = " + quote(theme))
		picture, err := b.screenshot()
		must(b.T, err)
		must(b.T, os.WriteFile(filepath.Join(folder, name+"-"+theme+".png"), picture, 0o644))
	}
	b.execute(`document.documentElement.className = ""`)
}
