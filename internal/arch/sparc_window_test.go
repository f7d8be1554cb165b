package arch

import (
	"encoding/binary"
	"regexp"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/testbed"
)

func TestSPARCDecoderAgreesWithObjdump(t *testing.T) {
	objdump, cpu := testbed.Tool(t, "binutils-sparc64-linux-gnu", "sparc64-linux-gnu-objdump"), SPARC(8)
	library := testbed.Tool(t, "libc6-sparc64-cross", "/usr/sparc64-linux-gnu/lib/libc.so.6")
	flows := map[string]Flow{"call": FlowCall, "b": FlowJump, "jmp": FlowJump, "ret": FlowReturn, "retl": FlowReturn, "return": FlowReturn, "illtrap": FlowStop}
	shifts := map[string]int8{"save": 1, "restore": -1, "return": -1}
	target := regexp.MustCompile(`\w+ <`)
	for _, want := range disassemble(t, objdump, library) {
		in, _ := cpu.Decode(want.code, want.pc)
		operands, _, _ := strings.Cut(want.operands, "!")
		name, _, _ := strings.Cut(want.mnemonic, ",")
		flow, known := flows[name]
		if !known && target.MatchString(operands) {
			flow = FlowBranch
		}
		delay := DelayAlways
		if annuls := strings.Contains(want.mnemonic, ",a"); flow == FlowNext || flow == FlowStop || annuls && flow == FlowJump {
			delay = NoDelay
		} else if annuls {
			delay = DelayIfTaken
		}
		if name == "jmp" && regexp.MustCompile(`%[oi]7 \+ \d`).MatchString(operands) { // a return past a structure's size
			flow = FlowReturn
		}
		if in.Flow != flow || in.Delay != delay || in.WindowShift != shifts[name] || in.Target != 0 && !strings.Contains(operands, in.Target.String()[2:]+" <") {
			t.Fatalf("%x (%s %s) decodes as %+v", want.code, want.mnemonic, want.operands, in)
		}
	}
}

func sparcCode(t *testing.T, text string) (*mem.Memory, mem.Range) {
	t.Helper()
	data := code(t, text)
	return &mem.Memory{Order: binary.BigEndian, WordSize: 8, Source: mem.Image{codeBase: data}}, mem.Span(codeBase, mem.Offset(len(data)))
}

// HotSpot writes these on a T4 or later, which the emulator is not. The words are the assembler's.
func TestSPARCCompareAndBranch(t *testing.T) {
	for text, want := range map[string]Instruction{
		"18d85fc2": {Len: 4, Flow: FlowBranch, Target: codeBase - 8},  // cwbleu %g1, %g2
		"32e4e0a5": {Len: 4, Flow: FlowBranch, Target: codeBase + 20}, // cxbne %l3, 5
		"12d81f20": {Len: 4, Flow: FlowJump, Target: codeBase - 28},   // cwbe %g0, %g0
	} {
		if got, _ := SPARC(8).Decode(code(t, text), codeBase); got != want {
			t.Errorf("%s decodes as %+v", text, got)
		}
	}
}

func TestFollowWindows(t *testing.T) {
	words := strings.NewReplacer("nop", "01000000", "save", "9de3bf00", "restore", "81e80000", "call", "40001000", "illtrap", "00000000", "trap", "91d02010",
		"be,a+3", "22800003", "be+6", "02800006", "ba,a+2", "30800002", "jmp-o7", "81c3c000", "retl", "81c3e008")
	// Each digit is the number of windows taken before that instruction. A dash marks one that is not reached.
	for text, want := range map[string]string{
		"save nop save call nop restore nop": "0112221",
		"save be,a+3 restore illtrap nop":    "01110",
		"be+6 nop save call nop trap nop":    "00011-0",
		"save call restore nop":              "011-",
		"ba,a+2 save nop":                    "0-0",
		"save jmp-o7 nop nop":                "011-",
		"retl nop nop":                       "00-",
	} {
		memory, within := sparcCode(t, words.Replace(text))
		got := []byte(strings.Repeat("-", int(within.Size()/4)))
		err := SPARC(8).FollowWindows(memory, codeBase, within, func(pc mem.Addr, _ *Instruction, taken int) bool {
			got[(pc-codeBase)/4] = byte('0' + taken)
			return true
		})
		if string(got) != want || err != nil {
			t.Errorf("%s: got %s, want %s; error %v", text, got, want, err)
		}
	}
}

func TestLeafCaller(t *testing.T) {
	const inO7, inG1, inL4 = 0x7000, 0x8000, 0x9000
	words := strings.NewReplacer("nop", "01000000", "call", "40001000", "retl", "81c3e008", "ba", "10800010",
		"g1-to-o7", "9e100001", "l4-to-o7", "9e100014", "clear-g1", "82102000", "load-o7", "de58a010")
	// The thread stands at the second instruction.
	for text, want := range map[string]mem.Addr{
		"nop nop retl nop":         inO7,
		"nop call g1-to-o7":        inO7,
		"call g1-to-o7":            inG1, // as in a PLT entry
		"nop nop ba l4-to-o7":      inL4,
		"retl nop g1-to-o7":        inO7,
		"nop clear-g1 g1-to-o7":    0,
		"nop nop load-o7 retl nop": 0,
	} {
		memory, _ := sparcCode(t, words.Replace(text))
		regs := Regs{PC: codeBase + 4}
		regs.Set(O0+7, inO7)
		regs.Set(G0+1, inG1)
		regs.Set(L0+4, inL4)
		if caller, found := SPARC(8).LeafCaller(memory, &regs); found != (want != 0) || found && caller.PC != want+8 {
			t.Errorf("%s: found %v, pc %v", text, found, caller.PC)
		}
	}
}
