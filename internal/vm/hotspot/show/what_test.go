package show_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

type place struct {
	Address, Start        address
	Kind, Summary, Module string
	Offset, Size, Frame   int
	Calls                 []frame
	Object                variable
	Thread                thread
	Class                 struct {
		Name    string
		Extends []string
		Statics []variable
	}
}

func what(t *testing.T, target string, args ...any) []place {
	t.Helper()
	words := []string{"what", target}
	for _, arg := range args {
		words = append(words, fmt.Sprint(arg))
	}
	return testbed.JSON[struct{ Places []place }](t, words...).Places
}

func TestWhatObject(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Idle(t, c2.values()).Path
		f, _ := withLocals(t, core).find(t, "references", "references")
		order, numbers := named(t, f.Locals, "order").Address, named(t, f.Locals, "numbers").Address
		inID, inElement, arraySize := address(21), address(21), 32
		if jdk.Major >= 27 { // headers are compact
			inID, inElement, arraySize = 13, 17, 24
		}
		places := what(t, core, order, order+inID, numbers, named(t, f.Locals, "type").Address, named(t, f.Locals, "text").Address, numbers+inElement, "--elements", 2)
		expect(t, "an object", places[0].Object.Fields, "byte flags = -3", "long id = 1099511627776", "boolean paid = true", `java.lang.String code = "A-17"`,
			"int units = 3", "short shelf = -9", "double price = 9.5", "int[] sizes = int[3]@ {4, 5, 6}", "Values$Order next = Values$Order@")
		if fields := places[0].Object.Fields; fields[0].DeclaredIn != "Values$Base" || fields[2].DeclaredIn != "" || fields[8].Fields != nil {
			t.Errorf("at depth 1 the fields are %+v", fields)
		}
		if inside := places[1]; inside.Kind != "object" || inside.Start != order || inside.Offset != int(inID) || !strings.HasPrefix(inside.Summary, "the field id ") {
			t.Errorf("an address inside the object is %+v", inside)
		}
		if got := places[5].Summary; !strings.HasPrefix(got, "element 1 ") {
			t.Errorf("an address inside the array is %q", got)
		}
		if expect(t, "an array", places[2].Object.Fields, "int [0] = 4", "int [1] = 5"); places[2].Object.Omitted != 1 || places[2].Size != arraySize {
			t.Errorf("the array is %+v", places[2])
		}
		class := places[3].Class
		expect(t, "statics", class.Statics, "int count = 17", "double RATE = 0.25", "Values$Order last = Values$Order@")
		if places[3].Kind != "class" || !slices.Equal(class.Extends, []string{"Values$Base", "java.lang.Object"}) {
			t.Errorf("the class is %+v", places[3])
		}
		if text := places[4].Object; text.Value != `"tab\t\"q\" 世"` || text.Length != 9 {
			t.Errorf("the string is %+v", text)
		}
		next := named(t, what(t, core, order, "--depth", 1000)[0].Object.Fields, "next")
		if back := named(t, next.Fields, "next"); named(t, next.Fields, "code").Value != `"B-2"` || back.Address != order || back.Fields != nil {
			t.Errorf("a cycle is shown as %+v", next)
		}
	})
}

func TestWhatElse(t *testing.T) {
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Idle(t, c2.values()).Path
		s := withLocals(t, core)
		th := s.thread(t, "inlined")
		inner, number := s.find(t, "inlined", "inner")
		drive, _ := s.find(t, "inlined", "drive")
		sp := frameOf(t, core, "inlined", number).UnextendedSP
		places := what(t, core, inner.PC, drive.PC, sp+8, sp-64<<10, th.Address, th.Frames[0].PC, "0x10")
		for i, kind := range []string{"code", "code", "stack", "stack", "thread", "code", "unknown"} {
			if places[i].Kind != kind {
				t.Errorf("place %d is %+v, want %s", i, places[i], kind)
			}
		}
		if calls := places[0].Calls; len(calls) != 2 || calls[0].Line != c2.values().Line(t, "inner") || calls[1].Line != c2.values().Line(t, "outer") {
			t.Errorf("compiled code is %+v", places[0])
		}
		if !strings.Contains(places[1].Summary, "interpreter") || places[2].Frame != number || !strings.HasPrefix(places[5].Module, "lib") {
			t.Errorf("places = %+v", places)
		}
		for _, p := range places[2:5] {
			if p.Thread.TID != th.TID {
				t.Errorf("%+v is not of the thread %d", p, th.TID)
			}
		}
	})
}

// TestWhatAnywhere asks about addresses near all that a JVM has, and about wild ones.
func TestWhatAnywhere(t *testing.T) {
	versions := []string{"25"}
	if testbed.Thorough() {
		versions = append([]string{"8", "11", "17", "21", "25"}, testbed.NewestJDKs()...)
	}
	for _, version := range versions {
		core := testbed.JDK(t, version).Idle(t, c2.values()).Path
		s := withLocals(t, core)
		d := s.detail(t, core, "references", "references")
		known := []address{d.SP, d.PC, d.record(t, "method").Address, d.Frame.Locals[1].Address, s.Threads[0].Address}
		for _, f := range s.Threads[0].Frames {
			known = append(known, f.PC)
		}
		const count = 100_000
		var input strings.Builder
		random := rand.New(rand.NewPCG(1, 2))
		for range count {
			reach := uint64(1) << (3 + random.IntN(30))
			addr := uint64(known[random.IntN(len(known))]) + random.Uint64N(2*reach) - reach
			fmt.Fprintf(&input, "%#x\r\n", []uint64{addr, addr &^ 7, addr &^ 7, random.Uint64()}[random.IntN(4)])
		}
		result := testbed.RunWith(t, func(cmd *exec.Cmd) { cmd.Stdin = strings.NewReader(input.String()) }, "what", core, "-", "--format", "json")
		var answer struct {
			Places []struct{ Kind, Summary string }
		}
		if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil || result.ExitCode != 0 || len(answer.Places) != count {
			t.Fatalf("exit code %d, %d places: %v\n%s\n%.600s", result.ExitCode, len(answer.Places), err, result.Stderr, result.Stdout)
		}
		kinds := map[string]int{}
		for _, p := range answer.Places {
			if kinds[p.Kind]++; p.Summary == "" {
				t.Fatalf("a place of kind %q has no summary", p.Kind)
			}
		}
		for _, kind := range []string{"code", "object", "class", "method", "stack", "module", "unknown"} {
			if kinds[kind] == 0 {
				t.Errorf("no address was of the kind %s: %v", kind, kinds)
			}
		}
	}
}
