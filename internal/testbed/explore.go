package testbed

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// An Explorer is a running `corewalk explore`.
type Explorer struct {
	// URL is what it printed, and ends with a slash.
	URL string

	cmd    *exec.Cmd
	stdout *bufio.Reader
	stderr strings.Builder
}

// Explore serves a target until the test ends.
func Explore(t testing.TB, args ...string) *Explorer {
	t.Helper()
	x := &Explorer{cmd: exec.CommandContext(t.Context(), Corewalk(t), append([]string{"explore"}, args...)...)}
	x.cmd.Env, x.cmd.Stderr = CorewalkEnv(), &x.stderr
	stdout, err := x.cmd.StdoutPipe()
	if err == nil {
		err = x.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = x.cmd.Wait() // the test's context has killed it
		if said := x.stderr.String(); strings.Contains(said, "DATA RACE") {
			t.Error(said)
		} else if t.Failed() {
			t.Log(said)
		}
	})
	x.stdout = bufio.NewReader(stdout)
	if x.URL, err = x.stdout.ReadString('\n'); err != nil {
		t.Fatalf("corewalk explore %q printed no address: %v", args, err)
	}
	x.URL = strings.TrimSpace(x.URL)
	return x
}

// Get returns the answer to a path below the URL, which must succeed.
func (x *Explorer) Get(t testing.TB, path string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, x.URL+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := (&http.Client{Timeout: waitLimit}).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v\n%s", path, response.Status, err, body)
	}
	return body
}

// AwaitHeap returns once the heap is "loaded" or "lacking", and says which.
func (x *Explorer) AwaitHeap(t testing.TB) string {
	t.Helper()
	for limit := time.Now().Add(waitLimit); time.Now().Before(limit); time.Sleep(20 * time.Millisecond) {
		var status struct{ Heap string }
		if err := json.Unmarshal(x.Get(t, "status"), &status); err != nil {
			t.Fatal(err)
		}
		if status.Heap == "loaded" || status.Heap == "lacking" {
			return status.Heap
		}
	}
	t.Fatal("the heap is still loading")
	return ""
}

// Interrupt presses Ctrl-C, and returns what was printed besides the address.
func (x *Explorer) Interrupt(t testing.TB) Result {
	t.Helper()
	if err := x.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(x.stdout)
	_ = x.cmd.Wait() // the result has the exit code
	return Result{string(rest), x.stderr.String(), x.cmd.ProcessState.ExitCode()}
}

// A View is what the explorer's page would show.
type View struct {
	// Text has a line for each row or paragraph.
	Text string
	// links has the path for Ask behind each text that is a link.
	links [][2]string
}

// Ask returns a view, such as "ask?query=Shop.CACHE".
func (x *Explorer) Ask(t testing.TB, path string) View {
	t.Helper()
	var answer map[string]any
	if err := json.Unmarshal(x.Get(t, "view/"+path), &answer); err != nil {
		t.Fatal(err)
	}
	var view View
	view.add(answer)
	return view
}

// Query is Ask for what is typed in the query box.
func (x *Explorer) Query(t testing.TB, query string) View {
	t.Helper()
	return x.Ask(t, "ask?query="+url.QueryEscape(query))
}

func (v *View) add(part any) {
	switch part := part.(type) {
	case string:
		v.Text += part
	case []any:
		for _, each := range part {
			v.add(each)
		}
		v.Text += " "
	case map[string]any:
		for _, key := range strings.Fields("title heading text quote facts trail table rows cells frames row name locals pager blocks") {
			v.add(part[key])
		}
		text, isSpan := part["text"].(string)
		if !isSpan {
			v.Text = strings.TrimRight(v.Text, " ") + "\n"
		}
		if link, ok := part["link"].(map[string]any); ok {
			args := url.Values{}
			for key, value := range link["args"].(map[string]any) {
				args.Set(key, fmt.Sprint(value))
			}
			v.links = append(v.links, [2]string{text, fmt.Sprint(link["name"], "?", args.Encode())})
		}
	}
}

// Link returns the path for Ask of the first link that has a text.
func (v View) Link(t testing.TB, text string) string {
	t.Helper()
	for _, link := range v.links {
		if strings.Contains(link[0], text) {
			return link[1]
		}
	}
	t.Fatalf("no link has %q:\n%.3000s", text, v.Text)
	return ""
}

// Shows checks that the view has these texts, in this order.
func (v View) Shows(t testing.TB, wanted ...string) View {
	t.Helper()
	rest := v.Text
	for _, want := range wanted {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("the view lacks %q in its place:\n%.3000s", want, v.Text)
		}
	}
	return v
}
