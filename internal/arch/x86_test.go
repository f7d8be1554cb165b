package arch

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/testbed"
)

func code(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// listed is an instruction as objdump prints it.
type listed struct {
	pc   mem.Addr
	code []byte
	text string
}

func disassemble(t *testing.T, objdump string, args ...string) (list []listed) {
	t.Helper()
	output, err := exec.Command(objdump, append([]string{"-d", "--insn-width=16"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(bytes.NewReader(output)); lines.Scan(); {
		if fields := strings.SplitN(lines.Text(), "\t", 3); len(fields) == 3 {
			pc, _ := strconv.ParseUint(strings.Trim(fields[0], " :"), 16, 64)
			list = append(list, listed{mem.Addr(pc), code(t, fields[1]), fields[2]})
		}
	}
	return list
}

// The C library has SSE, AVX2, AVX-512 and transactional code, and its maths library x87 and FMA4.
func TestX86DecoderAgreesWithObjdump(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("this machine's libraries are not x86-64")
	}
	objdump, cpu := testbed.Tool(t, "binutils", "objdump"), AMD64()
	libraries := []string{"libc.so.6"}
	if testbed.Thorough() {
		libraries = append(libraries, "libm.so.6", "libmvec.so.1", "libstdc++.so.6")
	}
	flows := map[string]Flow{"call": FlowCall, "jmp": FlowJump, "ret": FlowReturn, "hlt": FlowStop, "ud2": FlowStop, "int3": FlowStop}
	prefixes := regexp.MustCompile(`^((notrack|bnd|repz|rep|lock|data16|cs|addr32|rex\S*) +)+`)
	onlyReads := regexp.MustCompile(`^(cmp[bwlq]?|test.?|push|bt[wlq]?|i?mul.?|i?div.?|call|jmp|nop.?)$`)
	for _, library := range libraries {
		list := disassemble(t, objdump, filepath.Join("/lib/x86_64-linux-gnu", library))
		if len(list) < 10000 {
			t.Fatalf("only %d instructions in %s", len(list), library)
		}
		for _, want := range list {
			text, _, _ := strings.Cut(prefixes.ReplaceAllString(want.text, ""), "#")
			mnemonic, operands, _ := strings.Cut(text, " ")
			operands = strings.TrimSpace(operands)
			if want.code[0] == 0x9b || mnemonic == "(bad)" { // objdump joins fwait to the next instruction
				continue
			}
			in, ok := cpu.Decode(append(want.code, make([]byte, 8)...), want.pc)
			flow := flows[mnemonic]
			if flow == FlowNext && (mnemonic[0] == 'j' || mnemonic == "xbegin") {
				flow = FlowBranch
			}
			if !ok || int(in.Len) != len(want.code) || in.Flow != flow && in.Flow != FlowPadding ||
				in.Target != 0 && !strings.HasPrefix(operands, in.Target.String()[2:]) {
				t.Fatalf("%x (%s) decodes as %+v", want.code, want.text, in)
			}
			for reg, names := range map[Reg]string{RSP: "%rsp %esp %sp %spl ", RBP: "%rbp %ebp %bp %bpl ", R12: "%r12 %r12d %r12w %r12b "} {
				last := operands[strings.LastIndex(operands, ",")+1:]
				written := last != "" && strings.Contains(names, last+" ") && (!onlyReads.MatchString(mnemonic) || mnemonic == "imul" && last != operands)
				implied := strings.Contains("push pushf pop popf leave ret xchg xadd mulx ", mnemonic+" ")
				if delta, simple := in.Adjusts(reg); written != (delta != 0 || !simple) && (written || !implied) && !strings.HasPrefix(mnemonic, "lea") {
					t.Fatalf("%x (%s) decodes as %+v: wrong about %s", want.code, want.text, in, cpu.RegName(reg))
				}
			}
		}
	}
}

const (
	codeBase, stackTop = 0x1000, 0x8000
	callerPC, callerFP = 0x7777, 0x9999
)

func TestToReturn(t *testing.T) {
	for name, test := range map[string]struct {
		code   string
		sp, fp mem.Addr // the return address lies at stackTop, and the caller's rbp below it
		lost   bool
	}{
		"entry":              {code: "55 4889e5 4883e4c0 4881ec00010000 c5f877 c9 c3", sp: stackTop, fp: callerFP},
		"realigned":          {code: "62f17c4810040e 488d65f8 5b 5d c3", sp: 0x7e00, fp: stackTop - 8},
		"epilogue":           {code: "4883c410 5d c3", sp: stackTop - 24, fp: 1},
		"saved by mov":       {code: "488b6c2410 4883c418 c3", sp: stackTop - 24, fp: 1},
		"loop, then exit":    {code: "ffc9 7402 ebfa 5d c3", sp: stackTop - 8, fp: 1},
		"writes ch, not rbp": {code: "b501 c3", sp: stackTop, fp: callerFP},
		"PLT entry":          {code: "f30f1efa ff2500100000", sp: stackTop, fp: callerFP},
		"avoids a call":      {code: "7406 e800100000 c3 5d c3", sp: stackTop - 8, fp: 1},
		"unknown sp":         {code: "4829c4 c3", sp: stackTop, lost: true},
		"pushes in a loop":   {code: "50 ffc9 75fb 58 c3", sp: stackTop, lost: true},
		"jumps out":          {code: "e900100000 c3", sp: stackTop, lost: true},
		"jump table":         {code: "ffe0 c3", sp: stackTop, lost: true},
		"never ends":         {code: "ebfe", sp: stackTop, lost: true},
	} {
		text := code(t, test.code)
		memory := &mem.Memory{Order: binary.LittleEndian, WordSize: 8, Source: mem.Image{
			codeBase: text, stackTop - 32: words(binary.LittleEndian, [5]uint64{3: callerFP, 4: callerPC}),
		}}
		regs := Regs{PC: codeBase}
		regs.Set(RSP, test.sp)
		regs.Set(RBP, test.fp)
		follower := Follower{CPU: AMD64(), Memory: memory, Within: mem.Span(codeBase, mem.Offset(len(text))).Contains}
		caller, found := follower.ToReturn(&regs)
		sp, _ := caller.Get(RSP)
		fp, _ := caller.Get(RBP)
		if found == test.lost || found && (caller.PC != callerPC || sp != stackTop+8 || fp != callerFP) {
			t.Errorf("%s: found %v, pc %v, sp %v, fp %v", name, found, caller.PC, sp, fp)
		}
	}
}

func TestCallBefore(t *testing.T) {
	for text, want := range map[string]bool{"e810000000": true, "41ffd2": true, "ff1500100000": true, "ff942400010000": true, "4889e5": false, "ffe0": false} {
		data := code(t, "9090909090909090"+text)
		memory := &mem.Memory{Order: binary.LittleEndian, WordSize: 8, Source: mem.Image{codeBase: data}}
		if _, found, err := AMD64().CallBefore(memory, codeBase+mem.Addr(len(data))); found != want || err != nil {
			t.Errorf("%s: found %v, error %v", text, found, err)
		}
	}
}

func FuzzFollow(f *testing.F) {
	f.Add(code(f, "55 4889e5 7402 ebfa e800000000 c9 c3"))
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, cpu := range allCPUs() {
			if in, ok := cpu.Decode(text, codeBase); ok && (in.Len < 1 || int(in.Len) > len(text)) {
				t.Fatalf("%s: an instruction of %d bytes", cpu.Name, in.Len)
			}
			memory := &mem.Memory{Order: cpu.Order, WordSize: cpu.WordSize, Source: mem.Image{codeBase: text}}
			regs := Regs{PC: codeBase + mem.Addr(len(text)/8*4)}
			regs.Set(cpu.SP, codeBase)
			follower := Follower{CPU: cpu, Memory: memory, Within: mem.Span(codeBase, mem.Offset(len(text))).Contains}
			follower.ToReturn(&regs)
			for _, entry := range follower.Entries(regs.PC) {
				follower.FromEntry(entry, &regs)
			}
			cpu.IsNewThread(memory, &regs)
			_, _ = cpu.SignalContext(memory, &regs, 1<<10)
		}
	})
}

func allCPUs() []*CPU { return []*CPU{AMD64(), ARM64(), SPARC(4), SPARC(8)} }
