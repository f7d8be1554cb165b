package proc

import (
	"encoding/hex"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm"
)

// disassembler lists the instructions of native and of generated code.
type disassembler struct {
	process *process.Process
	values  vm.ValueReader
}

// codeAt returns the function, method or stub that holds addr, and its name. With no symbol, only the range's end is known.
func (d disassembler) codeAt(addr mem.Addr) (within mem.Range, name string) {
	if module := d.process.ModuleAt(addr); module != nil {
		if symbol, ok := module.SymbolAt(addr); ok {
			return symbol.Range, symbol.Bare()
		}
	}
	mapping, _ := d.process.MappingAt(addr)
	if mapping.Execute { // for any other address it would search its heap
		if place, _ := d.values.Place(addr, model.View{}); place.Kind == model.PlaceCode && place.Size > 0 {
			return mem.Span(place.Start, mem.Offset(place.Size)), place.Summary
		}
	}
	return mem.Range{End: mapping.End}, ""
}

// around lists count instructions on each side of addr. The code is the one that holds lookup, which
// for a return address is a byte earlier. isStart says that an instruction is known to begin at addr.
func (d disassembler) around(addr, lookup mem.Addr, isStart bool, count int) []model.Instruction {
	if count == 0 {
		return nil
	}
	within, _ := d.codeAt(lookup)
	return d.list(addr, within, isStart, count)
}

func (d disassembler) list(addr mem.Addr, within mem.Range, isStart bool, count int) (listed []model.Instruction) {
	for _, in := range d.process.CPU.ListAround(d.process.Memory, addr, within, isStart, count) {
		shown := model.Instruction{Address: in.Start, Bytes: hex.EncodeToString(in.Bytes), Text: in.Text, Current: in.Contains(addr)}
		if in.Target != 0 && !within.Contains(in.Target) {
			_, shown.Target = d.codeAt(in.Target)
		}
		listed = append(listed, shown)
	}
	return listed
}
