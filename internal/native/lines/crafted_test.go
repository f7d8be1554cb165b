package lines

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"
)

// craftedUnit returns a unit of DWARF 4 with 8-byte addresses.
func craftedUnit(entries ...[]byte) []byte {
	body := slices.Concat(append([][]byte{{4, 0, 0, 0, 0, 0, 8}}, entries...)...)
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
}

// In each of these, many entries lead to one long thing. Read in full, each would take minutes.
func TestCraftedDWARFIsGivenUp(t *testing.T) {
	const many, long = 100_000, 1 << 20
	address := func(value uint64) []byte { return binary.LittleEndian.AppendUint64(nil, value) }
	root := []byte{1, 0x11, 1, 0, 0}
	function := func(fields ...byte) []byte { return slices.Concat(root, []byte{2, 0x2e, 0}, fields, []byte{0, 0, 0}) }
	entries := func(fields ...[]byte) []byte {
		return craftedUnit([]byte{1}, bytes.Repeat(append([]byte{2}, slices.Concat(fields...)...), many))
	}
	zero := make([]byte, 4)
	for name, sections := range map[string]map[string][]byte{
		"list of empty ranges": {
			".debug_abbrev": function(0x55, 0x17), ".debug_info": entries(zero), ".debug_ranges": append(bytes.Repeat(address(5), long/8), make([]byte, 16)...),
		},
		"attributes of no size": {".debug_abbrev": function(bytes.Repeat([]byte{0x3f, 0x19}, long/2)...), ".debug_info": entries()},
		"name": {
			".debug_abbrev": function(0x03, 0x0e, 0x11, 0x01, 0x12, 0x0b), ".debug_info": entries(zero, address(0x1000), []byte{1}),
			".debug_str": append(bytes.Repeat([]byte{'x'}, long), 0),
		},
		"ranges of units": {
			".debug_abbrev": {1, 0x11, 0, 0x55, 0x17, 0, 0, 0}, ".debug_info": bytes.Repeat(craftedUnit([]byte{1}, zero), many),
			".debug_ranges": append(bytes.Repeat(append(address(5), address(6)...), long/16), make([]byte, 16)...),
		},
	} {
		t.Run(name, func(t *testing.T) {
			table := FromSections(binary.LittleEndian, func(name string) []byte { return sections[name] })
			table.At(0x2000)
			for function := range table.Functions() {
				table.At(function.Start)
			}
			if !errors.Is(table.Lost(), errTooCostly) {
				t.Errorf("lost: %v", table.Lost())
			}
		})
	}
}

// A function whose entries are cut off may have had a call inlined at any address.
func TestDamagedUnitGivesNoLines(t *testing.T) {
	file := parse(t, build(t, "gcc -O2 -g -o t busy.c")+"/t")
	whole := New(file, Companions{})
	info := file.Section(".debug_info").Bytes()
	for cut := len(info) / 2; cut < len(info); cut += 37 {
		damaged := slices.Concat(info[:cut], bytes.Repeat([]byte{0x7f}, len(info)-cut))
		table := FromSections(file.Order, func(name string) []byte {
			if name == ".debug_info" {
				return damaged
			}
			return file.Section(name).Bytes()
		})
		for addr := text(file).Start; addr < text(file).End; addr++ {
			if got, want := table.At(addr), whole.At(addr); len(got) != len(want) && (got != nil || table.Lost() == nil) {
				t.Fatalf("damaged from %d, at %v: %v, want %v or a loss", cut, addr, got, want)
			}
		}
	}
}
