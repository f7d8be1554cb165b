//go:build linux

package targettest

import (
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

func TestHeapCommandsSpellClassesAsTheLanguageDoes(t *testing.T) {
	jdk, mono := testbed.JDK(t, "21"), testbed.Mono(t, "6.8")
	idle := func(dir string) string { return jdk.Idle(t, testbed.Scenario{Dir: dir, NoThreadDump: true}).Path }
	jvm, otherJVM := idle("java/incident"), idle("java/jam")
	clr := mono.Crash(t, testbed.Scenario{Dir: "csharp/hello", Args: []string{"crash"}}).Path
	for _, c := range []struct {
		args       []string
		text, json string
	}{
		{[]string{"classes", jvm}, " byte[]", `"[B"`},
		{[]string{"leaks", jvm}, " byte[]", `"[B"`},
		{[]string{"path", jvm, "[B"}, "× byte[]", `"[B"`},
		{[]string{"path", jvm, "byte[]"}, "× byte[]", `"[B"`},
		{[]string{"diff", otherJVM, jvm}, " byte[]", `"[B"`},
		{[]string{"classes", clr}, " string[]", `"System.String[]"`},
		{[]string{"path", clr, "System.String[]"}, "string[]", `"System.String[]"`},
		{[]string{"path", clr, "string", "--top", "0"}, "→ string[", `"System.String[`},
	} {
		args := append([]string{"heap"}, c.args...)
		if got := testbed.Run(t, args...).Stdout; !strings.Contains(got, c.text) || strings.Contains(got, strings.Trim(c.json, `"`)) {
			t.Errorf("%q: want %q, and no %s, in:\n%s", args, c.text, c.json, got)
		}
		if got := testbed.Run(t, append(args, "--format", "json")...).Stdout; !strings.Contains(got, c.json) {
			t.Errorf("%q: no %s in JSON", args, c.json)
		}
	}
	// A lambda's address differs between processes.
	if got := testbed.Run(t, "heap", "diff", otherJVM, jvm, "--top", "0").Stdout; !strings.Contains(got, "$$Lambda\n") || strings.Contains(got, "/0x") {
		t.Errorf("want lambdas with no address in:\n%s", got)
	}
}
