package lines

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/testbed"
)

func parse(t testing.TB, name string) *elfimage.File {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	file, err := elfimage.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func build(t testing.TB, script string) string {
	return testbed.Native(t).Build(t, testbed.Scenario{Dir: "c/busy", Script: script})
}

// addr2line returns a tool's answer for each address, in the form of describe.
func addr2line(t *testing.T, tool, name string, addrs []mem.Addr) (answers []string) {
	t.Helper()
	args := []string{"-a", "-f", "-i", "-e", name}
	for _, addr := range addrs {
		args = append(args, addr.String())
	}
	output, _ := exec.Command(tool, args...).Output() // elfutils fails if the last address has no line
	for _, answer := range regexp.MustCompile(`(?m)^0x[0-9a-f]+\n`).Split(string(output), -1)[1:] {
		var calls []Call
		for _, call := range regexp.MustCompile(`(?m)^(.*?)(?: inlined at .*)?\n([^:\n]*):(\d+|\?)`).FindAllStringSubmatch(answer, -1) {
			line, _ := strconv.Atoi(call[3])
			calls = append(calls, Call{call[1], Position{File: call[2], Line: line}})
		}
		answers = append(answers, describe(calls))
	}
	if len(answers) != len(addrs) {
		t.Fatalf("%s gave %d answers for %d addresses", tool, len(answers), len(addrs))
	}
	return answers
}

// describe leaves out the name of the outermost function, which the tools take from the symbol table.
func describe(calls []Call) (text string) {
	for i, call := range calls {
		if call.Line != 0 {
			text += fmt.Sprintf("%s:%d ", path.Base(call.File), call.Line)
		}
		if i < len(calls)-1 {
			text += "in " + call.Function + " at "
		}
	}
	return text
}

// agree compares a table with two other readers, at addresses spread over the code. It must match
// one, since each has faults: binutils with DWARF 5's file numbers and C++ names, elfutils with
// inlined calls that lie in several pieces.
func agree(t *testing.T, name string, table *Table, code mem.Range, byClang bool) {
	t.Helper()
	var addrs []mem.Addr
	for addr := code.Start; addr < code.End; addr += mem.Addr(code.Size()/300 + 1) {
		addrs = append(addrs, addr)
	}
	binutils := addr2line(t, testbed.Tool(t, "binutils", "addr2line"), name, addrs)
	elfutils := addr2line(t, testbed.Tool(t, "elfutils", "eu-addr2line"), name, addrs)
	if byClang { // both misread some of its output
		elfutils = addr2line(t, testbed.Tool(t, "llvm", "llvm-addr2line"), name, addrs)
	}
	inlined := 0
	for i, addr := range addrs {
		calls := table.At(addr)
		if got := describe(calls); got != binutils[i] && got != elfutils[i] {
			t.Fatalf("at %v: %q, want %q or %q", addr, got, binutils[i], elfutils[i])
		}
		inlined += max(len(calls)-1, 0)
	}
	if inlined == 0 {
		t.Error("no address lay in an inlined call")
	}
}

func text(file *elfimage.File) mem.Range {
	return mem.Span(file.Section(".text").Addr, mem.Offset(file.Section(".text").Size))
}

const templates = `cat >t.cc <<EOF
#include <algorithm>
#include <map>
#include <vector>
int main(int n, char **) {
    std::vector<int> v(n);
    std::map<int, int> m;
    std::sort(v.begin(), v.end(), [&](int a, int b) { return m[a] < b; });
    return v[0];
}
EOF
`

func TestAgreesWithAddr2line(t *testing.T) {
	testbed.Tool(t, "g++", "g++")
	for _, script := range []string{
		"g++ -O2 -g -o t t.cc", "g++ -O2 -gdwarf-3 -gz -o t t.cc",
		"g++ -O2 -g -o t t.cc && objcopy -R .debug_aranges t bare",
		"g++ -O2 -g -o t t.cc && cp t u && dwz -m shared t u",
		"g++ -O2 -g -o t t.cc && cp t u && cp t whole && dwz -5 -m shared t u",
	} {
		t.Run(script, func(t *testing.T) {
			testbed.Tool(t, "dwz", "dwz")
			dir := build(t, templates+script)
			file, shared := parse(t, filepath.Join(dir, "t")), (*elfimage.File)(nil)
			if strings.Contains(script, "dwz") {
				shared = parse(t, filepath.Join(dir, "shared"))
			} else if strings.Contains(script, "bare") {
				file = parse(t, filepath.Join(dir, "bare"))
			}
			reference := filepath.Join(dir, "t")
			if strings.Contains(script, "whole") { // the tools don't read .debug_sup
				reference = filepath.Join(dir, "whole")
			}
			agree(t, reference, New(file, Companions{Supplement: shared}), text(file), false)
		})
	}
}

func TestLargeLibraryAgreesWithAddr2line(t *testing.T) {
	name := testbed.Mono(t, "6.12").DebugFile(t)
	file := parse(t, name)
	table := New(file, Companions{})
	agree(t, name, table, text(file), false)
	for function := range table.Functions() {
		table.At(function.Start)
	}
	if err := table.Lost(); err != nil {
		t.Errorf("reading all of it: %v", err)
	}
}

func FuzzTable(f *testing.F) {
	for _, version := range []string{"4", "5"} {
		seed := parse(f, filepath.Join(build(f, "gcc -O2 -shared -fPIC -nostdlib -Wl,-N -gdwarf-"+version+" -o t busy.c"), "t"))
		f.Add(seed.Data, uint64(text(seed).Start))
	}
	f.Fuzz(func(_ *testing.T, data []byte, start uint64) {
		if file, err := elfimage.Parse(data); err == nil {
			table := New(file, Companions{Supplement: file})
			for addr := range mem.Addr(16) {
				table.At(mem.Addr(start) + addr*50)
			}
			for function := range table.Functions() {
				table.At(function.Start)
			}
			file.Supplement()
			file.DebugID()
		}
	})
}
