package inspect_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestWhatTakesNamesAndShowsWhatGDBDoes(t *testing.T) {
	native := testbed.Native(t)
	core := native.Idle(t, testbed.Scenario{Dir: "c/traced", CFlags: []string{"-pthread"}})
	what := func(args ...string) report.Place {
		return testbed.JSON[report.What](t, append([]string{"what", core.Path}, args...)...).Places[0]
	}
	oracle := native.Run(t, core.Dir, testbed.Tool(t, "gdb", "gdb"), "-nx", "-batch", "-ex", "x/30i main", "-ex", `printf "block=%p\n", block`, "traced", core.Path)
	rows := regexp.MustCompile(`(0x\w+) <main(?:\+(\d+))?>:\s+(\w+)(.*)`).FindAllStringSubmatch(oracle, -1)
	if len(rows) != 30 {
		t.Fatalf("gdb says:\n%s", oracle)
	}
	place := what("main+"+rows[15][2], "--instructions", "14")
	if len(place.Instructions) != 29 || !place.Instructions[14].Current || place.Memory != nil {
		t.Fatalf("%+v", place)
	}
	for i, in := range place.Instructions {
		if want := rows[i+1]; in.Address.String() != want[1] || !strings.HasPrefix(in.Text, want[3]) || !strings.Contains(want[4], in.Target) {
			t.Errorf("%+v, and gdb says %s", in, want[0])
		}
	}

	variable := what("block")
	block := variable.Memory.Words[0]
	if variable.Symbol != "block" || !strings.Contains(oracle, fmt.Sprintf("block=%v\n", block)) {
		t.Fatalf("%+v", variable)
	}
	if got := what((block + 65).String(), "--bytes", "3").Memory; got.Bytes != "414243" || got.Unavailable != "" {
		t.Errorf("%+v", got)
	}
	if text := testbed.Run(t, "what", core.Path, (block + 64).String()).Stdout; !strings.Contains(text, "4746454443424140 4f4e4d4c4b4a4948  @ABCDEFGHIJKLMNO") {
		t.Errorf("raw memory:\n%s", text)
	}
	if library := what("[libc.so.6+0x1]", "--bytes", "3"); library.Module != "libc.so.6" || library.Memory.Bytes != fmt.Sprintf("%x", "ELF") {
		t.Errorf("%+v", library)
	}
	if got := what("0x10"); got.Memory != nil || len(got.Instructions) > 0 {
		t.Errorf("%+v", got)
	}
	if got := testbed.JSON[report.What](t, "what", core.Path, "no_such_symbol", "main"); len(got.Places) != 1 || len(got.Gaps) != 1 {
		t.Errorf("with one name of two unknown: %+v", got)
	}
	for word, code := range map[string]int{"no_such_symbol": 1, "0xZZ": 2} {
		if result := testbed.Run(t, "what", core.Path, word); result.ExitCode != code || !strings.Contains(result.Stderr, word) {
			t.Errorf("%s: exit code %d: %s", word, result.ExitCode, result.Stderr)
		}
	}
}

func TestWhatTellsCodeFromWhatLooksLikeIt(t *testing.T) {
	core := testbed.Native(t).Idle(t, testbed.Scenario{Dir: "c/lookalikes", CFlags: []string{"-Wl,-z,noseparate-code"}})
	places := testbed.JSON[report.What](t, "what", core.Path, "primes", "chosen", "main").Places
	if constant := places[0]; constant.Kind != model.PlaceModule || len(constant.Instructions) > 0 || constant.Memory == nil || constant.Memory.Words[1] != 3 {
		t.Errorf("a constant among code: %+v", constant)
	}
	for i, isResolver := range []bool{true, false} {
		if code := places[1+i]; code.Kind != model.PlaceCode || strings.Contains(code.Summary, "resolver") != isResolver {
			t.Errorf("%+v", code)
		}
	}
}
