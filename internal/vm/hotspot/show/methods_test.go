package show_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"corewalk/internal/testbed"
)

type lineEntry struct {
	NativeOffset int `json:"native_offset"`
	Offset, Line int
	Inlined      []frame
}

type method struct {
	Class, Function, Signature, Compiler string
	Tier, ID                             int
	Retired                              bool
	Ranges                               []struct{ Start, End address }
	Lines                                []lineEntry
}

func methods(t *testing.T, args ...string) []method {
	t.Helper()
	return testbed.JSON[struct{ Methods []method }](t, append([]string{"methods"}, args...)...).Methods
}

func TestMethodLines(t *testing.T) {
	eachMode(t, []mode{c1, c2}, func(t *testing.T, jdk *testbed.Runtime, m mode) {
		core := jdk.Idle(t, m.values()).Path
		outer, _ := withLocals(t, core).find(t, "inlined", "outer")
		found := methods(t, core, "values::OUT*r", "--lines")
		if len(found) != 1 || found[0].Signature != "Values.outer(boolean, int)" || found[0].Compiler != m.compiler || found[0].Retired {
			t.Fatalf("found %+v", found)
		}
		body := found[0].Ranges[0]
		i := slices.IndexFunc(found[0].Lines, func(e lineEntry) bool { return body.Start+address(e.NativeOffset) == outer.PC })
		if i < 0 || outer.PC >= body.End {
			t.Fatalf("no line is for %v in %+v", outer.PC, found[0])
		}
		// The offsets are those of the two calls in the bytecode.
		if e := found[0].Lines[i]; e.Offset != 20 || e.Line != m.values().Line(t, "outer") ||
			len(e.Inlined) != 1 || e.Inlined[0].Function != "inner" || e.Inlined[0].Offset != 5 || e.Inlined[0].Line != m.values().Line(t, "inner") {
			t.Errorf("the line of the call is %+v", e)
		}
		if old := methods(t, core, "Values.deoptimized"); len(old) != 1 || !old[0].Retired || old[0].Lines != nil {
			t.Errorf("invalidated code is listed as %+v", old)
		}
	})
}

func TestMethodsAgreeWithJcmd(t *testing.T) {
	listed := regexp.MustCompile(`(?m)^(\d+) (\d) 0 \S+\.([^.(]+)\(.* \[0x\w+, (0x\w+) - (0x\w+)\]`)
	for _, version := range append([]string{"11", "25"}, testbed.NewestJDKs()...) {
		t.Run(version, func(t *testing.T) {
			scenario := mode{}.values()
			scenario.Jcmd = []string{"Compiler.codelist"}
			core := testbed.JDK(t, version).Idle(t, scenario)
			got := map[string]bool{}
			for _, m := range methods(t, core.Path, "--lines") {
				got[fmt.Sprint(m.ID, m.Tier, m.Function, m.Ranges[0].Start, m.Ranges[len(m.Ranges)-1].End)] = true
			}
			rows := listed.FindAllStringSubmatch(core.Jcmd["Compiler.codelist"], -1)
			if len(rows) < 30 {
				t.Fatalf("jcmd lists only %d methods", len(rows))
			}
			for _, row := range rows {
				number := func(i int) uint64 { n, _ := strconv.ParseUint(row[i], 0, 64); return n }
				if !got[fmt.Sprint(number(1), number(2), row[3], address(number(4)), address(number(5)))] {
					t.Errorf("missing: %s", row[0])
				}
			}
		})
	}
}
