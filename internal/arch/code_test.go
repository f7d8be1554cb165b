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
	"slices"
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
	pc                 mem.Addr
	code               []byte
	mnemonic, operands string
}

func disassemble(t *testing.T, objdump string, args ...string) (list []listed) {
	t.Helper()
	output, err := exec.Command(objdump, append([]string{"-d", "--insn-width=16"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	noise := regexp.MustCompile(`^((notrack|bnd|repz|rep|lock|data16|cs|addr32|rex\S*) +)+|(# |//).*`)
	for lines := bufio.NewScanner(bytes.NewReader(output)); lines.Scan(); {
		if fields := strings.SplitN(lines.Text(), "\t", 3); len(fields) == 3 {
			pc, _ := strconv.ParseUint(strings.Trim(fields[0], " :"), 16, 64)
			text := strings.ReplaceAll(noise.ReplaceAllString(fields[2], ""), "\t", " ")
			mnemonic, operands, _ := strings.Cut(text, " ")
			list = append(list, listed{mem.Addr(pc), code(t, fields[1]), mnemonic, strings.TrimSpace(operands)})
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
	for _, library := range libraries {
		list := disassemble(t, objdump, filepath.Join("/lib/x86_64-linux-gnu", library))
		if len(list) < 10000 {
			t.Fatalf("only %d instructions in %s", len(list), library)
		}
		for _, want := range list {
			if want.code[0] == 0x9b || want.mnemonic == "(bad)" { // objdump joins fwait to the next instruction
				continue
			}
			in, ok := cpu.Decode(append(want.code, make([]byte, 8)...), want.pc)
			if !ok || int(in.Len) != len(want.code) || in.Flow != want.x86Flow() && in.Flow != FlowPadding ||
				in.Target != 0 && !strings.HasPrefix(want.operands, in.Target.String()[2:]) || !want.x86AgreesOnWrites(&in) {
				t.Fatalf("%x (%s %s) decodes as %+v", want.code, want.mnemonic, want.operands, in)
			}
		}
	}
}

func (l listed) is(mnemonics string) bool {
	return slices.Contains(strings.Fields(mnemonics), l.mnemonic)
}

func (l listed) x86Flow() Flow {
	switch {
	case l.mnemonic == "call":
		return FlowCall
	case l.mnemonic == "jmp":
		return FlowJump
	case l.mnemonic == "ret":
		return FlowReturn
	case l.is("hlt ud2 int3"):
		return FlowStop
	case l.mnemonic[0] == 'j' || l.mnemonic == "xbegin":
		return FlowBranch
	}
	return FlowNext
}

func (l listed) x86AgreesOnWrites(in *Instruction) bool {
	last := l.operands[strings.LastIndex(l.operands, ",")+1:]
	reg, ok := map[string]Reg{"%rsp": RSP, "%esp": RSP, "%spl": RSP, "%rbp": RBP, "%ebp": RBP, "%bp": RBP, "%bpl": RBP}[last]
	writes := ok && !l.is("cmp test push bt mul div idiv call jmp") && (l.mnemonic != "imul" || last != l.operands)
	for _, each := range []Reg{RSP, RBP} {
		delta, simple := in.Adjusts(each)
		if changes, named := delta != 0 || !simple, writes && each == reg; changes != named && !l.is("lea") && (named || !l.is("push pushf pop popf leave ret xchg xadd mulx")) {
			return false
		}
	}
	return true
}

func TestARM64DecoderAgreesWithObjdump(t *testing.T) {
	objdump, cpu := testbed.Tool(t, "binutils-aarch64-linux-gnu", "aarch64-linux-gnu-objdump"), ARM64()
	library := testbed.Tool(t, "libc6-arm64-cross", "/usr/aarch64-linux-gnu/lib/libc.so.6")
	flows := map[string]Flow{"bl": FlowCall, "blr": FlowCall, "b": FlowJump, "br": FlowJump, "ret": FlowReturn, "brk": FlowStop, "udf": FlowStop,
		"cbz": FlowBranch, "cbnz": FlowBranch, "tbz": FlowBranch, "tbnz": FlowBranch, "nop": FlowPadding}
	firstFP := regexp.MustCompile(`^(\S+|ldp \w+,) [xw]29,`)
	spMove := regexp.MustCompile(`^sp, sp, #(\w+)(, lsl #12)?$|\[sp(?:, #(\S+)\]!|\], #(\S+))$`)
	for _, want := range disassemble(t, objdump, library) {
		slices.Reverse(want.code) // objdump prints the word
		in, _ := cpu.Decode(want.code, want.pc)
		flow := flows[want.mnemonic]
		if strings.HasPrefix(want.mnemonic, "b.") {
			flow = FlowBranch
		}
		var moved int64
		if m := spMove.FindStringSubmatch(want.operands); m != nil {
			moved, _ = strconv.ParseInt(m[1]+m[3]+m[4], 0, 64)
			moved = moved << (12 * min(len(m[2]), 1)) * map[bool]int64{true: -1, false: 1}[want.mnemonic == "sub"]
		}
		if access := cpu.accessOf(want.code, nil, 0); strings.HasPrefix(want.mnemonic, "st") && access != AccessWrite ||
			want.is("ldr ldrb ldrh ldrsw ldrsb ldur ldp ldpsw ldar ldaxr ld1") && access != AccessRead {
			t.Fatalf("%x (%s %s) counts as the access %q", want.code, want.mnemonic, want.operands, access)
		}
		delta, simple := in.Adjusts(XSP)
		fpDelta, fpSimple := in.Adjusts(X29)
		writesFP := firstFP.MatchString(want.mnemonic+" "+want.operands) && !want.is("str stp stur strb strh cmp cmn tst ccmp cbz cbnz tbz tbnz")
		if in.Flow != flow || in.Target != 0 && !strings.Contains(want.operands, in.Target.String()[2:]+" <") || int64(delta) != moved ||
			simple == (moved == 0 && strings.HasPrefix(want.operands, "sp,") && want.mnemonic != "cmp") || writesFP == (fpSimple && fpDelta == 0) {
			t.Fatalf("%x (%s %s) decodes as %+v", want.code, want.mnemonic, want.operands, in)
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
			if cpu.Windowed {
				cpu.HasWindow(memory, regs.PC)
				cpu.TookWindow(memory, &regs, mem.Span(codeBase, mem.Offset(len(text))))
				cpu.TookWindow(memory, &regs, mem.Range{})
			}
			_, _ = cpu.SignalContext(memory, &regs, 1<<10)
		}
	})
}

func allCPUs() []*CPU { return []*CPU{AMD64(), ARM64(), SPARC(4), SPARC(8)} }
