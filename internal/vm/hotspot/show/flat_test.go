package show_test

import (
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

// Value classes are a preview of JDK 28.
func TestValueObjects(t *testing.T) {
	if !testbed.Thorough() {
		t.Skip("for make test-all")
	}
	core := testbed.JDK(t, "28").Idle(t, testbed.Scenario{
		Dir: "java/flat", NoThreadDump: true, CompilerFlags: []string{"--enable-preview", "--release", "28"},
		Flags: []string{
			"--enable-preview", "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet",
			compileCommand("exclude", "Flat::main"), compileCommand("exclude", "Flat::pause"),
		},
	}).Path
	wantAll := func(got testbed.Result, texts ...string) {
		t.Helper()
		for _, text := range texts {
			if !strings.Contains(got.Stdout, text) || got.ExitCode != 3 {
				t.Errorf("no %q in a partial answer: %+v", text, got)
			}
		}
	}
	wantAll(testbed.Run(t, "stacks", core, "--locals"), "some = Flat$Price {cents=950, tax=7}", "none = null", "methods that take value objects")
	wantAll(testbed.Run(t, "heap", "path", core, "Flat$Kept"), "Flat$Order.note.value", "it holds value objects in place")

	addressOf := func(class string) string {
		return testbed.JSON[struct{ Paths []struct{ Address string } }](t, "heap", "path", core, class).Paths[0].Address
	}
	wantAll(testbed.Run(t, "what", core, addressOf("Flat$Order"), addressOf("Flat$Price[]"), addressOf("java.lang.String[]")),
		"price.<present> = true", "price.cents = 950", "price.tax = 7", "refund.<present> = false", "note.value = Flat$Kept@", "units = 3",
		"fields: it holds value objects in place", "an object of class java.lang.String[]")
}
