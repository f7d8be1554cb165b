package browsertest

import (
	"context"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	cdpnetwork "github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"corewalk/internal/testbed"
)

func startChromium(t *testing.T) *browser {
	t.Helper()
	program, network := testbed.Tool(t, "chromium", "chromium"), newNetwork(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.ModifyCmdFunc(network.confine), chromedp.DisableGPU, chromedp.StartTimeout(waitLimit),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := context.WithTimeout(context.Background(), 15*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, quit := chromedp.NewContext(ctx)
	t.Cleanup(func() { quit(); release(); stop() })
	must(t, chromedp.Do(ctx))
	return &browser{"chromium", network, func(t *testing.T, events *events) driver { return newChromiumTab(ctx, t, events) }}
}

// chromiumTab drives a tab by the DevTools protocol.
type chromiumTab struct{ ctx context.Context }

func newChromiumTab(browser context.Context, t *testing.T, events *events) chromiumTab {
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	must(t, chromedp.Listen(ctx, func(event any) {
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			events.complain(event.ExceptionDetails.Exception.Description)
		case *runtime.EventConsoleAPICalled:
			events.complain("console." + string(event.Type))
		case *log.EventEntryAdded:
			// A server's refusal of a wrong question is an answer, and Firefox does not tell of it.
			if event.Entry.Source != "network" {
				events.complain(event.Entry.Text)
			}
		case *cdppage.EventJavascriptDialogOpening:
			events.complain("a dialog")
			go closeTab()
		case *cdpnetwork.EventRequestWillBeSent:
			events.request(event.Request.URL)
		}
	}))
	return chromiumTab{ctx}
}

func (c chromiumTab) navigate(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }

func (c chromiumTab) evaluate(promise string) (json.RawMessage, error) {
	text, err := chromedp.Run(c.ctx, chromedp.Evaluate[string](promise, chromedp.EvalAwaitPromise))
	return json.RawMessage(text), err
}

func (c chromiumTab) typeKeys(keys string) error { return chromedp.Do(c.ctx, chromedp.KeyEvent(keys)) }

func (c chromiumTab) control(key string) error {
	return chromedp.Do(c.ctx, chromedp.KeyEvent(key, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

func (c chromiumTab) clickAt(x, y int) error {
	return chromedp.Do(c.ctx, chromedp.MouseClickXY(float64(x), float64(y)))
}

func (c chromiumTab) resize(width, height int) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c chromiumTab) screenshot() ([]byte, error) {
	return chromedp.Run(c.ctx, chromedp.FullScreenshot(100))
}

// prefer sets the theme of the system, which only Chromium can play.
func (c chromiumTab) prefer(theme string) error {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}}
	_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	return err
}
