package mono_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

const keepLocations = "--debug=mdb-optimizations"

func values(flags ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/values", Flags: flags, NoThreadDump: true}
}

// spellAll writes variables as lines of "type name = value", or of "type name: why not".
func spellAll(variables []report.Variable) string {
	var lines []string
	for _, v := range variables {
		if lines = append(lines, v.Type+" "+v.Name+" = "+v.Value); v.Unavailable != "" {
			lines[len(lines)-1] = v.Type + " " + v.Name + ": " + v.Unavailable
		}
	}
	return strings.Join(lines, "\n")
}

// callOf returns the number of a call in the main thread's stack, and the call.
func callOf(t *testing.T, got answer, function string) (int, report.Frame) {
	t.Helper()
	frames := got.tid(t, got.Target.PID).Frames
	i := slices.IndexFunc(frames, func(f report.Frame) bool { return f.Function == function })
	if i < 0 {
		t.Fatalf("no call of %s", function)
	}
	return i, frames[i]
}

const shipVariables = `Acme.Order<string> this = Acme.Order<string> 0x*
string what = "parcel"
int count = 3
double weight = 1.5
float ratio = 0.25
bool urgent = true
char grade = 'é'
Acme.Size size = Large
Acme.Point to = {X = -9, Label = "there"}
byte[] data = byte[4] 0x*
long total = 3000000004
sbyte change = -3
System.Collections.Generic.KeyValuePair<string, int> pair = {key = "key", value = 3}
int? maybe = 3
Acme.Order<string> none%s
Acme.Point copy = {X = -9, Label = "there"}
Acme.Point unread%s
Acme.Point here = {X = 3, Label = "here"}
object boxed = {X = -9, Label = "there"}`

func TestLocals(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for _, flags := range [][]string{{keepLocations}, {keepLocations, "--interpreter"}, {"--debug", "--interpreter"}} {
			got := whole(t, "stacks", "--locals", mono.Idle(t, values(flags...)).Path)
			none, copied := " = null", ` = {X = -9, Label = "there"}`
			if flags[0] != keepLocations && mono.Major > 5 {
				none, copied = ": zero, or optimised away", ": zero, or optimised away"
			}
			_, ship := callOf(t, got, "Ship")
			wantText(t, fmt.Sprint("Ship under ", flags), spellAll(ship.Locals), fmt.Sprintf(shipVariables, none, copied))
			wantText(t, "the fields of a box", spellAll(ship.Locals[len(ship.Locals)-1].Fields), "int X = -9\nstring Label = \"there\"")
			_, show := callOf(t, got, "Show")
			wantText(t, fmt.Sprint("Show under ", flags), spellAll(show.Locals), "Acme.Point this = {X = 3, Label = \"here\"}\nref long total = 3000000004")
		}
	})
}

func TestLocalsThatWereNotKept(t *testing.T) {
	core := testbed.Mono(t, "6.8").Idle(t, values()).Path
	_, show := callOf(t, whole(t, "stacks", "--locals", core), "Show")
	wantText(t, "variables", spellAll(show.Locals), "Acme.Point this: not kept\nref long total: not kept")
	wantText(t, "notes", strings.Join(testbed.JSON[report.Stacks](t, "stacks", "--locals", core).Notes, "|"), "Mono keeps * only under "+keepLocations+", or with the debugger agent.")
	if _, show = callOf(t, whole(t, "stacks", core), "Show"); show.Locals != nil {
		t.Errorf("values were not asked for: %+v", show.Locals)
	}
}

func what(t *testing.T, core string, address fmt.Stringer, flags ...string) report.Place {
	t.Helper()
	return testbed.JSON[report.What](t, append([]string{"what", core, address.String()}, flags...)...).Places[0]
}

// printed returns the addresses that a program printed after a word.
func printed(t *testing.T, core *testbed.Core, name string) (addresses []report.Addr) {
	t.Helper()
	for _, match := range regexp.MustCompile(`(?m)^`+name+` (0x\w+)`).FindAllStringSubmatch(core.Output, -1) {
		value, _ := strconv.ParseUint(match[1], 0, 64)
		addresses = append(addresses, report.Addr(value))
	}
	if addresses == nil {
		t.Fatalf("no %s in %q", name, core.Output)
	}
	return addresses
}

func TestWhat(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := values(keepLocations)
		core := mono.Idle(t, s)
		_, ship := callOf(t, whole(t, "stacks", "--locals", core.Path), "Ship")

		code := what(t, core.Path, ship.PC-1)
		wantText(t, "code", spell(code.Calls[0]), at(t, s, "jit Acme.Order<T>.Ship(*)", "ship"))

		order := what(t, core.Path, ship.Locals[0].Address+20, "--depth", "2")
		if order.Kind != model.PlaceObject || order.Offset != 20 {
			t.Fatalf("inside the order: %+v", order)
		}
		fields := order.Object.Fields
		wantText(t, "fields", spellAll(fields), `string Content = "tea \"green\" 茶"
int[,] Grid = int[2,3] 0x*
Acme.Point[] Stops = Acme.Point[2] 0x*
object Boxed = 2.5
Acme.Order<string> Self = Acme.Order<string> `+order.Start.String()+`
long id = 1099511627776`)
		wantText(t, "inherited from", fields[5].DeclaredIn, "Acme.Item")
		wantText(t, "structs", spellAll(fields[2].Fields), "Acme.Point [0] = {X = 1, Label = \"a\"}\nAcme.Point [1] = {X = 2, Label = null}")

		large := what(t, core.Path, printed(t, core, "large")[0]+8*4999)
		wantText(t, "a large object", large.Object.Value, "long[5000] 0x*")
		wantText(t, "a method", what(t, core.Path, printed(t, core, "method")[0]).Summary, "the method Acme.Values.Main()")
		wantText(t, "statics", spellAll(what(t, core.Path, printed(t, core, "type")[0]).Class.Statics),
			"string Shop = \"corner\"\nAcme.Point Origin = {X = 5, Label = null}")
	})
}

// outline writes the names of the fields that were opened, such as "Left(Left Right) Right".
func outline(variables []report.Variable) string {
	var parts []string
	for _, v := range variables {
		if parts = append(parts, v.Name); len(v.Fields) > 0 {
			parts[len(parts)-1] += "(" + outline(v.Fields) + ")"
		}
	}
	return strings.Join(parts, " ")
}

func TestWhatKeepsToItsDepth(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core := mono.Idle(t, values(keepLocations))
		knots := printed(t, core, "knots")[0]
		// A boxed struct has its fields at any depth, unless it holds itself or lies within 16 other boxes.
		chain := func(boxes int) string {
			return "Box(Left Right) Chain(" + strings.Repeat("Left(", boxes-1) + "Left Right" + strings.Repeat(") Right", boxes-1) + ")"
		}
		for depth, want := range map[string]string{
			"1": chain(16) + " Array Diamond",
			"2": chain(16) + " Array([0]) Diamond([0] [1])",
			"4": chain(16) + " Array([0]) Diamond([0]([0]) [1]([0]))",
		} {
			if got := outline(what(t, core.Path, knots, "--depth", depth).Class.Statics); got != want {
				t.Fatalf("at depth %s: %.400s, want %s", depth, got, want)
			}
		}
		box := what(t, core.Path, knots).Class.Statics[0]
		wantText(t, "a box in one line", box.Value, fmt.Sprintf("{Left = Acme.Link %v, Right = Acme.Link %[1]v}", box.Address))
		wantText(t, "the box itself", outline(what(t, core.Path, box.Address, "--depth", "5").Object.Fields), "Left Right")
	})
}

func TestTrampolineIsNoCompilation(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core := mono.Idle(t, values(keepLocations))
		var listed []string
		for _, method := range testbed.JSON[report.Methods](t, "methods", core.Path, "Acme.Values.*Called").Methods {
			listed = append(listed, method.Function)
		}
		wantText(t, "compiled", strings.Join(listed, " "), "Called")
		for _, address := range printed(t, core, "trampoline") {
			wantText(t, "its address", what(t, core.Path, address).Summary, "the stub specific_trampoline_jump")
		}
	})
}

func TestFreedCodeHasNoName(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		core := mono.Idle(t, frames(testbed.MDB))
		args := []string{"what", core.Path}
		// The runtime itself has said that it no longer knows these.
		for _, address := range printed(t, core, "freed") {
			args = append(args, address.String())
		}
		// The runtime forgets freed code when its table is full, and other code may take its place.
		places := testbed.JSON[report.What](t, args...).Places
		for _, place := range places {
			if place.Summary == "" || strings.Contains(place.Summary, "Doomed") {
				t.Errorf("the freed code at %v is %q", place.Address, place.Summary)
			}
		}
		listed := map[string]int{}
		for _, method := range testbed.JSON[report.Methods](t, "methods", core.Path, "Acme.Frames").Methods {
			listed[method.Function]++
		}
		if len(places) < 45 || listed["Doomed"] > 50-len(places) || listed["Survivor"] != 1 {
			t.Errorf("%d of 50 dynamic methods were freed, and these are listed: %v", len(places), listed)
		}
	})
}

func TestFrameAndLines(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		s := values(keepLocations)
		core := mono.Idle(t, s)
		stacks := whole(t, "stacks", core.Path)
		number, ship := callOf(t, stacks, "Ship")
		_, main := callOf(t, stacks, "Main")

		frame := testbed.JSON[report.FrameDetail](t, "frame", core.Path, strconv.Itoa(core.Pid), strconv.Itoa(number))
		if frame.ReturnAddress != main.PC || frame.Size != int64(frame.CallerSP-frame.SP) {
			t.Errorf("layout: %+v", frame.FrameLayout)
		}
		if !slices.ContainsFunc(frame.Slots, func(s report.Slot) bool { return s.Use == "total" && s.Value == 3000000004 && !s.Reference }) ||
			!slices.ContainsFunc(frame.Slots, func(s report.Slot) bool { return s.Reference && s.Object == `"here"` }) {
			t.Errorf("slots: %+v", frame.Slots)
		}

		methods := testbed.JSON[report.Methods](t, "methods", "--lines", core.Path, "Ship").Methods
		if len(methods) != 1 || methods[0].Ranges[0].Start >= ship.PC || methods[0].Ranges[0].End <= ship.PC {
			t.Fatalf("methods: %+v", methods)
		}
		var entry report.LineEntry
		for _, candidate := range methods[0].Lines {
			if methods[0].Ranges[0].Start+report.Addr(candidate.NativeOffset) < ship.PC {
				entry = candidate
			}
		}
		if entry.Line != s.Line(t, "ship") || entry.Offset != *ship.Offset {
			t.Errorf("the call is at %+v of %+v", entry, methods[0].Lines)
		}
	})
}

func TestPlantedLeakComesFirst(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		process := mono.Start(t, testbed.Scenario{Dir: "csharp/heap"})
		got := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", strconv.Itoa(process.Pid))
		if len(got.Gaps) > 0 || !slices.Equal(got.Suspects[0].Path, []string{"static Acme.Shop.Cache"}) || got.Suspects[0].Retained < 50000*(32+232) {
			t.Errorf("suspects: %+v; gaps: %+v", got.Suspects, got.Gaps)
		}
	})
}
