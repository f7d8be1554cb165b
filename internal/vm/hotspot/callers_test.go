package hotspot_test

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// bytecodeSite is a bytecode index in the methods of one name.
type bytecodeSite struct {
	class, method string
	bci           int
}

// disassembly holds javap's text of each instruction. Overloads give a site several.
type disassembly struct {
	classes map[string]bool
	sites   map[bytecodeSite][]string
}

var (
	javapClass       = regexp.MustCompile(`^(?:\w+ )*(?:class|interface) ([\w.$]+)`)
	javapInstruction = regexp.MustCompile(`^ +(\d+): ([a-z].*)`)
	javapCallee      = regexp.MustCompile(`// \w*Method (?:.*\.)?"?([^.:"]+)"?:\(`)
)

// disassemble has javap print every class of these stacks that has a class file.
func disassemble(t *testing.T, jdk *testbed.Runtime, dir string, threads []thread) disassembly {
	t.Helper()
	wanted := map[string]bool{}
	for _, th := range threads {
		for _, f := range th.Frames {
			if f.Class != "" && !strings.Contains(f.Class, "/") && !strings.HasPrefix(f.Class, "java.lang.invoke.") {
				wanted[f.Class] = true
			}
		}
	}
	args := slices.AppendSeq([]string{"-c", "-p", "-cp", dir + ":" + jdk.Home + "/lib/tools.jar"}, maps.Keys(wanted))
	output, _ := exec.CommandContext(t.Context(), jdk.Bin("javap"), args...).Output() // generated classes have no file
	d := disassembly{classes: map[string]bool{}, sites: map[bytecodeSite][]string{}}
	var at bytecodeSite
	for line := range strings.SplitSeq(string(output), "\n") {
		if m := javapInstruction.FindStringSubmatch(line); m != nil {
			at.bci, _ = strconv.Atoi(m[1])
			d.sites[at] = append(d.sites[at], m[2])
		} else if m := javapClass.FindStringSubmatch(line); m != nil {
			at.class, d.classes[m[1]] = m[1], true
		} else if line == "  static {};" {
			at.method = "<clinit>"
		} else if open := strings.IndexByte(line, '('); open > 0 && strings.HasSuffix(line, ";") {
			if at.method = line[strings.LastIndexByte(line[:open], ' ')+1 : open]; at.method == at.class {
				at.method = "<init>"
			}
		}
	}
	if len(d.classes) < len(wanted)*9/10 {
		t.Fatalf("javap printed %d of %d classes", len(d.classes), len(wanted))
	}
	return d
}

// checkCallers holds that each Java frame stands at an instruction, and that one with a Java
// callee stands at a call of it.
func checkCallers(t *testing.T, d disassembly, threads []thread) {
	t.Helper()
	checked := 0
	for _, th := range threads {
		for i, caller := range th.Frames {
			if !d.classes[caller.Class] || caller.Offset == nil {
				continue
			}
			checked++
			instructions := d.sites[bytecodeSite{caller.Class, caller.Function, *caller.Offset}]
			callsNext := func(instruction string) bool { return i == 0 || canCall(instruction, th.Frames[i-1]) }
			if !slices.ContainsFunc(instructions, callsNext) {
				t.Errorf("frame %d, %s at %d, stands at %q in %v", i, caller.name(), *caller.Offset, instructions, th)
			}
		}
	}
	t.Logf("%d frames checked against their bytecode", checked)
	if checked < 100 {
		t.Error("that is too few to tell")
	}
}

func canCall(instruction string, callee frame) bool {
	switch {
	case callee.Class == "":
		return true // any bytecode can stop for a safepoint, and many call stubs
	case strings.HasPrefix(instruction, "invokedynamic"), strings.HasPrefix(instruction, "ldc"), strings.Contains(instruction, "java/lang/invoke/"):
		if strings.HasPrefix(callee.Class, "java.lang.invoke.") {
			return true
		}
	}
	m := javapCallee.FindStringSubmatch(instruction)
	return m != nil && m[1] == callee.Function
}
