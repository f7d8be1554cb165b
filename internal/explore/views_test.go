//go:build linux

package explore

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/inspect"
	"corewalk/internal/render/page/view"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/testbed"
)

// TestWhatWaitsForWhat takes the steps of loading by itself, so that no order is left to chance.
func TestWhatWaitsForWhat(t *testing.T) {
	dump := testbed.JDK(t, "17").Dump(t, testbed.Scenario{Dir: "java/explored", NoThreadDump: true})
	target, err := inspect.Explore(t.Context(), source.Spec{Path: dump.Path})
	if err != nil {
		t.Fatal(err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	shows := func(ctx context.Context, link view.Link, want string) string {
		t.Helper()
		text, err := json.Marshal(views{target}.answer(ctx, link))
		if err != nil || !strings.Contains(string(text), want) {
			t.Fatalf("%v lacks %q: %.2000s, %v", link, want, text, err)
		}
		return string(text)
	}

	page, provisional := target.Page()
	if !provisional || len(page.Triage.Findings) > 0 {
		t.Errorf("before its heap, a dump has the verdict %+v", page.Triage.Verdict)
	}
	holder := slices.IndexFunc(page.Triage.Threads, func(thread report.Thread) bool { return strings.Contains(thread.Name, "onerror") })
	frames := shows(t.Context(), view.To(view.NameThread).With(view.KeyThread, strconv.Itoa(holder)), `"early":true`)
	ticket := view.To(view.NameObject).With(view.KeyAddress, regexp.MustCompile(`Ticket@(0x\w+)`).FindStringSubmatch(frames)[1])
	shows(t.Context(), ticket, `"text":"-1"`)
	shows(cancelled, view.To(view.NameTree), "context canceled")

	target.Load(t.Context())
	page, provisional = target.Page()
	if want := testbed.JSON[report.Triage](t, "triage", dump.Path).Verdict.Summary; provisional || page.Triage.Verdict.Summary != want {
		t.Errorf("the verdict is %q, and that of triage %q", page.Triage.Verdict.Summary, want)
	}
	// A scan that never ends holds up no click, and another that waits for it can be given up.
	_ = target.Slowly(t.Context(), func(*inspect.Explorer) error {
		shows(t.Context(), ticket, "Shortest path")
		shows(t.Context(), view.To(view.NameInstances).With(view.KeyClass, "Explored$Ticket"), "30,001 objects")
		shows(cancelled, view.To(view.NameWaste), "context canceled")
		return nil
	})
}
