//go:build linux

package explore_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

var explored = testbed.Scenario{Dir: "java/explored", NoThreadDump: true}

// threadView returns the view of the first thread that runs a function.
func threadView(t *testing.T, x *testbed.Explorer, target, function string) testbed.View {
	t.Helper()
	number := slices.IndexFunc(testbed.JSON[report.Triage](t, "triage", target).Threads, func(thread report.Thread) bool {
		return slices.ContainsFunc(thread.Frames, func(frame report.Frame) bool { return frame.Function == function })
	})
	return x.Ask(t, fmt.Sprint("thread?number=", number)).Shows(t, function)
}

func TestViewsOfCoreAndDump(t *testing.T) {
	dump := testbed.JDK(t, "17").Dump(t, explored)
	for kind, path := range map[string]string{"core": dump.Core.Path, "dump": dump.Path} {
		t.Run(kind, func(t *testing.T) {
			x := testbed.Explore(t, path)
			ticket := threadView(t, x, path, "hold").Link(t, "Explored$Ticket")
			x.AwaitHeap(t)
			x.Ask(t, ticket).Shows(t, "own size 24 B", "dominator java.lang.Thread", "number -1", `\u202e`, "path from a root", "incoming references", "parkBlocker")
			testFarPages(t, x)
			testSizes(t, x, path)
			testInstances(t, x)
			testOddArguments(t, x)
			testAllAtOnce(t, x)
			x.Query(t, "Explored.FAILURE").Shows(t, "IllegalStateException", "at Explored.<clinit>", "Caused by java.lang.Error", "the cause")
			x.Query(t, "Explored.LENGTH / 3").Shows(t, "10000")
			x.Query(t, "Explored.QUEU").Shows(t, "column 10", "QUEUE")
			if page := string(x.Get(t, "")); strings.Contains(page, "once its heap is loaded") {
				t.Error("the verdict is still provisional")
			}
		})
	}
}

func testFarPages(t *testing.T, x *testbed.Explorer) {
	statics := x.Query(t, "Explored").Shows(t, "Class Explored", "LENGTH 30000")
	x.Ask(t, statics.Link(t, "int[30000]")+"&from=29950").Shows(t, "30,000 elements", "50 from position 29,950", "[29950] 897002500", "[29999] 899940001")
	x.Ask(t, statics.Link(t, "ConcurrentHashMap")+"&from=25000").Shows(t, "30,000 keys", "25000 (Integer) 50000", "25099 (Integer) 50198")
	far := x.Ask(t, statics.Link(t, "LinkedList")+"&from=20000").Shows(t, "[20000] Explored$Ticket")
	x.Ask(t, far.Link(t, "Explored$Ticket")).Shows(t, "number 20000", "static Explored.QUEUE", "prev (", "1 incoming reference", "item java.util.LinkedList$Node")
}

func testSizes(t *testing.T, x *testbed.Explorer, path string) {
	top := testbed.JSON[report.HeapTop](t, "heap", "top", path).Nodes[0]
	notes := x.Ask(t, "tree").Shows(t, "static Explored.NOTES", top.Address.String(), "3.8 MB").Link(t, "static Explored.NOTES")
	x.Ask(t, notes).Shows(t, "retains 3.8 MB", `["</script>`, "long[]")
	own := x.Ask(t, "histogram?by=package").Link(t, "(no package)")
	if classes := x.Ask(t, own).Shows(t, "Explored$Ticket 30,001 703 KB"); strings.Contains(classes.Text, "java.") {
		t.Errorf("the classes of no package are:\n%s", classes.Text)
	}
	x.Ask(t, x.Ask(t, "histogram?by=loader").Link(t, "AppClassLoader")).Shows(t, "Explored$Ticket")
}

// testInstances compares the index of each class's largest objects with a walk of the heap.
func testInstances(t *testing.T, x *testbed.Explorer) {
	rows := regexp.MustCompile(`(?m)^0x.*$`)
	for _, class := range []string{"java.lang.String", "byte[]", "Explored$Ticket", "java.util.LinkedList$Node"} {
		path := "instances?class=" + url.QueryEscape(class)
		indexed, walked := rows.FindAllString(x.Ask(t, path).Text, -1), rows.FindAllString(x.Ask(t, path+"&where=true").Text, -1)
		if len(indexed) != 100 || !slices.Equal(indexed, walked) {
			t.Errorf("%s: the index has\n%.200q\nand the walk\n%.200q", class, indexed, walked)
		}
	}
	x.Query(t, "Ticket where number > 29997 show number * 2 sort number").Shows(t, "2 of 30,001 objects", "29999 59998", "29998 59996")
}

// testOddArguments is about links that were typed or cut by hand. Ask fails unless each has an answer.
func testOddArguments(t *testing.T, x *testbed.Explorer) {
	queue := strings.TrimPrefix(x.Query(t, "Explored").Link(t, "LinkedList"), "object?")
	for _, name := range []string{"thread", "object", "tree", "histogram", "instances", "ask"} {
		for _, value := range []string{"", "-1", "0x8", "99999999999999999999", "%00%ff"} {
			x.Ask(t, strings.ReplaceAll(name+"?number=V&at=V&by=V&class=V&query=V&order=V", "V", value))
			x.Ask(t, strings.ReplaceAll(name+"?class=byte[]&from=V&refs=V&by=package&in=V&", "V", value)+queue)
		}
	}
	x.Ask(t, "object?at=0x8").Shows(t, "No answer", "no object at 0x8")
}

// testAllAtOnce is for the race detector, and checks that a scan and clicks do not disturb each other's answers.
func testAllAtOnce(t *testing.T, x *testbed.Explorer) {
	queue, alone := x.Query(t, "Explored").Link(t, "LinkedList"), map[string]string{}
	for _, path := range []string{"waste", "loaders", "find?text=onerror", "instances?class=Ticket&where=number<5", "tree", "histogram", "thread?number=0", queue} {
		alone[path] = string(x.Get(t, "view/"+path))
	}
	var all sync.WaitGroup
	for path, want := range alone {
		all.Go(func() {
			t.Run(path, func(t *testing.T) {
				if got := string(x.Get(t, "view/"+path)); got != want || strings.Contains(got, "No answer") {
					t.Errorf("alone:\n%.2000s\nbeside others:\n%.2000s", want, got)
				}
			})
		})
	}
	all.Wait()
}

func TestRunningProcess(t *testing.T) {
	jvm, port := testbed.JDK(t, "17").Start(t, explored), strconv.Itoa(testbed.ReservePort(t))
	x := testbed.Explore(t, strconv.Itoa(jvm.Pid), "--port", port)
	if taken := testbed.Run(t, "explore", strconv.Itoa(jvm.Pid), "--port", port); taken.ExitCode != 1 || strings.Contains(taken.Stderr, "paused") {
		t.Errorf("on a port that is taken: %+v", taken)
	}
	jvm.Kill()
	x.Query(t, "Explored.QUEUE[7].number").Shows(t, "7")

	address, err := url.Parse(x.URL)
	if err != nil || address.Host != net.JoinHostPort("127.0.0.1", port) {
		t.Fatalf("the address is %s", x.URL)
	}
	for host, path := range map[string]string{address.Host: "/", "rebound.example": address.Path} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address.Host+path, nil)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != http.StatusForbidden {
			t.Errorf("%s at %s: %s", path, host, response.Status)
		}
	}
	ended := x.Interrupt(t)
	if ended.ExitCode != 0 || ended.Stdout != "" || !strings.Contains(ended.Stderr, "paused for") || strings.Contains(ended.Stderr, strings.Trim(address.Path, "/")) {
		t.Errorf("after Ctrl-C: %+v", ended)
	}
}

func TestTargetsWithNoHeap(t *testing.T) {
	crash := testbed.JDK(t, "17").Crash(t, testbed.Scenario{Dir: "java/demo", Flags: []string{"-Xbatch"}})
	for path, lack := range map[string]string{
		testbed.Pack(t, crash.Path): "a pack holds no heap",
		crash.Logs()[0]:             "a crash log does not have the heap",
	} {
		x := testbed.Explore(t, path)
		var status struct{ Problem string }
		if state := x.AwaitHeap(t); state != "lacking" || json.Unmarshal(x.Get(t, "status"), &status) != nil || !strings.Contains(status.Problem, lack) {
			t.Errorf("the heap is %s: %s", state, status.Problem)
		}
		threadView(t, x, path, "record_payment").Shows(t, "values of variables")
		x.Ask(t, "tree").Shows(t, lack)
		x.Query(t, "Shop.ORDERS").Shows(t, lack)
	}
	native := testbed.Native(t).Crash(t, testbed.Scenario{Dir: "c/awkward", CFlags: []string{"-pthread"}, Args: []string{"overflow"}}).Path
	x := testbed.Explore(t, native)
	x.Ask(t, "thread?number=0").Shows(t, "tid")
	x.Ask(t, "histogram").Shows(t, "No answer", "runtime")
}
