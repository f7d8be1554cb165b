package adapter_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-dap"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// The scenarios called kinds hold each case in a frame of its own, and print what their library says of it.
// Every way to look at an object must then agree with that.

// heldCase is one line that such a program printed. One of the kind "line" is cut as a local, and one of the
// kind "shown" lists what the text of the what command has, or after a "!" lacks.
type heldCase struct {
	name, kind, want string
	// frame numbers the call that holds it, and local is its variable there.
	frame int
	local report.Variable
}

var addresses = regexp.MustCompile(`[@ ]0x[0-9a-f]+( \(size \d+\).*)?$|[@ ]0x[0-9a-f]+`)

// bare drops the addresses from a line.
func bare(line string) string {
	return regexp.MustCompile(`[@ ]0x[0-9a-f]+`).ReplaceAllString(line, "")
}

// item spells an element as the programs do: a box as its number, and another object as its class.
func item(line string) string {
	return regexp.MustCompile(`^\(\w+\) `).ReplaceAllString(addresses.ReplaceAllString(line, ""), "")
}

// heldLocals returns the frame and the variable of each case.
func heldLocals(t *testing.T, target string) map[string]heldCase {
	t.Helper()
	held := map[string]heldCase{}
	for _, thread := range testbed.JSON[report.Stacks](t, "stacks", "--locals", target).Threads {
		for i, frame := range thread.Frames {
			if strings.EqualFold(frame.Function, "hold") {
				held[strings.Trim(frame.Locals[0].Value, `"`)] = heldCase{frame: i, local: frame.Locals[1]}
			}
		}
	}
	return held
}

func casesOf(t *testing.T, core *testbed.Core) (cases []heldCase) {
	t.Helper()
	held := heldLocals(t, core.Path)
	for _, match := range regexp.MustCompile(`(?m)^CASE\t(.*)\t(.*)\t(.*)$`).FindAllStringSubmatch(core.Output, -1) {
		c := held[match[1]]
		c.name, c.kind, c.want = match[1], match[2], match[3]
		cases = append(cases, c)
	}
	if len(cases) < 40 || len(cases) != len(held)-1 {
		t.Fatalf("%d cases were printed, and %d frames hold one", len(cases), len(held)-1)
	}
	return cases
}

func (c heldCase) isCollection() bool { return c.kind == "ordered" || c.kind == "unordered" }

func (c heldCase) items() []string {
	return strings.FieldsFunc(c.want, func(r rune) bool { return r == '|' })
}

func (c heldCase) check(t *testing.T, where string, got []string) {
	t.Helper()
	want := c.items()
	if c.kind == "unordered" {
		slices.Sort(got)
		slices.Sort(want)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s in %s:\n got %q\nwant %q", c.name, where, got, want)
	}
}

func (c heldCase) checkLine(t *testing.T) {
	t.Helper()
	line, ok := bare(c.local.Value), true
	switch {
	case c.kind == "value" || c.kind == "line":
		ok = line == c.want
	case c.kind == "exception":
		ok = strings.HasSuffix(line, `Exception "no stock"`)
	case c.isCollection():
		ok = c.local.Size != nil && *c.local.Size == len(c.items())
		if c.kind == "ordered" && c.want != "" && c.name != "sparseMap" { // whose line gives up on its empty slots
			ok = ok && strings.Contains(strings.NewReplacer("{[", "{", "] = ", "=").Replace(line), "{"+c.items()[0])
		}
	}
	if !ok {
		t.Errorf("%s is the local %s, want %s", c.name, line, c.want)
	}
}

func visible(fields []report.Variable) (shown []string) {
	for _, field := range fields {
		if !field.Internal {
			shown = append(shown, field.Name+"="+field.Value)
		}
	}
	return shown
}

func (c heldCase) checkObject(t *testing.T, object *report.Variable) {
	t.Helper()
	var got []string
	switch {
	case c.kind == "shown" || c.kind == "line":
		return
	case c.kind == "damaged":
		if object.Size != nil || object.Elements != nil || object.Entries != nil || object.Problem == "" || strings.Contains(object.Value, "{") ||
			!slices.ContainsFunc(visible(object.Fields), func(field string) bool { return strings.HasPrefix(field, c.want+"=") }) {
			t.Errorf("%s is damaged, and shown as %+v", c.name, object)
		}
		return
	case object.Value != c.local.Value:
		t.Errorf("%s is %s as a local, and %s at its address", c.name, c.local.Value, object.Value)
	case c.name == "subclass" && !slices.Contains(visible(object.Fields), "size=-7"):
		t.Errorf("the subclass shows the fields %q", visible(object.Fields))
	case c.name == "huge" && (len(object.Elements) != 100 || *object.Size != 200_000):
		t.Errorf("the huge list shows %d of %d elements", len(object.Elements), *object.Size)
	case c.kind == "exception" && (object.Message != "no stock" || object.Cause == nil || object.Cause.Message != "disk" || object.Cause.Cause != nil):
		t.Errorf("%s is %+v, caused by %+v", c.name, object, object.Cause)
	}
	for _, element := range object.Elements {
		got = append(got, item(element.Value))
	}
	for _, entry := range object.Entries {
		got = append(got, item(entry.Key.Value)+"="+item(entry.Value.Value))
	}
	for _, frame := range object.Frames {
		if frame.Class == "Kinds" {
			got = append(got, fmt.Sprintf("%s.%s:%d", frame.Class, frame.Function, frame.Line))
		}
	}
	if c.kind != "value" {
		c.check(t, "what", got)
	}
}

func (c heldCase) checkText(t *testing.T, core string) {
	t.Helper()
	text := bare(testbed.Run(t, "what", core, c.local.Address.String()).Stdout)
	for _, part := range c.items() {
		if part, lacks := strings.CutPrefix(part, "!"); strings.Contains(text, part) == lacks {
			t.Errorf("%s has %q: %v, want %v:\n%.2000s", c.name, part, lacks, !lacks, text)
		}
	}
}

func checkCommands(t *testing.T, core string, cases []heldCase) {
	t.Helper()
	args := []string{"what", core, "--depth", "3"}
	for _, c := range cases {
		if c.checkLine(t); c.kind == "shown" {
			c.checkText(t, core)
		}
		args = append(args, c.local.Address.String())
	}
	for i, place := range testbed.JSON[report.What](t, args...).Places {
		cases[i].checkObject(t, place.Object)
	}
	for i, place := range testbed.JSON[report.What](t, append(args, "--raw")...).Places {
		if object := place.Object; object.Entries != nil || object.Elements != nil || len(visible(object.Fields)) != len(object.Fields) {
			t.Errorf("%s is not raw: %+v", cases[i].name, object)
		}
	}
	subclass := cases[slices.IndexFunc(cases, func(c heldCase) bool { return c.name == "subclass" })].local.Address.String()
	if text := testbed.Run(t, "what", core, subclass).Stdout; !strings.Contains(text, "int size = -7\n") || !regexp.MustCompile(`\["k2"\] = .*2\n`).MatchString(text) || strings.Contains(text, "(from ") {
		t.Errorf("the subclass in text:\n%s", text)
	}

	pack := filepath.Join(t.TempDir(), "kinds.pack")
	if result := testbed.Run(t, "pack", "--locals", core, "-o", pack); result.ExitCode != 0 {
		t.Fatal(result.Stdout, result.Stderr)
	}
	packed := heldLocals(t, pack)
	for _, c := range cases {
		if got := packed[c.name].local.Value; got != c.local.Value {
			t.Errorf("%s is %s in a pack, want %s", c.name, got, c.local.Value)
		}
	}
}

// editor speaks to the adapter, one request at a time.
type editor struct {
	t      *testing.T
	in     io.Writer
	out    *bufio.Reader
	thread int // that of the last stop
}

func startEditor(t *testing.T) *editor {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testbed.Corewalk(t), "dap")
	cmd.Env = testbed.CorewalkEnv()
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Cancel = in.Close // the adapter then ends the program that it launched
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	e := &editor{t: t, in: in, out: bufio.NewReader(out)}
	e.ask("initialize", object{"adapterID": "corewalk", "linesStartAt1": true, "columnsStartAt1": true})
	return e
}

type object = map[string]any

func (e *editor) read() dap.Message {
	e.t.Helper()
	message, err := dap.ReadProtocolMessage(e.out)
	must(e.t, err)
	if stop, ok := message.(*dap.StoppedEvent); ok {
		e.thread = stop.Body.ThreadId
	}
	return message
}

func (e *editor) ask(command string, arguments object) dap.Message {
	e.t.Helper()
	request, err := json.Marshal(object{"seq": 1, "type": "request", "command": command, "arguments": arguments})
	must(e.t, err)
	must(e.t, dap.WriteBaseMessage(e.in, request))
	for {
		if response, ok := e.read().(dap.ResponseMessage); ok {
			if !response.GetResponse().Success {
				e.t.Fatalf("%s %v: %s", command, arguments, response.GetResponse().Message)
			}
			return response
		}
	}
}

func (e *editor) evaluate(frame int, expression string) dap.EvaluateResponseBody {
	return e.ask("evaluate", object{"frameId": frame, "expression": expression}).(*dap.EvaluateResponse).Body
}

func (e *editor) expand(reference int, filter string) []dap.Variable {
	return e.ask("variables", object{"variablesReference": reference, "filter": filter}).(*dap.VariablesResponse).Body.Variables
}

// check compares the cases in the main thread with what the commands showed.
func (e *editor) check(where string, cases []heldCase, live bool) {
	t := e.t
	t.Helper()
	e.ask("configurationDone", nil)
	for e.thread == 0 {
		e.read()
	}
	threads := e.ask("threads", nil).(*dap.ThreadsResponse).Body.Threads
	main := threads[slices.IndexFunc(threads, func(thread dap.Thread) bool { return thread.Name == "main" })]
	frames := map[string]int{}
	for _, frame := range e.ask("stackTrace", object{"threadId": main.Id}).(*dap.StackTraceResponse).Body.StackFrames {
		if strings.Contains(strings.ToLower(frame.Name), "kinds.hold") {
			frames[strings.Trim(e.evaluate(frame.Id, "name").Result, `"`)] = frame.Id
		}
	}
	for _, c := range cases {
		frame := frames[c.name]
		value := e.evaluate(frame, "value")
		if got, want := bare(value.Result), bare(c.local.Value); got != want && !strings.HasSuffix(want, "…") { // an editor shows more of a text
			t.Errorf("%s is %s in %s, want %s", c.name, got, where, want)
		}
		switch {
		case c.isCollection():
			var got []string
			for i, part := range e.expand(value.VariablesReference, "indexed") {
				if got = append(got, item(part.Value)); part.Name != "["+strconv.Itoa(i)+"]" {
					got[i] = item(part.Name[1:len(part.Name)-1]) + "=" + got[i]
				}
			}
			c.check(t, where, got)
		case c.kind == "damaged":
			if parts := e.expand(value.VariablesReference, ""); !slices.ContainsFunc(parts, func(v dap.Variable) bool { return v.Name == c.want }) {
				t.Errorf("%s is damaged, and expands in %s to %+v", c.name, where, parts)
			}
		case c.kind == "shown":
			e.checkFirstPart(c, value.VariablesReference)
		case c.kind == "exception":
			if cause := e.evaluate(frame, "value.cause").Result; !strings.HasSuffix(cause, `"disk"`) {
				t.Errorf("the cause of %s in %s is %s", c.name, where, cause)
			}
			if !live && !strings.HasPrefix(strings.ToLower(e.evaluate(frame, "value.frames[0]").Result), "kinds.fail (") {
				t.Errorf("%s has no frames in %s", c.name, where)
			}
		}
	}
	for name, condition := range map[string]string{
		"subclass": `value["k2"] == 2 && value.Count == 3 && value.size == -7`, "huge": "value[20000 / 10] == 5", "decimal0": "value * value > 399.6 && value * value < 399.61",
	} {
		if got := e.evaluate(frames[name], condition).Result; got != "true" {
			t.Errorf("for %s in %s, %s is %s", name, where, condition, got)
		}
	}
}

// checkFirstPart looks for the cause, or the reason for showing fields, that the text of the what command has.
func (e *editor) checkFirstPart(c heldCase, reference int) {
	e.t.Helper()
	for label, name := range map[string]string{"caused by ": "cause", "not shown: ": "(problem)"} {
		if want, has := strings.CutPrefix(c.items()[0], label); has {
			if first := e.expand(reference, "named")[0]; first.Name != name || !strings.Contains(bare(first.Value), want) {
				e.t.Errorf("%s starts in the editor with %+v, want %s", c.name, first, want)
			}
		}
	}
}

func checkCore(t *testing.T, core *testbed.Core) []heldCase {
	t.Helper()
	cases := casesOf(t, core)
	checkCommands(t, core.Path, cases)
	e := startEditor(t)
	e.ask("attach", object{"target": core.Path})
	e.check("the editor", cases, false)
	return cases
}

func TestJavaKinds(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		s := testbed.Scenario{Dir: "java/kinds", CompilerFlags: []string{"-encoding", "UTF-8"}, Flags: []string{"-Xint"}, NoThreadDump: true}
		if jdk.Major > 8 {
			s = s.WithFlags("--add-opens=java.base/java.util=ALL-UNNAMED")
		}
		checkCore(t, jdk.Idle(t, s))
	})
}

func TestCSharpKinds(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := testbed.Scenario{Dir: "csharp/kinds", CompilerFlags: []string{"-r:System.Numerics"}, Flags: []string{"--debug=mdb-optimizations"}, NoThreadDump: true}
		cases := checkCore(t, mono.Idle(t, s))
		dir, e := mono.Build(t, s), startEditor(t)
		e.ask("launch", object{"program": filepath.Join(dir, "kinds.exe"), "runtimeExecutable": mono.Bin("mono")})
		e.ask("setBreakpoints", object{"source": object{"path": filepath.Join(dir, "Kinds.cs")}, "breakpoints": []object{{"line": s.Line(t, "held")}}})
		e.check("the live debugger", cases, true)
	})
}
