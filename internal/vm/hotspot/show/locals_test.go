package show_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/heaptest"
)

// ifKept is the value of a dead variable: only the interpreter still has it.
func (m mode) ifKept(value string) string {
	if m.compiler != "" {
		return "?"
	}
	return value
}

func TestLocals(t *testing.T) {
	eachMode(t, allModes(), func(t *testing.T, jdk *testbed.Runtime, m mode) {
		s := withLocals(t, jdk.Idle(t, m.values()).Path)
		checkValues(t, s, m)
		checkRemoved(t, s, jdk, m)
		checkDeoptimized(t, s, m)
	})
}

// localsOf returns the variables of a frame that must run as the mode says.
func localsOf(t *testing.T, s stacks, m mode, thread, function string) []variable {
	t.Helper()
	f, _ := s.find(t, thread, function)
	if f.Compiler != m.compiler {
		t.Errorf("%s was compiled by %q, want %q", function, f.Compiler, m.compiler)
	}
	return f.Locals
}

func checkValues(t *testing.T, s stacks, m mode) {
	t.Helper()
	stay := "boolean stay = " + m.ifKept("true")
	primitives := localsOf(t, s, m, "primitives", "primitives")
	expect(t, "primitives", primitives,
		"Values this = Values@", "boolean stay = true", "byte b = -7", "char c = 'é'", "short s = 300", "int i = 123456",
		"long l = -5000000000", "float f = 1.5", "double d = -2.25", "int sum = 123756", "long big = -15000000000", "float half = 0.75",
		"double twice = -4.5", "int zero = 0", "int answer = 42", "long wide = 1250999896491", "double tiny = 1.0E-5")
	for name, role := range map[string]string{"this": "this", "d": "argument", "sum": "local"} {
		if got := named(t, primitives, name).Role; got != role {
			t.Errorf("the role of %s is %q, want %q", name, got, role)
		}
	}
	expect(t, "references", localsOf(t, s, m, "references", "references"),
		stay, "Values$Order order = Values$Order@", `java.lang.String text = "tab\t\"q\" 世"`, "java.lang.Object nothing = null",
		"int[] numbers = int[3]@ {4, 5, 6}", "java.lang.Object box = (Long) 1234", "Values$Colour colour = Values$Colour.GREEN",
		`java.lang.String constant = "constant"`, "java.lang.Class type = class Values$Order")
	if inner, _ := s.find(t, "inlined", "inner"); inner.Inlined != (m.compiler != "") {
		t.Errorf("inner is inlined: %v", inner.Inlined)
	}
	expect(t, "inner", localsOf(t, s, m, "inlined", "inner"), stay, "int depth = 8", `java.lang.String tag = "in"`, "int square = 64")
	expect(t, "outer", localsOf(t, s, m, "inlined", "outer"), stay, "int base = 7", "long mark = 1007")
	expect(t, "dead", localsOf(t, s, m, "dead", "dead"),
		stay, "int used = "+m.ifKept("8"), `java.lang.String label = "alive"`, "int spent = "+m.ifKept("16"))
	cold, _ := s.find(t, "cold", "cold")
	expect(t, "cold", cold.Locals, "int turn = 7", "int none = 0", "java.lang.Object nothing = null")
	handled, _ := s.find(t, "handled", "handled")
	expect(t, "handled", handled.Locals[2:], `java.lang.String reason = "caught"`)
}

func checkRemoved(t *testing.T, s stacks, jdk *testbed.Runtime, m mode) {
	t.Helper()
	locals := localsOf(t, s, m, "removed", "removed")
	point, pair := named(t, locals, "point"), named(t, locals, "pair")
	if m.name != c2.name {
		expect(t, "objects that exist", []variable{point, pair}, "Values$Point point = Values$Point@", "long[] pair = long[2]@ {7, -7}")
		return
	}
	if !point.Removed || point.Address != 0 || !pair.Removed || pair.Value != "long[2] {7, -7}" {
		t.Errorf("want both removed: %+v, %+v", point, pair)
	}
	expect(t, "a removed object", point.Fields, "byte flags = -3", "long id = 1099511627776",
		"boolean shown = true", "int x = 7", "int y = 8", "double weight = 3.5", `java.lang.String label = "p"`)
	merged := named(t, localsOf(t, s, m, "merged", "merged"), "point")
	if merged.Removed != (jdk.Major >= 23) || merged.Removed && named(t, merged.Fields, "x").Value != "7" {
		t.Errorf("the merge of two allocations is %+v", merged)
	}
}

func checkDeoptimized(t *testing.T, s stacks, m mode) {
	t.Helper()
	waiting, _ := s.find(t, "deoptimized", "deoptimized")
	if waiting.Deoptimized != (m.compiler != "") {
		t.Errorf("deoptimized = %v", waiting.Deoptimized)
	}
	expect(t, "a deoptimized frame", waiting.Locals[1:], "Values$Shape shape = Values$Shape@", "int kept = 99", "int corners = 3")
	trapped, _ := s.find(t, "trapped", "trapped")
	if (trapped.Kind == "interpreted") != (m.name != c1.name) {
		t.Errorf("the frame that met a trap is %s", trapped.Kind)
	}
	expect(t, "a frame that met a trap", trapped.Locals[1:], "int gone = "+m.ifKept("55"), "int kept = 66")
}

func TestValuesAppearOnlyWhenAskedFor(t *testing.T) {
	core := testbed.JDK(t, "17").Idle(t, interpreted.values()).Path
	for _, command := range []string{"stacks", "triage"} {
		if out := testbed.Run(t, command, core, "--format", "json").Stdout; strings.Contains(out, `"locals"`) || !strings.Contains(out, "primitives") {
			t.Errorf("%s shows values, or no frames:\n%s", command, out)
		}
	}
	if out := testbed.Run(t, "stacks", core, "--locals", "--thread", "dead").Stdout; !strings.Contains(out, `java.lang.String label = "alive"`) {
		t.Errorf("the text lacks a value:\n%s", out)
	}
}

func TestLocalsWithoutTable(t *testing.T) {
	for version, m := range map[string]mode{"8": c2, "17": c1, "25": interpreted} {
		t.Run(version, func(t *testing.T) {
			scenario := m.values()
			scenario.Script = "javac -g:none Values.java"
			s := withLocals(t, testbed.JDK(t, version).Idle(t, scenario).Path)
			expect(t, "primitives", localsOf(t, s, m, "primitives", "primitives"),
				"Values this = Values@", "boolean arg0 = true", "byte arg1 = -7", "char arg2 = 'é'", "short arg3 = 300", "int arg4 = 123456",
				"long arg5 = -5000000000", "float arg6 = 1.5", "double arg7 = -2.25", "int slot11 = 123756", "long slot12 = -15000000000",
				"float slot14 = 0.75", "double slot15 = -4.5", "int slot17 = 0", "int slot18 = 42", "long slot19 = 1250999896491", "double slot21 = 1.0E-5")
			// Slot 4 has a reference on one path only. The collection has since moved its object, or freed it.
			expect(t, "dead", localsOf(t, s, m, "dead", "dead")[2:], `java.lang.String arg2 = "alive"`, "int slot3 = "+m.ifKept("16"))
			if !slices.ContainsFunc(s.Notes, func(note string) bool { return strings.Contains(note, "javac -g") }) {
				t.Errorf("notes = %q, want one about javac -g", s.Notes)
			}
		})
	}
}

func TestLocalsAtSafepoint(t *testing.T) {
	eachStop(t, func(t *testing.T, jdk *testbed.Runtime, m mode) {
		s := withLocals(t, jdk.Crash(t, m.stopped()).Path)
		locals := localsOf(t, s, m, "spinning", "hotSpin")
		count, err := strconv.ParseInt(named(t, locals, "count").Value, 10, 64)
		if err != nil || count == 0 {
			t.Fatalf("count is not a number of turns: %+v", locals)
		}
		if m.compiler != "" { // the interpreter stops at any bytecode, and so between the steps
			double, _ := strconv.ParseFloat(named(t, locals, "real").Value, 64)
			if double != float64(count)+0.5 {
				t.Errorf("real = %v after %d turns", double, count)
			}
			expect(t, "values in registers", slices.DeleteFunc(locals, func(v variable) bool { return v.Name == "real" }),
				`java.lang.String label = "spin"`, fmt.Sprintf("int[] cell = int[1]@ {%d}", int32(count)), fmt.Sprint("long count = ", count),
				fmt.Sprint("long triple = ", 3*count), fmt.Sprint("int low = ", int32(count)), fmt.Sprint("float sign = ", 2.5-5*float64(count%2)))
		}
		static, _ := s.find(t, "static", "hotStatic")
		expect(t, "a native method", static.Locals, `java.lang.String arg0 = "text"`, "int arg1 = "+m.ifKept("7"), "java.lang.Object arg2 = null")
		locked, _ := s.find(t, "locked", "hotLocked")
		want := []string{"Stopped this = Stopped@", "long arg0 = " + m.ifKept("8")}
		for i, letter := range "abcdef" {
			want = append(want, fmt.Sprintf(`java.lang.String arg%d = "%c"`, i+1, letter))
		}
		expect(t, "a native method with arguments on the stack", locked.Locals, want...)
	})
}

func TestLocalsUnderOtherCollectors(t *testing.T) {
	eachSetup(t, func(t *testing.T, jdk *testbed.Runtime, s setup) {
		core := jdk.Idle(t, s.scenario()).Path
		values := withLocals(t, core)
		checkValues(t, values, s.mode)
		order := named(t, localsOf(t, values, s.mode, "references", "references"), "order").Address
		if inside := what(t, core, order+17)[0]; inside.Start != order || named(t, inside.Object.Fields, "code").Value != `"A-17"` {
			t.Errorf("an address inside an object is %+v", inside)
		}
	},
		setup{"25", c2, "-XX:+UseZGC"},
		setup{"11", c2, "-XX:+UseParallelGC -XX:HeapBaseMinAddress=70g"},
		setup{"17", c2, "-XX:+UseShenandoahGC"},
		setup{"17", interpreted, "-XX:+UseZGC"},
		setup{"25", c1, "-XX:+UseG1GC -XX:+UseCompactObjectHeaders"},
	)
}

// TestLocalsOfVirtualThreads reads stack chunks that a collection has moved, and has packed or coloured.
func TestLocalsOfVirtualThreads(t *testing.T) {
	eachSetup(t, func(t *testing.T, jdk *testbed.Runtime, c setup) {
		// In JDK 21 a thread that holds a monitor keeps its carrier.
		core := jdk.Idle(t, c.scenario().With("virtual").WithFlags("-Djdk.virtualThreadScheduler.parallelism=4")).Path
		s := withLocals(t, core)
		if tid := s.thread(t, "references").TID; tid != 0 {
			t.Errorf("the thread is mounted on %d", tid)
		}
		checkValues(t, s, c.mode)
		checkRemoved(t, s, jdk, c.mode)
		if got := s.detail(t, core, "dead", "dead").referenced(); len(got) == 0 || got[0] != `"alive"` {
			t.Errorf("the frame's slots refer to %q", got)
		}
	},
		setup{"21", interpreted, "-XX:+UseSerialGC"},
		setup{"25", c2, "-XX:+UseZGC"},
		setup{"21", c2, "-XX:+UseG1GC"},
		setup{"25", c1, "-XX:+UseG1GC"},
		setup{"25", interpreted, "-XX:+UseZGC"},
	)
}

func TestLocalsOfNewestUnderEachCollector(t *testing.T) {
	heaptest.Newest(t, func(t *testing.T, jdk *testbed.Runtime, collector heaptest.Setup) {
		for _, threads := range []string{"platform", "virtual"} {
			t.Run(threads, func(t *testing.T) {
				scenario := setup{mode: c2, more: "-Xmx160m " + strings.Join(collector.Flags, " ")}.scenario()
				if threads == "virtual" {
					scenario = scenario.With("virtual")
				}
				values := withLocals(t, strconv.Itoa(jdk.Start(t, scenario).Pid))
				checkValues(t, values, c2)
				checkRemoved(t, values, jdk, c2)
			})
		}
	})
}

func TestLocalsOfLiveProcess(t *testing.T) {
	jvm := testbed.JDK(t, "21").Start(t, c2.values())
	checkValues(t, withLocals(t, strconv.Itoa(jvm.Pid)), c2)
}

func TestLocalsInPack(t *testing.T) {
	core, dir := testbed.JDK(t, "21").Idle(t, c2.values()).Path, t.TempDir()
	with, without := filepath.Join(dir, "with"), filepath.Join(dir, "without")
	testbed.Run(t, "pack", core, "--locals", "-o", with)
	testbed.Run(t, "pack", core, "-o", without)
	s := withLocals(t, with)
	checkValues(t, s, c2)
	_, number := s.find(t, "locked", "locked")
	if got, want := frameOf(t, with, "locked", number), frameOf(t, core, "locked", number); !reflect.DeepEqual(got, want) {
		t.Errorf("the pack has the frame as\n%+v, and the core as\n%+v", got, want)
	}
	if result := testbed.Run(t, "stacks", "--locals", without); result.ExitCode != 1 || !strings.Contains(result.Stderr, "pack --locals") {
		t.Errorf("a pack without values gives %+v", result)
	}
}
