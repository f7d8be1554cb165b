package elfimage

import (
	"bytes"
	"cmp"
	"debug/elf"
	"iter"
	"math/bits"
	"strings"
	"sync"

	"github.com/ianlancetaylor/demangle"

	"corewalk/internal/mem"
)

// LongestName is the length at which the name of a symbol is cut.
const LongestName = 1 << 14

// Symbol is a function or variable.
type Symbol struct {
	// Name is as the linker spelled it, without a version.
	Name string
	mem.Range
	// Function is false for a variable.
	Function bool
	// Resolver marks an indirect function (IFUNC): the code at the symbol only chooses the one that calls will reach.
	Resolver bool
	binding  elf.SymBind
}

// Bare returns the name as people write it: demangled, with no parameters and no clone suffix.
func (s Symbol) Bare() string { return BareName(s.Name) }

// BareName demangles a linker name, and drops parameters and suffixes such as ".cold" or ".isra.0".
func BareName(name string) string {
	const longestPower = 12
	if bare, err := demangle.ToString(name, demangle.NoParams, demangle.NoABITags, demangle.MaxLength(longestPower)); err == nil {
		return bare
	}
	for _, suffix := range [...]string{".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias", ".__uniq."} {
		if at := strings.Index(name, suffix); at > 0 {
			name = name[:at]
		}
	}
	return strings.TrimPrefix(name, "__GI_") // glibc's mark on the aliases that it calls itself
}

// Better reports whether s is a better name than other for an address that both cover: the inner
// symbol, and of aliases the public one.
func (s Symbol) Better(other Symbol) bool {
	underscores := func(s Symbol) int { return len(s.Name) - len(strings.TrimLeft(s.Name, "_")) }
	privacy := func(s Symbol) int { return [16]int{elf.STB_WEAK: 1, elf.STB_LOCAL: 2}[s.binding] }
	return cmp.Or(
		cmp.Compare(other.Start, s.Start),
		cmp.Compare(other.End, s.End), // a function, not the label at its start
		cmp.Compare(underscores(s), underscores(other)),
		cmp.Compare(privacy(s), privacy(other)),
		cmp.Compare(len(s.Name), len(other.Name)),
		cmp.Compare(s.Name, other.Name),
	) < 0
}

// entry is a row of a symbol table.
type entry struct {
	name    uint32
	info    byte
	section elf.SectionIndex
	value   mem.Addr
	size    uint64
}

func (h *Header) symbolSize() int { return 8 + 2*int(h.WordSize()) }

func (h *Header) parseSymbol(raw []byte) entry {
	o := h.Order
	if h.Class == elf.ELFCLASS64 {
		return entry{o.Uint32(raw), raw[4], elf.SectionIndex(o.Uint16(raw[6:])), mem.Addr(o.Uint64(raw[8:])), o.Uint64(raw[16:])}
	}
	return entry{o.Uint32(raw), raw[12], elf.SectionIndex(o.Uint16(raw[14:])), mem.Addr(o.Uint32(raw[4:])), uint64(o.Uint32(raw[8:]))}
}

// isPlaced reports whether the entry names an address in its own image.
func (e entry) isPlaced() bool {
	if e.name == 0 || e.section == elf.SHN_UNDEF || e.section == elf.SHN_ABS {
		return false
	}
	kind := elf.ST_TYPE(e.info)
	return kind == elf.STT_FUNC || kind == elf.STT_OBJECT || kind == elf.STT_GNU_IFUNC || kind == elf.STT_NOTYPE
}

// extent returns the addresses that the entry covers. A function with no size covers its first
// byte; a label with no size covers nothing.
func (e entry) extent() mem.Range {
	if !e.isPlaced() || e.value+mem.Addr(e.size) < e.value {
		return mem.Range{}
	}
	if e.size == 0 && elf.ST_TYPE(e.info) == elf.STT_FUNC {
		return mem.Span(e.value, 1)
	}
	return mem.Span(e.value, mem.Offset(e.size))
}

// Table is a symbol table, with addresses as linked. A nil Table is empty.
type Table struct {
	header         Header
	entries, names []byte
	index          func() *addressIndex
}

func newTable(header Header, entries, names []byte) *Table {
	t := &Table{header: header, entries: entries, names: names}
	t.index = sync.OnceValue(t.buildIndex)
	return t
}

// Len returns the number of entries.
func (t *Table) Len() int {
	if t == nil {
		return 0
	}
	return len(t.entries) / t.header.symbolSize()
}

func (t *Table) entry(i int) entry { return t.header.parseSymbol(t.entries[i*t.header.symbolSize():]) }

func (t *Table) symbol(e entry) Symbol {
	name, version, versioned := bytes.Cut(mem.TextAt(t.names, e.name, LongestName), []byte("@"))
	kind := elf.ST_TYPE(e.info)
	s := Symbol{Name: string(name), Range: e.extent(), Function: kind != elf.STT_OBJECT, Resolver: kind == elf.STT_GNU_IFUNC, binding: elf.ST_BIND(e.info)}
	if versioned && !bytes.HasPrefix(version, []byte("@")) {
		s.binding = elf.STB_LOCAL // kept only for old programs
	}
	return s
}

// All yields the symbols that cover some address.
func (t *Table) All() iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for i := range t.Len() {
			if e := t.entry(i); e.extent().Size() > 0 && !yield(t.symbol(e)) {
				return
			}
		}
	}
}

// Lookup finds a symbol by its linker name. A global one wins over file-local ones.
func (t *Table) Lookup(name string) (addr mem.Addr, found bool) {
	for i, size := 0, t.Len(); i < size; i++ {
		at := uint64(t.header.Order.Uint32(t.entries[i*t.header.symbolSize():]))
		text, ok := slice(t.names, at, uint64(len(name))+1)
		if !ok || text[len(name)] != 0 && text[len(name)] != '@' || string(text[:len(name)]) != name {
			continue
		}
		if e := t.entry(i); e.isPlaced() && t.symbol(e).binding != elf.STB_LOCAL {
			return e.value, true
		} else if e.isPlaced() && !found {
			addr, found = e.value, true
		}
	}
	return addr, found
}

// At returns the best symbol that covers addr.
func (t *Table) At(addr mem.Addr) (best Symbol, found bool) {
	if t == nil {
		return Symbol{}, false
	}
	index := t.index()
	consider := func(i int32) {
		if index.extents[i].Contains(addr) {
			if s := t.symbol(t.entry(int(i))); s.Name != "" && (!found || s.Better(best)) {
				best, found = s, true
			}
		}
	}
	// A symbol no longer than a bucket begins in the address's bucket or the one before it.
	bucket := uint64(addr-index.lowest) >> index.shift
	for _, b := range [...]uint64{bucket, bucket - 1} {
		if b < uint64(len(index.first)) {
			for i := index.first[b]; i != 0; i = index.next[i] {
				consider(i)
			}
		}
	}
	for _, i := range index.long {
		consider(i)
	}
	return best, found
}

// addressIndex chains symbols by the bucket in which they begin. Building it takes two passes,
// where sorting libjvm's symbols would cost more than all the look-ups of a command.
type addressIndex struct {
	extents     []mem.Range
	lowest      mem.Addr
	shift       int
	first, next []int32 // entry 0 is never a symbol, and so ends a chain
	long        []int32
}

func (t *Table) buildIndex() *addressIndex {
	index := &addressIndex{extents: make([]mem.Range, t.Len()), next: make([]int32, t.Len()), lowest: ^mem.Addr(0)}
	var highest mem.Addr
	for i := 1; i < len(index.extents); i++ {
		if extent := t.entry(i).extent(); extent.Start < extent.End {
			index.extents[i] = extent
			index.lowest, highest = min(index.lowest, extent.Start), max(highest, extent.Start)
		}
	}
	const smallestShift, bucketBits = 13, 14
	span := uint64(highest - min(index.lowest, highest))
	index.shift = max(smallestShift, bits.Len64(span)-bucketBits)
	index.first = make([]int32, span>>index.shift+1)
	for i, extent := range index.extents {
		if size := uint64(extent.Size()); size > 1<<index.shift {
			index.long = append(index.long, int32(i))
		} else if size > 0 {
			head := &index.first[(extent.Start-index.lowest)>>index.shift]
			index.next[i], *head = *head, int32(i)
		}
	}
	return index
}
