package hotspot_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// rebuild writes the classes that match a pattern, and returns their folder.
func rebuild(t *testing.T, core, pattern string) (folder string, classes []report.LoadedClass) {
	t.Helper()
	folder = t.TempDir()
	answer := testbed.JSON[report.LoadedClasses](t, "class", core, pattern, "-o", folder)
	if len(answer.Gaps) > 0 || len(answer.Classes) == 0 {
		t.Fatalf("%d classes, with gaps %+v", len(answer.Classes), answer.Gaps)
	}
	return folder, answer.Classes
}

func javap(t *testing.T, jdk *testbed.Runtime, args ...string) string {
	t.Helper()
	return jdk.Run(t, t.TempDir(), "javap", append([]string{"-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-p"}, args...)...)
}

// requireSameFiles compares all that javap says of two builds of some classes, but for the order of attributes and members.
func requireSameFiles(t *testing.T, jdk *testbed.Runtime, original, rebuilt string, names ...string) {
	t.Helper()
	ofFile := regexp.MustCompile(`^(Classfile|Last modified|\S+ checksum)`)
	lines := func(folder string) (all []string) {
		for line := range strings.Lines(javap(t, jdk, append([]string{"-v", "-cp", folder}, names...)...)) {
			if line = strings.Join(strings.Fields(line), " "); !ofFile.MatchString(line) {
				all = append(all, line)
			}
		}
		slices.Sort(all)
		return all
	}
	if diff := cmp.Diff(lines(original), lines(rebuilt)); diff != "" {
		t.Errorf("the rebuilt classes differ:\n%.4000s", diff)
	}
}

func TestClassFilesEqualTheirOriginals(t *testing.T) {
	scenario := testbed.Scenario{
		Dir: "java/classes", CompilerFlags: []string{"-parameters", "-encoding", "UTF-8"}, Flags: []string{"-javaagent:agent.jar"}, NoThreadDump: true,
		Script: `printf 'Premain-Class: Classes\nCan-Redefine-Classes: true\n' >manifest && jar cfm agent.jar manifest Classes.class`,
	}
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Idle(t, scenario).Path
		folder, classes := rebuild(t, core, "*")
		requireSameFiles(t, jdk, jdk.Build(t, scenario), folder, "Classes", "Classes$Mark", "Classes$Colour", "Classes$Left", "Classes$Unlinked", "Classes$Ledger", "Classes$1")

		var files []string
		changed := regexp.MustCompile(`^Classes.(Twin|Odd|Partial|\$Lambda)|\$Proxy`)
		for _, class := range classes {
			if changed.MatchString(class.Name) {
				files = append(files, class.File)
			}
		}
		text := javap(t, jdk, append([]string{"-c"}, files...)...)
		for part, want := range map[string]int{
			"String edited": 1, "String second": 1, "String before": 1, // the agent's, the second loader's and the odd one's
			"Method Classes.lambda$main$": 2, "public final java.lang.String side()": 1, "String other()": 1, // the last is only the proxy's
		} {
			if got := strings.Count(text, part); got != want {
				t.Errorf("%q is there %d times, want %d", part, got, want)
			}
		}
		if !slices.Contains(files, filepath.Join(folder, "Classes_Odd_.class")) {
			t.Errorf("an odd name is not made safe: %q", files)
		}
		requireListingAsJavap(t, jdk, core, filepath.Join(folder, "Classes$Ledger.class"))
	})
}

func requireListingAsJavap(t *testing.T, jdk *testbed.Runtime, core, file string) {
	t.Helper()
	class := testbed.JSON[report.LoadedClasses](t, "class", core, "classes$ledger").Classes[0]
	var want, got []string
	for _, match := range regexp.MustCompile(`(?m)^ +\d+: ([a-z]\w+)`).FindAllStringSubmatch(javap(t, jdk, "-c", file), -1) {
		want = append(want, match[1])
	}
	for _, method := range class.Methods {
		for _, in := range method.Bytecode {
			got = append(got, in.Opcode)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(got) < 100 {
		t.Errorf("%d opcodes:\n%s", len(got), diff)
	}
	text := testbed.Run(t, "class", core, "Classes$Ledger").Stdout
	for _, part := range []string{
		"AppClassLoader@0x", "static final long LIMIT = 1099511627776L", `ODD = "nul\u0000, é and 😀"`, "native void elsewhere()",
		"java.util.List.add(java.lang.Object): boolean", "catches java.lang.RuntimeException", "int[][], 2",
	} {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in:\n%.5000s", part, text)
		}
	}
}

func TestRecordsAndSealedClasses(t *testing.T) {
	scenario := testbed.Scenario{Dir: "java/records", NoThreadDump: true}
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		if jdk.Major < 17 {
			t.Skip("it has none")
		}
		folder, _ := rebuild(t, jdk.Idle(t, scenario).Path, "Records")
		requireSameFiles(t, jdk, jdk.Build(t, scenario), folder, "Records", "Records$Shape", "Records$Dot", "Records$Path")
	})
}

func TestRebuiltApplicationRuns(t *testing.T) {
	jar := filepath.Join(testbed.Unpacked(t, "libh2-java"), "usr/share/java/h2.jar")
	test := func(t *testing.T, jdk *testbed.Runtime) {
		core := jdk.Idle(t, testbed.Scenario{Dir: "java/database", Command: []string{"java", "-Xmx64m", "-cp", ".:" + jar, "Database"}, NoThreadDump: true})
		folder, classes := rebuild(t, core.Path, "*")
		// The JDK's own classes are found before these. H2 also reads texts from its jar.
		resources := t.TempDir()
		jdk.Run(t, resources, "jar", "xf", jar, "org/h2/util/data.zip", "org/h2/res")
		const answer = "READY item 6 17982.25"
		if output := jdk.Run(t, folder, "java", "-cp", folder+":"+resources, "Database", "end"); !strings.Contains(output, answer) {
			t.Errorf("the rebuilt program says:\n%s", output)
		}
		var names []string
		for _, class := range classes {
			if strings.HasPrefix(class.Name, "org.h2.") && !strings.Contains(class.Name, "$$Lambda") {
				names = append(names, class.Name)
			}
		}
		// Only the order of methods can differ.
		methods := func(path string) []string {
			text := regexp.MustCompile(`(?m)^(}|.*{|Compiled from.*)$`).ReplaceAllString(javap(t, jdk, append([]string{"-c", "-cp", path}, names...)...), "\n$1\n")
			blocks := regexp.MustCompile(`\n\n+`).Split(text, -1)
			slices.Sort(blocks)
			return blocks
		}
		if diff := cmp.Diff(methods(jar), methods(folder)); diff != "" || len(names) < 300 {
			t.Errorf("of %d classes:\n%.4000s", len(names), diff)
		}
	}
	if testbed.Thorough() {
		testbed.EveryJDK(t, test)
	} else {
		test(t, testbed.JDK(t, "17"))
	}
}

func TestClassKeepsFilesThatExist(t *testing.T) {
	jdk := testbed.JDK(t, "17")
	core := jdk.Idle(t, testbed.Scenario{Dir: "java/records", NoThreadDump: true}).Path
	folder := t.TempDir()
	mine := filepath.Join(folder, "Records$Shape.class")
	if err := os.WriteFile(mine, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	result := testbed.Run(t, "class", core, "Records", "-o", folder)
	content, _ := os.ReadFile(mine)
	if left, _ := os.ReadDir(folder); result.ExitCode != 1 || string(content) != "mine" || len(left) != 1 {
		t.Errorf("exit code %d, %d files, and %.20q in the one that was there", result.ExitCode, len(left), content)
	}
	if result := testbed.Run(t, "class", core, "no.such.Class"); result.ExitCode != 1 || !strings.Contains(result.Stderr, "no loaded class matches") {
		t.Errorf("exit code %d: %s", result.ExitCode, result.Stderr)
	}
}

func TestWholeNameChoosesOneClass(t *testing.T) {
	core := testbed.JDK(t, "17").Idle(t, testbed.Scenario{Dir: "java/records", NoThreadDump: true}).Path
	for pattern, wantsOthers := range map[string]bool{
		"java.lang.String": false, "java/lang/String.class": false, "java.lang.String*": true, "java.lang.string": true, "lang.String": true,
	} {
		var names []string
		for _, class := range testbed.JSON[report.LoadedClasses](t, "class", core, pattern, "--brief").Classes {
			names = append(names, class.Name)
		}
		if names[0] != "java.lang.String" || !slices.Contains(names, "java.lang.String$CaseInsensitiveComparator") || slices.Contains(names, "java.lang.StringBuilder") != wantsOthers {
			t.Errorf("%s chooses %q", pattern, names)
		}
	}
}
