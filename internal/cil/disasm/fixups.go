package disasm

import "corewalk/internal/cil"

// A fixup is a table of slots through which native code calls managed methods (II.15.5.1).
type fixup struct {
	address      cil.RVA
	slots, flags uint32
}

func (f fixup) slotSize() uint32 {
	const wide = 0x2
	if f.flags&wide != 0 {
		return 8
	}
	return 4
}

func readFixups(img *cil.Image) (fixups []fixup, err error) {
	const entrySize = 8
	if img.VTableFixups.Size == 0 {
		return nil, nil
	}
	table, err := img.Bytes(img.VTableFixups.RVA, img.VTableFixups.Size)
	for c := cil.NewCursor(table, 0); c.Left() >= entrySize; {
		fixups = append(fixups, fixup{cil.RVA(c.U32()), uint32(c.U16()), uint32(c.U16())})
	}
	return fixups, err
}

// A vtEntry is the table and slot of a method, both counted from 1.
type vtEntry struct{ table, slot int }

// indexFixups finds each method's slot, which holds the method's token until the image is loaded.
func (m *module) indexFixups(r *cil.Reader) {
	m.vtEntries = map[cil.Token]vtEntry{}
	fixups, _ := readFixups(m.img) // errors come up again where the tables are printed
	for i, f := range fixups {
		slots, _ := m.img.Bytes(f.address, f.slots*f.slotSize())
		if !r.Spend(len(slots)) {
			return
		}
		for slot := range len(slots) / int(f.slotSize()) {
			c := cil.NewCursor(slots, uint32(slot)*f.slotSize())
			m.vtEntries[cil.Token(c.U32())] = vtEntry{i + 1, slot + 1}
		}
	}
}

func (p *printer) fixups(module cil.Token) {
	fixups, err := readFixups(p.img)
	p.markDamage(module, err)
	for _, f := range fixups {
		if p.stopped() {
			return
		}
		p.start(".vtfixup [").number(int64(f.slots)).text("] ").words(fixupWords, f.flags, 0).text("at ").dataLabel(f.address).end()
		p.data(module, f.address, f.slots*f.slotSize())
	}
}
