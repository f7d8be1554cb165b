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

func TestFaultIsFreshOnlyAtItsInstruction(t *testing.T) {
	const pc, store, load = 0x1000, 0xb9001001, 0xb9401001 // str and ldr w1, [x0, #16]
	fault := trap{addr: 0x10, hasAddr: true, access: AccessWrite}
	for _, c := range []struct {
		code  uint32
		base  mem.Addr
		fresh bool
	}{{store, 0, true}, {store, 0xffff0000, false}, {load, 0, false}} {
		regs := Regs{PC: pc}
		regs.Set(0, c.base)
		if got := (arm64{}).wouldFault(&mem.Memory{Source: mem.Image{pc: words(binary.LittleEndian, c.code)}}, &regs, &fault); got != c.fresh {
			t.Errorf("%x with the base %v gives %v", c.code, c.base, got)
		}
	}
}
