package cfi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
)

// ErrNoEntry is a Table's answer for code that it does not cover.
var ErrNoEntry = errors.New("no unwind table covers the code")

// Table finds the entries of one module. It reads nothing until asked, and is not safe for concurrent use.
type Table struct {
	cpu    *arch.CPU
	memory *mem.Memory
	// bias is added to absolute addresses.
	bias       mem.Offset
	debugFrame bool
	cies       map[mem.Addr]*cie

	// header is the address of .eh_frame_hdr, whose search table has count pairs at pairs.
	header, pairs mem.Addr
	count         int
	// Where there is no search table, the records in section are scanned into index.
	section mem.Range
	index   []indexed

	opened bool
	err    error
}

type indexed struct {
	start, record mem.Addr
}

// FromHeader returns the table whose .eh_frame_hdr is loaded at an address of the target.
func FromHeader(cpu *arch.CPU, memory *mem.Memory, header mem.Addr) *Table {
	return &Table{cpu: cpu, memory: memory, header: header}
}

// FromEHFrame returns the table of an .eh_frame section that is loaded in the target.
func FromEHFrame(cpu *arch.CPU, memory *mem.Memory, section mem.Range) *Table {
	return &Table{cpu: cpu, memory: memory, section: section}
}

// FromDebugFrame returns the table of a .debug_frame section, for a module loaded with that bias.
func FromDebugFrame(cpu *arch.CPU, data []byte, bias mem.Offset) *Table {
	memory := &mem.Memory{Source: mem.Image{0: data}, Order: cpu.Order, WordSize: cpu.WordSize}
	return &Table{cpu: cpu, memory: memory, section: mem.Span(0, mem.Offset(len(data))), bias: bias, debugFrame: true}
}

// Find returns the entry of the function that holds pc.
func (t *Table) Find(pc mem.Addr) (Entry, error) {
	entry, err := t.find(pc)
	if err != nil && !errors.Is(err, ErrNoEntry) {
		err = fmt.Errorf("unwind table: %w", err)
	}
	return entry, err
}

func (t *Table) find(pc mem.Addr) (Entry, error) {
	if !t.opened {
		t.opened, t.cies = true, map[mem.Addr]*cie{}
		t.err = t.open()
	}
	addr, err := t.search(pc)
	if err != nil {
		return Entry{}, err
	}
	rec, err := t.record(addr)
	if err != nil {
		return Entry{}, err
	}
	entry, err := t.parseFDE(rec)
	if err == nil && !entry.Contains(pc) {
		return Entry{}, cmp.Or(t.err, ErrNoEntry)
	}
	return entry, err
}

const (
	// pairEncoding is the only one that linkers use for the search table.
	pairEncoding = encodingDataRelative | encodingSigned | encodingData4
	pairSize     = 8
	// headerSize covers the version, three encodings and the longest two numbers. A header
	// without a search table is shorter, but .eh_frame follows it.
	headerSize = 4 + 8 + 8
)

func (t *Table) open() error {
	if t.header == 0 {
		return t.scan()
	}
	data, err := t.memory.Bytes(t.header, headerSize)
	if err != nil {
		return err
	}
	c := mem.NewCursor(data, t.cpu.Order)
	version, sectionEncoding, countEncoding, tableEncoding := c.U8(), c.U8(), c.U8(), c.U8()
	if version != 1 {
		return fmt.Errorf("unknown .eh_frame_hdr version %d", version)
	}
	t.section = mem.Range{Start: t.pointer(c, sectionEncoding, t.header), End: ^mem.Addr(0)}
	if c.Err() == nil && tableEncoding != pairEncoding {
		return t.scan()
	}
	t.count = int(uint32(t.number(c, countEncoding)))
	t.pairs = t.header.Add(mem.Offset(c.Pos()))
	return c.Err()
}

// scan indexes a section that has no search table. Damage costs only the records after it.
func (t *Table) scan() error {
	defer func() {
		slices.SortFunc(t.index, func(a, b indexed) int { return cmp.Compare(a.start, b.start) })
	}()
	for addr := t.section.Start; addr < t.section.End; {
		rec, err := t.record(addr)
		switch {
		case errors.Is(err, io.EOF) && !t.debugFrame:
			return nil
		case errors.Is(err, io.EOF): // padding
		case err != nil:
			return err
		case !rec.isCIE:
			// A linker leaves the entries of discarded functions at address zero.
			if entry, err := t.parseFDE(rec); err == nil && entry.Size() > 0 && entry.Start != mem.Addr(t.bias) {
				t.index = append(t.index, indexed{entry.Start, addr})
			}
		}
		addr = rec.next
	}
	return nil
}

// search returns the address of the last record that starts at or before pc.
func (t *Table) search(pc mem.Addr) (mem.Addr, error) {
	if t.count == 0 {
		after := sort.Search(len(t.index), func(i int) bool { return t.index[i].start > pc })
		if after == 0 {
			return 0, cmp.Or(t.err, ErrNoEntry)
		}
		return t.index[after-1].record, nil
	}
	r := t.memory.Reader()
	field := func(pair int, offset mem.Offset) mem.Addr {
		return t.cpu.Wrap(t.header.Add(mem.Offset(r.I32(t.pairs.Add(mem.Offset(pair)*pairSize + offset)))))
	}
	after := sort.Search(t.count, func(i int) bool { return field(i, 0) > pc })
	if after == 0 {
		return 0, cmp.Or(r.Err(), ErrNoEntry)
	}
	return field(after-1, 4), r.Err()
}
