// Package browsertest drives the report's page in Chromium. It is a module of its own, so that corewalk
// does not depend on a browser driver.
package browsertest

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"corewalk/internal/testbed"
)

// startBrowser starts a headless Chromium that can reach no host.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Tool(t, "chromium", "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), 10*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, quit := chromedp.NewContext(ctx)
	t.Cleanup(func() { quit(); release(); stop() })
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// tab is an open page.
type tab struct {
	*testing.T
	ctx context.Context
}

// open loads a file. The test fails if the page ever logs, throws, opens a dialog or asks for anything.
func open(browser context.Context, t *testing.T, path string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	var mu sync.Mutex
	var complaints []string
	requests, url := 0, "file://"+path
	err := chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, event.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			complaints = append(complaints, "console."+string(event.Type))
		case *log.EventEntryAdded:
			complaints = append(complaints, event.Entry.Text)
		case *cdppage.EventJavascriptDialogOpening:
			complaints = append(complaints, "a dialog")
			go closeTab()
		case *network.EventRequestWillBeSent:
			if requests++; event.Request.URL != url && event.Request.URL != "data:," {
				complaints = append(complaints, "a request for "+event.Request.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		if len(complaints) > 0 || requests == 0 { // the page's own request shows that events arrive
			t.Errorf("after %d requests, the page complains of %q", requests, complaints)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(wide, high), chromedp.Navigate(url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T any](b tab, expression string) T {
	b.Helper()
	// A frame later, the page has handled the events that are still queued.
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](
		"new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))).then(() => "+expression+")", chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

// texts returns the text of each visible element that a selector finds.
func (b tab) texts(selector string) []string {
	b.Helper()
	return evaluate[[]string](b, "[...document.querySelectorAll("+strconv.Quote(selector)+")].filter((e) => e.checkVisibility()).map((e) => e.textContent)")
}

// shows checks that the elements of a selector hold these texts, in this order.
func (b tab) shows(selector string, wanted ...string) {
	b.Helper()
	all := strings.Join(b.texts(selector), "\n")
	rest := all
	for _, want := range wanted {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			b.Fatalf("%s lacks %q in its place:\n%.2000s", selector, want, all)
		}
	}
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
		evaluate[bool](b, "(document.querySelector("+strconv.Quote(selector)+").focus(), true)")
	}
	b.do(chromedp.KeyEvent(keys))
}

func (b tab) search(query string) {
	b.Helper()
	evaluate[bool](b, `(document.activeElement.blur(), document.getElementById("search").value = "x", true)`)
	b.press("", "/")
	evaluate[bool](b, `(document.activeElement.select(), true)`)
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
	for _, width := range []int64{narrow, wide} {
		b.do(chromedp.EmulateViewport(width, high))
		if found := evaluate[[]string](b, overflowing); len(found) > 0 {
			b.Errorf("in %d pixels there is no room for %q", width, found[:min(len(found), 5)])
		}
		b.photograph(name + "-" + strconv.FormatInt(width, 10))
	}
}

// photograph saves the page in both themes, if COREWALK_SCREENSHOTS names a folder.
func (b tab) photograph(name string) {
	b.Helper()
	folder := os.Getenv("COREWALK_SCREENSHOTS")
	if folder == "" {
		return
	}
	evaluate[bool](b, "(scrollTo(0, 0), true)")
	for _, theme := range []string{"light", "dark"} {
		b.prefer(theme)
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name+"-"+theme+".png"), picture, 0o644)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

func (b tab) prefer(theme string) {
	b.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.Fatal(err)
	}
}
