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

	"corewalk/internal/inspect"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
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
			testFlags(t, x, path)
			testPrintedNames(t, x)
			testHolders(t, x, ticket)
			testSuspects(t, x, path)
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
	x.Ask(t, statics.Link(t, "int[30000]")+"&from=29950").Shows(t, "30,000 elements", "Positions 29,950 to 29,999", "[29950] 897002500", "[29999] 899940001")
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

// testFlags wants the objects that the terminal lists for the same flags.
func testFlags(t *testing.T, x *testbed.Explorer, path string) {
	flags := []string{"Explored$T*", "--where", "number<10||number>29990", "--where", "number%2==0", "--show", "number", "--show", "-number", "--sort", "number", "--reverse", "--top", "3"}
	want := testbed.JSON[report.HeapObjects](t, append([]string{"heap", "objects", path}, flags...)...).Objects
	shown := x.Query(t, strings.Join(flags, " ")).Shows(t, "9 of 30,001", "the first 3", "2 -2", "4 -4")
	if got := regexp.MustCompile(`(?m)^0x\w+`).FindAllString(shown.Text, -1); !slices.Equal(got, report.Each(want, func(o report.ListedObject) string { return o.Address.String() })) {
		t.Errorf("the terminal lists %v, and the page:\n%s", want, shown.Text)
	}
	const heading = `{"text":"number","link":{"name":"instances","args":{"class":"Ticket","order":"number","reverse":"1","top":"1"}}}`
	if sorted := string(x.Get(t, "view/instances?class=Ticket&order=number&top=1")); !strings.Contains(sorted, heading) {
		t.Errorf("no heading turns the order round: %s", sorted)
	}
	x.Query(t, "Ticket sort number desc").Shows(t, "--reverse --top")
}

func testPrintedNames(t *testing.T, x *testbed.Explorer) {
	heading, _, _ := strings.Cut(x.Query(t, "static Explored.SQUARES").Shows(t, "path from a root", "30,000 elements").Text, "\n")
	x.Query(t, regexp.MustCompile(`^\S+ 0x[0-9a-f]+`).FindString(heading)).Shows(t, "30,000 elements")
	for name, class := range map[string]string{"byte[]": "byte[]", "[B": "byte[]", "java.lang.Object[]": "java.lang.Object[]", "Explored$T*": "Explored$Ticket"} {
		x.Query(t, name).Shows(t, "Instances of "+class)
	}
	x.Ask(t, "histogram?text=explored*ket").Shows(t, "Explored$Ticket")
	x.Query(t, "order-7001").Shows(t, "Find it as text")
	for _, query := range []string{"1/0", "0x1"} {
		if shown := x.Query(t, query).Text; strings.Contains(shown, "Find it") {
			t.Errorf("%s gets an offer:\n%s", query, shown)
		}
	}
}

func testHolders(t *testing.T, x *testbed.Explorer, ticket string) {
	x.Query(t, "Explored.NOTES").Shows(t, "1 incoming reference", "static Explored.NOTES class Explored")
	held := x.Ask(t, ticket)
	_, referrers, _ := strings.Cut(held.Text, "incoming references")
	if rows := strings.Split(strings.TrimSpace(referrers), "\n"); len(slices.Compact(slices.Sorted(slices.Values(rows)))) != len(rows) {
		t.Errorf("a row is repeated:\n%s", referrers)
	}
	x.Ask(t, x.Ask(t, held.Link(t, "java.lang.Thread")).Link(t, "The stack of this thread")).Shows(t, "Explored.hold")
}

func testSuspects(t *testing.T, x *testbed.Explorer, path string) {
	suspect := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", path).Suspects[0]
	if page := string(x.Get(t, "")); !strings.Contains(page, `href="#object?at=`+suspect.Address.String()) || !strings.Contains(page, `<section id="heap">`) {
		t.Errorf("the page does not lead to the suspect %+v", suspect)
	}
	queue := x.Ask(t, x.Ask(t, "tree").Link(t, "static Explored.QUEUE"))
	others := x.Ask(t, queue.Link(t, "29,900 others")).Shows(t, "Explored$Ticket 29,900 701 KB")
	x.Ask(t, others.Link(t, "one by one")).Shows(t, "Positions 100 to 199")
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
	ticket := threadView(t, x, strconv.Itoa(jvm.Pid), "hold").Link(t, "Explored$Ticket")
	jvm.Kill()
	x.AwaitHeap(t)
	x.Ask(t, ticket).Shows(t, "number -1")
	if page := string(x.Get(t, "")); !strings.Contains(page, "<h1>the process is alive") {
		t.Errorf("the verdict is %s", regexp.MustCompile(`<h1>.*`).FindString(page))
	}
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

func TestSpinningProcess(t *testing.T) {
	process := testbed.Native(t).Start(t, testbed.Scenario{Dir: "c/verdict", Args: []string{"spin"}})
	want := testbed.JSON[report.Triage](t, "triage", strconv.Itoa(process.Pid))
	target, err := inspect.Browse(t.Context(), source.Spec{PID: process.Pid})
	if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	if got := target.Triage; got.Verdict.Kind != want.Verdict.Kind || len(got.Findings) == 0 || got.Findings[0].Kind != model.FindingSpinning ||
		got.Pauses < 2 || strings.Contains(got.Verdict.Summary, "core") {
		t.Errorf("after %d pauses the verdict is %+v, and that of triage %+v", got.Pauses, got.Verdict, want.Verdict)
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
		if shown := x.Query(t, "Shop.ORDERS").Shows(t, lack).Text; strings.Contains(shown, "Find it") {
			t.Errorf("what needs a heap is offered:\n%s", shown)
		}
	}
	native := testbed.Native(t).Crash(t, testbed.Scenario{Dir: "c/awkward", CFlags: []string{"-pthread"}, Args: []string{"overflow"}}).Path
	x := testbed.Explore(t, native)
	x.Ask(t, "thread?number=0").Shows(t, "tid")
	x.Ask(t, "histogram").Shows(t, "No answer", "runtime")
}
