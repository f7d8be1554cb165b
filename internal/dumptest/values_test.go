package dumptest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// withValues runs a test on the oldest JDK and a new one, whose dumps differ most, and under Thorough on all.
func withValues(t *testing.T, test func(*testing.T, *testbed.Runtime)) {
	t.Helper()
	if testbed.Thorough() {
		testbed.EachJDK(t, test)
		return
	}
	for _, version := range []string{"8", "25"} {
		t.Run("jdk-"+version, func(t *testing.T) { test(t, testbed.JDK(t, version)) })
	}
}

// kindsDump holds an object of each kind that has a form of its own, each in a frame of the method hold.
func kindsDump(t *testing.T, jdk *testbed.Runtime) *testbed.Dump {
	t.Helper()
	s := testbed.Scenario{Dir: "java/kinds", CompilerFlags: []string{"-encoding", "UTF-8"}, Flags: []string{"-Xint"}, NoThreadDump: true}
	if jdk.Major > 8 {
		s = s.WithFlags("--add-opens=java.base/java.util=ALL-UNNAMED")
	}
	return jdk.Dump(t, s)
}

// heldKinds returns the address of each case by its name, which only the core's variables tell.
func heldKinds(t *testing.T, dump *testbed.Dump) map[string]string {
	t.Helper()
	held := map[string]string{}
	for _, frame := range testbed.JSON[report.Stacks](t, "stacks", dump.Core.Path, "--locals", "--thread", "main").Threads[0].Frames {
		if frame.Function == "hold" && frame.Locals[1].Address != 0 {
			held[strings.Trim(frame.Locals[0].Value, `"`)] = frame.Locals[1].Address.String()
		}
	}
	if len(held) < 90 {
		t.Fatalf("only %d frames hold a case", len(held))
	}
	return held
}

// asDumped drops from a core's value, and from a dump's, what only the core has: the declared types of references,
// and the places of the frames of an exception that was never asked for them.
func asDumped(core, dump *report.Variable, jdk *testbed.Runtime) {
	if core.Address != 0 || core.Value == "null" {
		core.Type, dump.Type = "", ""
	}
	if strings.Contains(dump.Problem, "lines of its frames") {
		dump.Problem = ""
		for i, frame := range core.Frames {
			if core.Frames[i] = (report.ExceptionFrame{Class: frame.Class, Function: frame.Function}); jdk.Major <= 8 {
				core.Frames[i].Function = "?"
			}
		}
	}
	if core.Cause != nil && dump.Cause != nil {
		asDumped(core.Cause, dump.Cause, jdk)
	}
	allAsDumped(core.Fields, dump.Fields, jdk)
	allAsDumped(core.Elements, dump.Elements, jdk)
	for i := range min(len(core.Entries), len(dump.Entries)) {
		asDumped(&core.Entries[i].Key, &dump.Entries[i].Key, jdk)
		asDumped(&core.Entries[i].Value, &dump.Entries[i].Value, jdk)
	}
}

func allAsDumped(core, dump []report.Variable, jdk *testbed.Runtime) {
	for i := range min(len(core), len(dump)) {
		asDumped(&core[i], &dump[i], jdk)
	}
}

// comparePlaces asks the dump and the core the same, and returns the dump's answer.
func comparePlaces(t *testing.T, jdk *testbed.Runtime, dump *testbed.Dump, args ...string) []report.Place {
	t.Helper()
	got := testbed.JSON[report.What](t, append([]string{"what", dump.Path}, args...)...)
	want := testbed.JSON[report.What](t, append([]string{"what", dump.Core.Path}, args...)...).Places
	if len(got.Gaps) > 0 || len(got.Places) != len(want) {
		t.Fatalf("%d places for the core's %d, with the gaps %+v", len(got.Places), len(want), got.Gaps)
	}
	for i := range want {
		core, dumped := &want[i], &got.Places[i]
		if core.Object != nil && dumped.Object != nil {
			asDumped(core.Object, dumped.Object, jdk)
		}
		if core.Class != nil && dumped.Class != nil {
			allAsDumped(core.Class.Statics, dumped.Class.Statics, jdk)
		}
		if diff := cmp.Diff(core, dumped); diff != "" {
			t.Errorf("%v, %s (-core +dump):\n%.3000s", core.Address, core.Summary, diff)
		}
	}
	return got.Places
}

func TestValuesEqualThoseOfCore(t *testing.T) {
	withValues(t, func(t *testing.T, jdk *testbed.Runtime) {
		dump := kindsDump(t, jdk)
		var addresses []string
		for name, address := range heldKinds(t, dump) {
			if name != "override" { // its getCause makes the cause, which only its code tells
				addresses = append(addresses, address)
			}
		}
		slices.Sort(addresses)
		comparePlaces(t, jdk, dump, append(addresses, "--depth", "3")...)
		comparePlaces(t, jdk, dump, append(addresses, "--raw", "--elements", "5", "--characters", "300")...)
	})
}

func TestObjectsInFrames(t *testing.T) {
	withValues(t, func(t *testing.T, jdk *testbed.Runtime) {
		dump := kindsDump(t, jdk)
		holds := func(target string) (stacks report.Stacks, frames []report.Frame) {
			stacks = testbed.JSON[report.Stacks](t, "stacks", target, "--locals", "--thread", "main")
			return stacks, slices.DeleteFunc(stacks.Threads[0].Frames, func(f report.Frame) bool { return f.Function != "hold" })
		}
		stacks, got := holds(dump.Path)
		_, want := holds(dump.Core.Path)
		if len(got) != len(want) || len(stacks.Notes) != 1 || len(stacks.Gaps) > 0 {
			t.Fatalf("%d frames for the core's %d, with the notes %q and the gaps %+v", len(got), len(want), stacks.Notes, stacks.Gaps)
		}
		for i := range want {
			var objects []report.Variable
			for _, local := range want[i].Locals {
				if local.Address != 0 {
					local.Name, local.Role, local.Type = "", model.RoleHeld, ""
					objects = append(objects, local)
				}
			}
			for n := range got[i].Locals {
				got[i].Locals[n].Type = ""
			}
			if diff := cmp.Diff(objects, got[i].Locals); diff != "" {
				t.Errorf("frame %d of hold (-core +dump):\n%s", i, diff)
			}
		}
		for _, command := range []string{"triage", "stacks", "vm"} {
			if text := testbed.Run(t, command, dump.Path).Stdout; text == "" || strings.Contains(text, "no stock") {
				t.Errorf("%s shows nothing, or values:\n%s", command, text)
			}
		}
	})
}

func TestAddressesOfDump(t *testing.T) {
	withValues(t, func(t *testing.T, jdk *testbed.Runtime) {
		dump := kindsDump(t, jdk)
		classes := testbed.JSON[report.What](t, "what", dump.Path, "Kinds$Colour", heldKinds(t, dump)["halfFull"]).Places
		colour, array := classes[0].Address, classes[1].Address
		places := comparePlaces(t, jdk, dump, colour.String(), (colour + 40).String(), (array + 4).String(), (array + 50).String(), "--depth", "2")
		if statics := places[0].Class.Statics; len(statics) != 3 || statics[1].Value != "Kinds$Colour.GREEN" || !strings.HasPrefix(places[3].Summary, "element ") {
			t.Errorf("the places are %+v", places)
		}

		result := testbed.Run(t, "what", dump.Path, "0x10", "malloc", array.String(), "--bytes", "8")
		for _, want := range []string{"0x10  unknown: in no object of the dump", `"malloc": it is no hexadecimal address`, "the raw bytes: a heap dump does not have"} {
			if result.ExitCode != 3 || !strings.Contains(result.Stdout, want) {
				t.Errorf("no %q in %+v", want, result)
			}
		}
	})
}

func TestClassesOfDump(t *testing.T) {
	withValues(t, func(t *testing.T, jdk *testbed.Runtime) {
		dump := kindsDump(t, jdk)
		for _, pattern := range []string{"Kinds$C", "java.util.concurrent.ConcurrentHashMap$"} {
			got := testbed.JSON[report.LoadedClasses](t, "class", dump.Path, pattern)
			want := testbed.JSON[report.LoadedClasses](t, "class", dump.Core.Path, pattern).Classes
			if len(got.Classes) != len(want) || len(got.Gaps) != 1 {
				t.Fatalf("%d classes for the core's %d, with the gaps %+v", len(got.Classes), len(want), got.Gaps)
			}
			for i, class := range got.Classes {
				if class.Name != want[i].Name || class.Super != want[i].Super || class.Kind != "" && class.Kind != want[i].Kind ||
					!cmp.Equal(class.Loader, want[i].Loader) || !slices.Equal(fieldNames(class), fieldNames(want[i])) {
					t.Errorf("the dump has %+v, and the core %+v", class, want[i].Fields)
				}
			}
		}
	})
}

func fieldNames(class report.LoadedClass) (names []string) {
	for _, field := range class.Fields {
		names = append(names, fmt.Sprint(field.Name, slices.Contains(field.Modifiers, "static")))
	}
	slices.Sort(names)
	return names
}

func TestStateOfDump(t *testing.T) {
	withValues(t, func(t *testing.T, jdk *testbed.Runtime) {
		s := testbed.Scenario{Dir: "java/arguments", Args: []string{"hunter2"}, Flags: []string{"-Xmx40m", "-XX:ObjectAlignmentInBytes=16", "-Dpassword=swordfish", "-XX:OnError=mail t0ken"}, NoThreadDump: true}
		dump := jdk.Dump(t, s)
		got := testbed.JSON[report.RuntimeState](t, "vm", dump.Path, "--properties")
		want := testbed.JSON[report.RuntimeState](t, "vm", dump.Core.Path, "--properties")
		if diff := cmp.Diff(want.Properties, got.Properties); diff != "" || got.Properties["password"] != "swordfish" || got.Properties["inherited"] != "茶" {
			t.Errorf("the properties are %q (-core +dump):\n%s", got.Properties, diff)
		}
		if got.Program.Main != "Arguments" || !slices.Equal(got.Program.Flags, want.Program.Flags) || !slices.Contains(got.Program.Flags, "-XX:OnError=…") {
			t.Errorf("the program is %+v, and in the core %+v", got.Program, want.Program)
		}
		format := report.ObjectFormat{Header: 12, Reference: 4, Alignment: 16}
		if jdk.Major >= 27 { // headers are compact
			format.Header = 8
		}
		if !cmp.Equal(got.ObjectFormat, &format) {
			t.Errorf("the format of objects is %+v, want %+v", got.ObjectFormat, format)
		}
		public := testbed.Run(t, "vm", dump.Path, "--format", "json").Stdout
		for _, secret := range []string{"hunter2", "swordfish", "t0ken"} {
			if strings.Contains(public, secret) {
				t.Errorf("without --properties, vm gives %s away", secret)
			}
		}
		if text := testbed.Run(t, "vm", dump.Path, "--properties").Stdout; !strings.Contains(text, "hostile=") || strings.Contains(text, "\x1b") {
			t.Errorf("a property is missing, or reaches the terminal as it is:\n%q", text)
		}
	})
}

func TestWhatDumpLacks(t *testing.T) {
	dump, out := kindsDump(t, testbed.JDK(t, "25")).Path, filepath.Join(t.TempDir(), "out")
	for _, args := range [][]string{
		{"modules", dump}, {"methods", dump}, {"frame", dump, "main", "0"}, {"pack", dump, "-o", out}, {"class", dump, "Kinds", "-o", out},
	} {
		result := testbed.Run(t, args...)
		if result.ExitCode != 1 || !strings.Contains(result.Stderr, "heap dump") || !strings.Contains(result.Stderr, "a core") {
			t.Errorf("%s does not say what the file lacks and what to bring: %+v", args[0], result)
		}
		if _, err := os.Stat(out); err == nil {
			t.Fatalf("%s left a file behind", args[0])
		}
	}
}
