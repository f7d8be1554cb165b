package cli

import (
	"encoding/base64"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/cil/ciltest"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestAssemblyCommands(t *testing.T) {
	sample := ciltest.SamplePath(t, testbed.PortablePDB)
	delegates := ciltest.Mono(t).Build(t, testbed.Scenario{Dir: "csharp/delegates"})
	alone := filepath.Join(t.TempDir(), "sample.exe")
	ciltest.Write(t, alone, ciltest.Read(t, sample))
	patcher, damaged := ciltest.Patch(t, sample), filepath.Join(t.TempDir(), "damaged.exe")
	patcher.Code(ciltest.Named(t, patcher.Image, cil.TableMethodDef, "Total"))[0] = 0x24
	ciltest.Write(t, damaged, patcher.Data)

	for _, c := range []struct {
		args []string
		code int
		want string // a pattern for stdout and then stderr
	}{
		{[]string{"check", delegates}, 1, `(?s)Acme.Mute +0x02000002 +\[delegate-invoke\].*Acme.Odd +0x02000002 +\[delegate-base\].*Fix: .*2 problems`},
		{[]string{"check", sample}, 0, `No problems in 1 assembly`},
		{[]string{"check", sample, "--format=json"}, 0, `"problems": \[\]`},
		{[]string{"check", t.TempDir()}, 1, `no assemblies`},
		{[]string{"check", "/dev/zero"}, 1, `not a regular file`},
		{[]string{"il", sample, "--type", "Entry", "--method", "find"}, 0, `^\s+\.class .*Acme.Cache[^}]*\.class nested[^}]*Find<[^}]*\.line \d+[^}]*\}\s+\} // end.*\s+\} // end.*\n$`},
		{[]string{"il", sample, "--type", "Nothing"}, 1, `no type is named "Nothing"`},
		{[]string{"il", damaged}, 3, `(?s)// DAMAGED: IL_0000: 24 is not an opcode.*void Main\(\).*incomplete.*Acme.Program::Total`},
		{[]string{"il", sample, "--format=json", "--type=Tint"}, 0, `"il": "\\n.class public auto ansi sealed Acme.Tint`},
		{[]string{"lines", sample, "Total"}, 0, `(?s)Sample.cs:\d+:\d+ +to.*hidden.*Other.cs:900.*scope.*int total.*int square`},
		{[]string{"lines", sample, "Program.Later"}, 0, `(?s)MoveNext.*Sample.cs`},
		{[]string{"lines", sample, "Total", "IL_0fff"}, 1, `offset 0xfff is not in it`},
		{[]string{"lines", sample, "Total", "001a"}, 2, `not an IL offset`},
		{[]string{"lines", alone, "Total"}, 1, `no symbols.*--symbols`},
		{[]string{"lines", alone, "Total", "0", "--symbols", filepath.Dir(sample)}, 0, `IL_0000 +\S+Sample.cs`},
	} {
		got := testbed.Run(t, c.args...)
		if got.ExitCode != c.code || !regexp.MustCompile(c.want).MatchString(got.Stdout+got.Stderr) {
			t.Errorf("%q: exit code %d, want %d and %s\n%.2000s\n%s", c.args, got.ExitCode, c.code, c.want, got.Stdout, got.Stderr)
		}
	}

	at := testbed.JSON[report.Lines](t, "lines", sample, "Total", "1").Methods[0].At
	if at.Position.Line != ciltest.Sample("").Line(t, "total") || len(at.Locals) != 1 || at.Locals[0].Type != "int" {
		t.Errorf("at offset 1: %+v", at)
	}
}

func TestSymbolicateSaysWhenItFindsNoFrame(t *testing.T) {
	const frame = "  at Shop.Main () [0x00012] in <5e2b0000000000000000000000000007>:0\n"
	for input, warns := range map[string]bool{frame: false, base64.StdEncoding.EncodeToString([]byte(frame)): true} {
		for _, format := range []string{"text", "json"} {
			got := testbed.RunWith(t, func(cmd *exec.Cmd) { cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(input) }, "symbolicate", "--format", format)
			if got.ExitCode != 0 || strings.Contains(got.Stdout+got.Stderr, "has no frame") != warns {
				t.Errorf("%q as %s: %+v", input, format, got)
			}
		}
	}
}

func TestSymbolicateReadsStandardInput(t *testing.T) {
	dir := ciltest.Mono(t).Build(t, testbed.Scenario{Dir: "cil/traces"})
	trace := ciltest.Mono(t).Run(t, dir, "mono", "traces.exe")
	got := testbed.RunWith(t, func(cmd *exec.Cmd) { cmd.Dir, cmd.Stdin = dir, strings.NewReader(trace) }, "symbolicate")
	if got.ExitCode != 0 || strings.Count(got.Stdout, ".cs:") != 12 || !strings.Contains(got.Stdout, "no assembly has MVID") {
		t.Errorf("%+v", got)
	}
}
