package code

import (
	"bytes"
	"errors"
	"fmt"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type constantsLayout struct {
	HeaderSize vmstructs.Field `vm:"CodeBlob::_header_size"`
	Content    vmstructs.Field `vm:"CodeBlob::_content_begin|CodeBlob::_content_offset"`
	// From JDK 9 to 22 the bounds of the relocations are the two words after this one.
	DataEnd vmstructs.Field `vm:"CodeBlob::_data_end,optional"`
}

// Constants finds the objects that compiled methods refer to.
type Constants struct {
	*Cache
	layout constantsLayout
	cpu    *arch.CPU
	// A relocation has 16 bits: its type, a format, and its distance from the one before.
	typeShift, distanceBits uint
}

// Constants resolves the layouts that only this needs.
func (c *Cache) Constants(tables *vmstructs.Tables, cpu *arch.CPU) (*Constants, error) {
	const moreTypesSince, moreFormatsSince = 19, 21
	found := &Constants{Cache: c, cpu: cpu, typeShift: 12, distanceBits: 10}
	switch release := tables.Version.Feature; {
	case release >= moreFormatsSince:
		found.typeShift, found.distanceBits = 11, 8
	case release >= moreTypesSince:
		found.typeShift, found.distanceBits = 11, 9
	}
	if c.valueErr != nil {
		return nil, c.valueErr
	}
	return found, vmstructs.Bind(tables, &found.layout)
}

// Of returns a compiled method's references, as they are stored.
func (c *Constants) Of(blob *Blob) ([]mem.Addr, error) {
	r := c.memory.Reader()
	stored := c.inTable(r, blob)
	if c.cpu.Name == "amd64" { // other CPUs repeat in the table all that their instructions hold
		stored = append(stored, c.inInstructions(r, blob)...)
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("the constants of %v: %w", blob.Compiled.Method, err)
	}
	return stored, nil
}

func (c *Constants) inTable(r *mem.Reader, blob *Blob) (stored []mem.Addr) {
	l, addr := &c.compiled, blob.Addr
	end := addressIn(r, c.blob.Size, addr, addr)
	table := mem.Range{Start: addressIn(r, c.value.References, addr, addr), End: end}
	switch { // while the metadata is in the blob, it follows the table
	case l.Mutable.Present:
	case l.Immutable.Present:
		table.End = addressIn(r, l.Metadata, addr, table.Start)
	default:
		table.End = addressIn(r, l.Metadata, addr, addr)
	}
	if table.Start < addr || table.End < table.Start || table.End > end {
		r.Fail(errors.New("the bounds of their table are damaged"))
	}
	for slot := table.Start; slot < table.End && r.Err() == nil; slot = slot.Add(c.memory.WordSize) {
		stored = append(stored, r.Ptr(slot))
	}
	return stored
}

func (c *Constants) relocations(r *mem.Reader, blob mem.Addr) []byte {
	var end mem.Addr
	start := addressIn(r, c.layout.HeaderSize, blob, blob)
	if c.compiled.Mutable.Present {
		start = c.compiled.Mutable.Ptr(r, blob)
	}
	if c.layout.DataEnd.Present {
		end = r.Ptr(blob.Add(c.layout.DataEnd.Offset + 2*c.memory.WordSize))
	} else {
		end = addressIn(r, c.compiled.RelocationSize, blob, start)
	}
	if end < start || end.Sub(start) > maxBlobSize {
		r.Fail(errors.New("the bounds of its relocations are damaged"))
		return nil
	}
	return r.Bytes(start, int(end.Sub(start)))
}

// inInstructions reads the operands of the instructions that load a reference which the table lacks.
func (c *Constants) inInstructions(r *mem.Reader, blob *Blob) (stored []mem.Addr) {
	const (
		referenceType, prefixType = 1, 15
		entrySize, operandSize    = 2, 8
	)
	at, hasIndex := addressIn(r, c.layout.Content, blob.Addr, blob.Addr), false
	// A prefix holds the data of the next relocation, or with this bit the number of entries that do.
	hasLength := uint16(1) << (c.typeShift - 1)
	for entries := c.relocations(r, blob.Addr); len(entries) >= entrySize && r.Err() == nil; {
		entry := c.memory.Order.Uint16(entries)
		entries = entries[entrySize:]
		if entry>>c.typeShift == prefixType {
			hasIndex = true
			if entry&hasLength != 0 {
				entries = entries[min(len(entries), entrySize*int(entry&(hasLength-1))):]
			}
			continue
		}
		at = at.Add(mem.Offset(entry & (1<<c.distanceBits - 1)))
		if entry>>c.typeShift == referenceType && !hasIndex {
			in, err := c.cpu.InstructionAt(c.memory, at)
			r.Fail(err)
			if in.Len > operandSize {
				stored = append(stored, r.Ptr(at.Add(in.Len-operandSize)))
			} else if at >= blob.FrameComplete { // a jump replaces the first bytes of a retired method
				r.Fail(fmt.Errorf("the instruction at %v holds none", at))
			}
		}
		hasIndex = false
	}
	return stored
}

// EntryGuard returns the address of the value by which a method's entry tells whether the collector has
// updated its constants. It is zero if there is none, and on other CPUs than x86-64.
func (c *Cache) EntryGuard(blob *Blob) mem.Addr {
	// The prologue ends with "cmp dword [r15+disp8], imm32" and a branch or two.
	const compare, beforeOperand, reach = "\x41\x81\x7f", 4, 24
	start := blob.FrameComplete.Add(-reach)
	prologue, _ := c.memory.Bytes(start, reach)
	if at := bytes.Index(prologue, []byte(compare)); at >= 0 {
		return start.Add(mem.Offset(at + beforeOperand))
	}
	return 0
}
