package arch

import (
	"encoding/binary"

	"corewalk/internal/mem"
)

// ARM64Constants lists the fixed addresses that arm64 code forms or loads from, each out of a page
// (adrp) and an offset. It stops at the first return or jump after it has found one.
func ARM64Constants(code []byte, pc mem.Addr) (addrs []mem.Addr) {
	var pages Regs
	for ; len(code) >= 4; code, pc = code[4:], pc+4 {
		w := word32(binary.LittleEndian.Uint32(code))
		base, formed := pages.Get(w.reg(arm64Rn))
		in, _ := arm64{}.decode(code, pc)
		switch {
		case w.is(0x9f000000, 0x90000000): // adrp
			pages.Set(w.reg(arm64Rd), pc.AlignDown(4096).Add((w.signed(5, 19)<<2|mem.Offset(w.field(29, 2)))<<12))
			continue
		case formed && w.is(0xffc00000, 0x91000000): // add; variables that lie together are reached from the sum
			addrs = append(addrs, base+mem.Addr(w.field(10, 12)))
			pages.Set(w.reg(arm64Rd), addrs[len(addrs)-1])
			continue
		case formed && w.is(0x3fc00000, 0x39400000): // ldr
			addrs = append(addrs, base+mem.Addr(w.field(10, 12))<<w.field(30, 2))
		case (in.Flow == FlowReturn || in.Flow == FlowJump) && len(addrs) > 0:
			return addrs
		}
		pages.Keep(^in.Clobbers)
		for _, effect := range in.Effects() {
			if effect.Op != OpStore {
				pages.Forget(effect.Reg)
			}
		}
	}
	return addrs
}
