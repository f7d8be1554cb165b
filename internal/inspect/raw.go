package inspect

import (
	"encoding/hex"

	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/vm"
)

// DefaultInstructions is how many are shown on each side of an address.
const DefaultInstructions = 6

// codeAt returns the function, method or stub that holds addr, and its name. With no symbol, only the range's end is known.
func (now *instant) codeAt(addr mem.Addr) (within mem.Range, name string) {
	if module := now.process.ModuleAt(addr); module != nil {
		if symbol, ok := module.SymbolAt(addr); ok {
			return symbol.Range, symbol.Bare()
		}
	}
	mapping, _ := now.process.MappingAt(addr)
	if finder, ok := now.snapshot.(vm.PlaceFinder); ok && mapping.Execute { // for any other address it would search its heap
		if place, _ := finder.Place(addr, vm.View{}); place.Kind == report.PlaceCode && place.Size > 0 {
			return mem.Span(mem.Addr(place.Start), mem.Offset(place.Size)), place.Summary
		}
	}
	return mem.Range{End: mapping.End}, ""
}

// instructionsAround lists count instructions on each side of addr. The code is the one that holds lookup, which
// for a return address is a byte earlier. isStart says that an instruction is known to begin at addr.
func (now *instant) instructionsAround(addr, lookup mem.Addr, isStart bool, count int) (listed []report.Instruction) {
	if count == 0 {
		return nil
	}
	within, _ := now.codeAt(lookup)
	for _, in := range now.process.CPU.ListAround(now.process.Memory, addr, within, isStart, count) {
		shown := report.Instruction{Address: report.Addr(in.Start), Bytes: hex.EncodeToString(in.Bytes), Text: in.Text, Current: in.Contains(addr)}
		if in.Target != 0 && !within.Contains(in.Target) {
			_, shown.Target = now.codeAt(in.Target)
		}
		listed = append(listed, shown)
	}
	return listed
}

// rawMemory reads size bytes, or those before the first that can't be read. It belongs inside the pause.
func (now *instant) rawMemory(addr mem.Addr, size int) *report.RawMemory {
	data, err := now.process.ReadBulk(addr, make([]byte, size))
	raw := &report.RawMemory{Bytes: hex.EncodeToString(data)}
	if err != nil {
		raw.Unavailable = err.Error()
	}
	word := now.process.CPU.WordSize
	for c := mem.NewCursor(data, now.process.CPU.Order); c.Left() >= int(word); {
		raw.Words = append(raw.Words, report.Addr(c.Word(word)))
	}
	return raw
}
