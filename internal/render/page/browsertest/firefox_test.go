package browsertest

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"corewalk/internal/testbed"
)

//go:embed testdata/firefox.prefs
var firefoxPreferences []byte

// object is a JSON object.
type object = map[string]any

// firefox speaks WebDriver BiDi, one command at a time. Events are read on the way to an answer.
type firefox struct {
	mutex  sync.Mutex
	conn   *websocket.Conn
	lastID int
	tabs   map[string]*events
}

func startFirefox(t *testing.T) *browser {
	t.Helper()
	program, network, profile := testbed.Tool(t, "firefox-esr", "firefox-esr"), newNetwork(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), firefoxPreferences, 0o600))
	address := netip.MustParseAddrPort("127.0.0.1:9222") // free, since the namespace is new
	cmd := exec.CommandContext(t.Context(), program, "--headless", "--no-remote", "--profile", profile, fmt.Sprint("--remote-debugging-port=", address.Port()))
	var output strings.Builder
	cmd.Env, cmd.Stderr = []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + profile, "MOZ_CRASHREPORTER_DISABLE=1"}, &output
	network.confine(cmd)
	cmd.SysProcAttr.Setpgid, cmd.Cancel = true, func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	must(t, cmd.Start())
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	t.Cleanup(func() { <-ended })

	client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return network.dial(address) }}}
	f := &firefox{tabs: map[string]*events{}}
	for limit := time.After(waitLimit); ; {
		var err error
		if f.conn, _, err = websocket.Dial(t.Context(), "ws://"+address.String()+"/session", &websocket.DialOptions{HTTPClient: client}); err == nil { //nolint:bodyclose // Dial does
			break
		}
		select {
		case <-ended:
			t.Fatalf("Firefox has ended:\n%s", &output)
		case <-limit:
			t.Fatal(err)
		case <-time.After(50 * time.Millisecond):
		}
	}
	f.conn.SetReadLimit(-1)
	t.Cleanup(func() { _ = f.conn.CloseNow() })
	must(t, f.call("session.new", object{"capabilities": object{}}, nil))
	must(t, f.call("session.subscribe", object{"events": []string{"log.entryAdded", "browsingContext.userPromptOpened", "network.beforeRequestSent"}}, nil))
	return &browser{"firefox", network, f.newTab}
}

func (f *firefox) call(method string, params object, result any) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	f.lastID++
	err := wsjson.Write(ctx, f.conn, object{"id": f.lastID, "method": method, "params": params})
	for err == nil {
		var message struct {
			Type, Method, Error, Message string
			Result                       json.RawMessage
			Params                       firefoxEvent
		}
		switch err = wsjson.Read(ctx, f.conn, &message); {
		case err != nil:
		case message.Type == "event":
			f.record(message.Method, message.Params)
		case message.Type == "error":
			err = errors.New(message.Error + ": " + message.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result)
		}
	}
	return fmt.Errorf("%s: %w", method, err)
}

type firefoxEvent struct {
	Context, Text string
	Source        struct{ Context string }
	Request       struct{ URL string }
}

func (f *firefox) record(method string, event firefoxEvent) {
	switch events := f.tabs[event.Context+event.Source.Context]; {
	case events == nil:
	case method == "network.beforeRequestSent":
		events.request(event.Request.URL)
	default:
		events.complain(method + " " + event.Text)
	}
}

type firefoxTab struct {
	*firefox
	id string
}

func (f *firefox) newTab(t *testing.T, events *events) driver {
	var created struct{ Context string }
	must(t, f.call("browsingContext.create", object{"type": "tab"}, &created))
	f.tabs[created.Context] = events
	tab := firefoxTab{f, created.Context}
	t.Cleanup(func() { must(t, tab.do("browsingContext.close", object{})) })
	return tab
}

func (f firefoxTab) do(method string, params object) error {
	params["context"] = f.id
	return f.call(method, params, nil)
}

func (f firefoxTab) navigate(url string) error {
	return f.do("browsingContext.navigate", object{"url": url, "wait": "complete"})
}

func (f firefoxTab) evaluate(promise string) (json.RawMessage, error) {
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	err := f.call("script.evaluate", object{"expression": promise, "target": object{"context": f.id}, "awaitPromise": true}, &answer)
	if answer.ExceptionDetails != nil {
		err = errors.New(answer.ExceptionDetails.Text)
	}
	return json.RawMessage(answer.Result.Value), err
}

// webDriverKeys turns the keys of package kb into WebDriver's.
var webDriverKeys = strings.NewReplacer(kb.Backspace, "\ue003", kb.Tab, "\ue004", kb.Enter, "\ue006", kb.Escape, "\ue00c",
	kb.End, "\ue010", kb.Home, "\ue011", kb.ArrowLeft, "\ue012", kb.ArrowUp, "\ue013", kb.ArrowRight, "\ue014", kb.ArrowDown, "\ue015")

func (f firefoxTab) perform(device string, actions ...object) error {
	return f.do("input.performActions", object{"actions": []object{{"type": device, "id": device, "actions": actions}}})
}

func keyDown(key string) object { return object{"type": "keyDown", "value": key} }
func keyUp(key string) object   { return object{"type": "keyUp", "value": key} }

func (f firefoxTab) typeKeys(keys string) error {
	actions := []object{}
	for _, key := range webDriverKeys.Replace(keys) {
		actions = append(actions, keyDown(string(key)), keyUp(string(key)))
	}
	return f.perform("key", actions...)
}

func (f firefoxTab) control(key string) error {
	const control = "\ue009"
	return f.perform("key", keyDown(control), keyDown(key), keyUp(key), keyUp(control))
}

func (f firefoxTab) clickAt(x, y int) error {
	return f.perform("pointer", object{"type": "pointerMove", "x": x, "y": y}, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
}

func (f firefoxTab) resize(width, height int) error {
	return f.do("browsingContext.setViewport", object{"viewport": object{"width": width, "height": height}})
}

func (f firefoxTab) screenshot() ([]byte, error) {
	var picture struct{ Data []byte }
	err := f.call("browsingContext.captureScreenshot", object{"context": f.id, "origin": "document"}, &picture)
	return picture.Data, err
}
