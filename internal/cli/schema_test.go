package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/spf13/cobra"

	"corewalk/internal/testbed"
)

// strictSchema loads the published schema, and forbids the keys that it does not know.
func strictSchema(t *testing.T) *jsonschema.Compiler {
	t.Helper()
	file, err := os.Open("../../docs/schema.json")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	document, err := jsonschema.UnmarshalJSON(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, def := range document.(map[string]any)["$defs"].(map[string]any) {
		if def := def.(map[string]any); def["properties"] != nil {
			def["additionalProperties"] = false
		}
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler
}

// jsonRuns returns command lines by the name of their answer in the schema.
func jsonRuns(t *testing.T) map[string][][]string {
	t.Helper()
	jdk, mono, native := testbed.JDK(t, "21"), testbed.Mono(t, "6.8"), testbed.Native(t)
	hung := jdk.Idle(t, testbed.Scenario{Dir: "java/incident", NoThreadDump: true}).Path
	crashed := jdk.Crash(t, testbed.Scenario{Dir: "java/hello", Args: []string{"crash"}}).Path
	monoCrash := mono.Crash(t, testbed.Scenario{Dir: "csharp/hello", Args: []string{"crash"}})
	live := fmt.Sprint(native.Start(t, testbed.Scenario{Dir: "c/verdict", Args: []string{"spin"}}).Pid)
	assembly := filepath.Join(monoCrash.Dir, "hello.exe")
	out, trace := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "trace")
	if err := os.WriteFile(trace, []byte("  at Hello.Main () [0x00001] in <0123456789abcdef0123456789abcdef>:0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	each := func(command ...string) (runs [][]string) {
		for _, target := range []string{hung, crashed, monoCrash.Path, live} {
			runs = append(runs, slices.Concat(command, []string{target}))
		}
		return runs
	}
	type frames struct{ Frames []struct{ PC string } }
	type locks struct{ Locks []struct{ Address string } }
	places := []string{"what", hung, "0x1", "Integer.MAX_VALUE", "System.out", testbed.JSON[locks](t, "locks", hung).Locks[0].Address}
	for _, frame := range testbed.JSON[struct{ Threads []frames }](t, "stacks", hung).Threads[0].Frames {
		places = append(places, frame.PC)
	}
	return map[string][][]string{
		"Triage":        each("triage"),
		"Stacks":        append(each("stacks", "--locals"), []string{"stacks", live, "--samples", "2"}),
		"Locks":         each("locks"),
		"Modules":       each("modules"),
		"Pack":          each("pack", "--force", "-o", out),
		"Capture":       {{"capture", live, "--force", "-o", out}},
		"FrameDetail":   {{"frame", hung, "transfer-1", "0"}, {"frame", hung, "transfer-1", "10"}, {"frame", monoCrash.Path, "#1", "9"}},
		"What":          {places},
		"Methods":       {{"methods", hung, "--lines"}, {"methods", hung, "no such method"}},
		"LoadedClasses": {{"class", hung, "Bank"}, {"class", hung, "java.util.HashMap", "--force", "-o", t.TempDir()}},
		"RuntimeState":  {{"vm", hung, "--properties"}, {"vm", crashed}, {"vm", monoCrash.Path}},
		"Memory":        each("memory"),
		"MemoryDiff":    {{"memory", "diff", crashed, hung}, {"memory", "diff", live, live}},
		"HeapClasses":   {{"heap", "classes", hung}, {"heap", "classes", hung, "--retained", "--by", "loader"}},
		"HeapTop":       {{"heap", "top", hung}, {"heap", "top", hung, "Bank.RECEIPTS"}},
		"HeapLeaks":     {{"heap", "leaks", hung}},
		"HeapPath":      {{"heap", "path", hung, "Bank$Receipt"}},
		"HeapObjects":   {{"heap", "objects", hung, "Thread", "--where", "name != null", "--show", "name,holder.task.class,holder.group"}, {"heap", "objects", hung, "Runnable"}},
		"HeapFind":      {{"heap", "find", hung, "transfer"}, {"heap", "find", monoCrash.Path, "-i", "no such text"}},
		"HeapWaste":     {{"heap", "waste", hung}},
		"HeapLoaders":   {{"heap", "loaders", hung}, {"heap", "loaders", monoCrash.Path}},
		"HeapDiff":      {{"heap", "diff", crashed, hung}, {"heap", "diff", hung, hung}},
		"HeapDump":      {{"heap", "dump", crashed, "--force", "-o", out}},
		"Disassembly":   {{"il", assembly}},
		"Groups":        {{"group", hung, crashed, monoCrash.Path, trace}},
		"Check":         {{"check", assembly}},
		"Lines":         {{"lines", assembly, "Hello.Main"}},
		"Symbols":       {{"symbols", assembly, mono.Binary}},
		"Symbolicated":  {{"symbolicate", trace}},
	}
}

func TestEveryCommandKeepsToTheSchema(t *testing.T) {
	compiler, root, tried := strictSchema(t), NewCommand(), map[*cobra.Command]bool{}
	for answer, runs := range jsonRuns(t) {
		schema, err := compiler.Compile("schema.json#/$defs/" + answer)
		if err != nil {
			t.Fatal(err)
		}
		for _, args := range runs {
			cmd, _, _ := root.Find(args)
			tried[cmd] = true
			result := testbed.Run(t, slices.Concat(args, []string{"--format=json"})...)
			value, err := jsonschema.UnmarshalJSON(strings.NewReader(result.Stdout))
			if err == nil {
				err = schema.Validate(value)
			}
			if err != nil {
				t.Errorf("%q: %.1000s\n%s", args, err, result.Stderr)
			}
		}
	}
	for commands := root.Commands(); len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		if cmd := commands[0]; cmd.Flags().Lookup("format") != nil && !tried[cmd] {
			t.Errorf("%s prints JSON: add a run of it to jsonRuns", cmd.CommandPath())
		}
	}
}
