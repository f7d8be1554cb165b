package browsertest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// testHarness checks what the other tests rely on: that a server is reached only once it is opened, and that faults are heard.
func testHarness(browser *browser, t *testing.T) {
	serve := func() string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			page := `<!doctype html><link rel="icon" href="data:,"><input id="field"><button onclick="this.textContent = 'clicked'">click</button>`
			if r.URL.Path == "/faulty" {
				page += `<script>throw new Error("on purpose")</script>`
			}
			_, _ = fmt.Fprint(w, page)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	opened, other := serve(), serve()
	b := open(browser, t, opened)
	b.click("button", "click")
	b.awaits("button", "clicked")
	b.paste("#field", "some text")
	if typed, kept := evaluate[string](b, "field.value"), b.clipboard(); typed != "some text" || kept != typed {
		t.Errorf("pasted %q of %q", typed, kept)
	}

	seen := &events{own: opened}
	faulty := tab{t, browser.newTab(t, seen), browser}
	must(t, faulty.navigate(opened+"/faulty"))
	if evaluate[bool](faulty, "fetch("+quote(other)+`, { mode: "no-cors" }).then(() => true, () => false)`) {
		t.Error("the browser reached a server outside its namespace")
	}
	for limit := time.Now().Add(waitLimit); ; faulty.execute("") {
		seen.mutex.Lock()
		heard := strings.Join(seen.complaints, "\n")
		seen.mutex.Unlock()
		if strings.Contains(heard, "on purpose") && strings.Contains(heard, "a request for "+other) {
			break
		}
		if time.Now().After(limit) {
			t.Fatalf("heard only %q", heard)
		}
	}
}
