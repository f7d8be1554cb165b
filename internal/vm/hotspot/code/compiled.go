package code

import (
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type compiledLayout struct {
	HeaderSize     mem.Offset      `vm:"sizeof nmethod"`
	Method         mem.Offset      `vm:"nmethod::_method|CompiledMethod::_method"`
	Level          vmstructs.Field `vm:"nmethod::_comp_level"`
	EntryBCI       vmstructs.Field `vm:"nmethod::_entry_bci"`
	Stubs          vmstructs.Field `vm:"nmethod::_stub_offset"`
	Handler        vmstructs.Field `vm:"nmethod::_exception_offset"`
	OriginalPC     vmstructs.Field `vm:"nmethod::_orig_pc_offset"`
	DeoptHandler   vmstructs.Field `vm:"nmethod::_deopt_handler_entry_offset|CompiledMethod::_deopt_handler_begin|nmethod::_deopt_handler_offset|nmethod::_deoptimize_offset"`
	DeoptMHHandler vmstructs.Field `vm:"CompiledMethod::_deopt_mh_handler_begin|nmethod::_deopt_mh_handler_offset|nmethod::_deoptimize_mh_offset,optional"`

	Sites  vmstructs.Field `vm:"nmethod::_scopes_pcs_offset"`
	Scopes vmstructs.Field `vm:"CompiledMethod::_scopes_data_begin|nmethod::_scopes_data_offset"`

	// The table of implicit checks ends at the handlers from JDK 23, and before that at the blob's end.
	ImplicitChecks vmstructs.Field `vm:"nmethod::_nul_chk_table_offset,optional"`
	Handlers       vmstructs.Field `vm:"nmethod::_handler_table_offset,optional"`

	// Up to JDK 22 the tables are in the blob: metadata, scopes, sites, dependencies.
	Metadata     vmstructs.Field `vm:"nmethod::_metadata_offset,optional"`
	Dependencies vmstructs.Field `vm:"nmethod::_dependencies_offset,optional"`

	// From JDK 23 sites and scopes are in a block of their own, and metadata counts from the blob's data.
	Immutable     vmstructs.Field `vm:"nmethod::_immutable_data,optional"`
	ImmutableSize vmstructs.Field `vm:"nmethod::_immutable_data_size,optional"`
	Data          vmstructs.Field `vm:"CodeBlob::_data_offset"`

	// From JDK 25 metadata is in a third block, after the relocations.
	Mutable        vmstructs.Field `vm:"CodeBlob::_mutable_data,optional"`
	RelocationSize vmstructs.Field `vm:"CodeBlob::_relocation_size,optional"`
}

// Tier is a compilation level: 0 for a native method's wrapper, 1 to 3 for C1, 4 for the optimising compiler.
type Tier int

// TopTier is that of C2, or of a JVMCI compiler in its place.
const TopTier Tier = 4

// Compiled is what an nmethod adds to a blob.
type Compiled struct {
	Method *meta.Method
	Tier   Tier
	// OSR says that the code was compiled to replace an interpreted frame in a loop.
	OSR bool
	// CallStubs follow the method's body, and lead its static calls into the interpreter.
	// After them come the handlers for exceptions and deoptimization.
	CallStubs mem.Range
	// OriginalPCSlot is where a deoptimized frame keeps its real pc, as an offset from its sp.
	OriginalPCSlot mem.Offset

	deoptHandlers [2]mem.Addr
	sites, scopes []byte
	metadata      mem.Addr
	// implicitChecks is where that table lies. A JVMCI compiler's own data may follow it in this range.
	implicitChecks mem.Range
	// locking is found when first needed.
	locking *Locking
}

// IsDeoptHandler reports whether a return address was patched to deoptimize its frame.
func (n *Compiled) IsDeoptHandler(pc mem.Addr) bool {
	return pc == n.deoptHandlers[0] || pc == n.deoptHandlers[1]
}

// normalEntry is the bytecode index that stands for a method's entry.
const normalEntry = -1

func (c *Cache) readCompiled(r *mem.Reader, blob *Blob) *Compiled {
	l, addr := &c.compiled, blob.Addr
	n := &Compiled{
		Tier:           Tier(l.Level.Int(r, addr)),
		OSR:            l.EntryBCI.Int(r, addr) != normalEntry,
		CallStubs:      mem.Range{Start: addressIn(r, l.Stubs, addr, addr), End: addressIn(r, l.Handler, addr, addr)},
		OriginalPCSlot: mem.Offset(l.OriginalPC.Int(r, addr)),
	}
	n.deoptHandlers[0] = addressIn(r, l.DeoptHandler, addr, addr)
	if n.CallStubs.End < addr { // from JDK 26 C2 makes no handler for exceptions
		const longestCall = 5 // with which the other handler begins, before its entry
		n.CallStubs.End = n.deoptHandlers[0] - longestCall
	}
	if l.DeoptMHHandler.Present {
		n.deoptHandlers[1] = addressIn(r, l.DeoptMHHandler, addr, addr)
	}
	method, err := c.meta.Method(r.Ptr(addr.Add(l.Method)))
	r.Fail(err)
	n.Method = method
	if r.Err() == nil && !method.Native {
		c.readTables(r, n, addr)
		n.implicitChecks = c.implicitChecks(addr)
	}
	c.memory.KeepWhole(mem.Span(addr, l.HeaderSize))
	return n
}

func (c *Cache) readTables(r *mem.Reader, n *Compiled, addr mem.Addr) {
	l := &c.compiled
	var sites, scopes mem.Range
	if l.Immutable.Present {
		block := l.Immutable.Ptr(r, addr)
		sites = mem.Range{Start: addressIn(r, l.Sites, addr, block), End: addressIn(r, l.Scopes, addr, block)}
		scopes = mem.Range{Start: sites.End, End: addressIn(r, l.ImmutableSize, addr, block)}
	} else {
		sites = mem.Range{Start: addressIn(r, l.Sites, addr, addr), End: addressIn(r, l.Dependencies, addr, addr)}
		scopes = mem.Range{Start: addressIn(r, l.Scopes, addr, addr), End: sites.Start}
	}
	switch {
	case l.Mutable.Present:
		n.metadata = addressIn(r, l.RelocationSize, addr, l.Mutable.Ptr(r, addr))
	case l.Immutable.Present:
		n.metadata = addressIn(r, l.Metadata, addr, addressIn(r, l.Data, addr, addr))
	default:
		n.metadata = addressIn(r, l.Metadata, addr, addr)
	}
	if sites.Size() > maxBlobSize || scopes.Size() > maxBlobSize {
		r.Fail(errors.New("the bounds of its tables are damaged"))
	}
	n.sites = r.KeptBytes(sites.Start, int(sites.Size()))
	if l.Immutable.Present && r.Err() == nil {
		scopes = c.withoutPadding(scopes, n.sites)
	}
	n.scopes = r.KeptBytes(scopes.Start, int(scopes.Size()))
}

// withoutPadding cuts a method's scope records where the last one ends. From JDK 23 they lie in a block
// from malloc, whose padding can hold a piece of any earlier data, and that must not get into a pack.
func (c *Cache) withoutPadding(scopes mem.Range, sites []byte) mem.Range {
	const numbersInRecord = 6
	var last, lastObjects mem.Offset
	for size := int(c.site.Size); len(sites) >= size; sites = sites[size:] {
		last = max(last, mem.Offset(c.memory.Order.Uint32(sites[c.site.Scope:])))
		lastObjects = max(lastObjects, mem.Offset(c.memory.Order.Uint32(sites[c.site.Objects:])))
	}
	if last >= scopes.Size() || lastObjects >= last {
		return scopes
	}
	record := c.meta.Stream(c.memory.Peek(mem.Range{Start: scopes.Start.Add(last), End: scopes.End}))
	for range numbersInRecord {
		record.Uint()
	}
	// In JDK 27 a count of references follows the padding.
	if end := scopes.Start.Add(last + mem.Offset(record.Pos())); record.Err() == nil && scopes.End.Sub(end) < 2*c.memory.WordSize {
		scopes.End = end
	}
	return scopes
}

// maxImplicitChecks is above the number of instructions in the largest compiled method.
const maxImplicitChecks = 1 << 20

// ImplicitHandler returns the code that takes over if the instruction at pc faults. Only an instruction
// that doubles as a check for null, or for a zero divisor, has such code.
func (c *Cache) ImplicitHandler(blob *Blob, pc mem.Addr) (mem.Addr, bool) {
	// The table is a count, and then a pair of 32-bit offsets into the code for each check.
	const countSize, entrySize = 4, 8
	table, r := blob.Compiled.implicitChecks, c.memory.Metadata().Reader()
	if table.Size() < countSize+entrySize {
		return 0, false
	}
	count := min(mem.Offset(r.U32(table.Start)), (table.Size()-countSize)/entrySize, maxImplicitChecks)
	entries := mem.NewCursor(r.Bytes(table.Start.Add(countSize), int(count*entrySize)), c.memory.Order)
	for r.Err() == nil && entries.Left() >= entrySize {
		if check, handler := entries.U32(), entries.U32(); mem.Offset(check) == pc.Sub(blob.Code.Start) {
			return blob.Code.Start.Add(mem.Offset(handler)), true
		}
	}
	return 0, false
}

func (c *Cache) implicitChecks(blob mem.Addr) (table mem.Range) {
	l, r := &c.compiled, c.memory.Reader()
	switch {
	case !l.ImplicitChecks.Present:
	case !l.Immutable.Present:
		table = mem.Range{Start: addressIn(r, l.ImplicitChecks, blob, blob), End: addressIn(r, c.blob.Size, blob, blob)}
	case l.Handlers.Present:
		block := l.Immutable.Ptr(r, blob)
		table = mem.Range{Start: addressIn(r, l.ImplicitChecks, blob, block), End: addressIn(r, l.Handlers, blob, block)}
	}
	if r.Err() != nil {
		return mem.Range{}
	}
	return table
}
