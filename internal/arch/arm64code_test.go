package arch

import (
	"encoding/binary"
	"slices"
	"testing"

	"corewalk/internal/mem"
)

func TestEachInstructionOfThePLTsHead(t *testing.T) {
	const head, stack, link = 0x1000, 0x8000, 0x4714
	// stp x16, x30, [sp, #-16]!; adrp x16; ldr x17, [x16, #4088]; add x16, x16, #4088; br x17
	code := words(binary.LittleEndian, []uint32{0xa9bf7bf0, 0xf00000f0, 0xf947fe11, 0x913fe210, 0xd61f0220})
	memory := &mem.Memory{Source: mem.Image{head: code}, Order: binary.LittleEndian, WordSize: 8}
	follower := Follower{CPU: ARM64(), Memory: memory, Within: func(mem.Addr) bool { return true }}
	for at := mem.Addr(0); int(at) < len(code); at += 4 {
		regs := Regs{PC: head + at}
		regs.Set(X30, link)
		regs.Set(XSP, stack-4*min(at, 4))
		caller, found := follower.ToReturn(&regs)
		if sp, _ := caller.Get(XSP); !found || caller.PC != link || sp != stack {
			t.Errorf("at +%d the caller has the pc %v and the sp %v", at, caller.PC, sp)
		}
	}
}

func TestConstantsComeBeforeTheirAnchor(t *testing.T) {
	const adrp, addAnchor, ret = 0xd00021e0, 0x9123a000, 0xd65f03c0
	for use, want := range map[uint32]mem.Addr{0x910e2000: 0x472c70, 0xb9400400: 0x4728ec} { // add x0, x0, #0x388; ldr w0, [x0, #4]
		if got := ARM64Constants(words(binary.LittleEndian, []uint32{adrp, addAnchor, use, ret}), 0x34b40); !slices.Equal(got, []mem.Addr{want, 0x4728e8}) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
