package code

import (
	"bytes"
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/aot"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
)

// Roots holds the ways into the debug map that stay the same while a process runs.
type Roots struct {
	memory *mem.Memory
	layout *layout.Layout
	calls  aot.CallTable
	// programs is the variable that leads to the array of unwind programs.
	programs mem.Addr
	// jitInfo is the offset in a domain of the JIT's own data, and statements that of its table of sequence points.
	jitInfo, statements mem.Offset
	// debugField is the offset in a domain of its records for --debug. Mono 5 has debugTable, keyed by domain, instead.
	debugField mem.Offset
	debugTable mem.Addr
	// infoHeader is the size of a MonoJitInfo without its clauses, or zero until an entry has shown it.
	infoHeader mem.Offset
	images     map[mem.Addr]*aotImage
}

// FindRoots resolves the roots of the debug map.
func FindRoots(memory *mem.Memory, l *layout.Layout, globals *layout.Globals, calls aot.CallTable) (*Roots, error) {
	roots := &Roots{memory: memory, layout: l, calls: calls, images: map[mem.Addr]*aotImage{}}
	if !roots.findPrograms(globals) {
		return nil, errors.New("the JIT's unwind programs were not found")
	}
	if !roots.findStatements() {
		return nil, errors.New("the JIT's table of sequence points was not found")
	}
	roots.findDebugRecords(globals)
	return roots, nil
}

// DebugEnabled reports whether the runtime keeps debug information, as under --debug.
func (roots *Roots) DebugEnabled() bool { return roots.debugField != 0 || roots.debugTable != 0 }

// findPrograms looks for the array in which an entry's unwind number leads to its program.
// Trampolines prove it: every process has them, and their records hold copies of their programs.
func (roots *Roots) findPrograms(globals *layout.Globals) bool {
	const wanted = 3
	samples := map[uint32]mem.Addr{}
	for e := range openTable(roots.memory.Metadata().Reader(), roots.layout.Root.Add(roots.layout.Domain.CodeTable)).after(0) {
		if e.flags&isTrampoline != 0 {
			samples[e.unwind] = e.owner
		}
		if len(samples) == wanted {
			break
		}
	}
	global, ok := globals.Find(func(memory *mem.Memory, programs mem.Addr) bool {
		proofs := 0
		for number, record := range samples {
			r := memory.Metadata().Reader()
			program := readProgram(r, programs, number)
			if r.Err() != nil || len(program) > 0 && !recordHolds(memory, record, program) {
				return false
			}
			proofs += min(len(program), 1)
		}
		return proofs > 0 && proofs >= len(samples)-1 // on arm64 many share the empty program
	})
	roots.programs = global.Addr
	return ok
}

func readProgram(r *mem.Reader, programs mem.Addr, number uint32) []byte {
	const maxProgram = 1 << 16
	program := r.Ptr(programs.Add(mem.Offset(number) * word))
	size := int(r.U32(program))
	if size > maxProgram {
		r.Fail(errors.New("damaged unwind program"))
	}
	return r.Bytes(program.Add(4), size)
}

// recordHolds reports whether a MonoTrampInfo points to a copy of a program.
func recordHolds(memory *mem.Memory, record mem.Addr, program []byte) bool {
	_, ok := layout.FindField(memory, record, 3*word, 8*word, func(memory *mem.Memory, copied mem.Addr) bool {
		data, err := memory.Metadata().Bytes(copied, len(program))
		return err == nil && bytes.Equal(data, program)
	})
	return ok
}

// findStatements looks for the first of the JIT's tables that frees its values, and has a twin two
// fields on that does not. Those are the sequence points, and their addresses for the debugger.
func (roots *Roots) findStatements() (ok bool) {
	const freeValue = 5 * word
	hashOf := func(memory *mem.Memory, table mem.Addr, frees bool) mem.Addr {
		r := memory.Reader()
		if _, err := eglib.OpenTable(memory, table); err != nil || (r.Ptr(table.Add(freeValue)) != 0) != frees {
			return 0
		}
		return r.Ptr(table)
	}
	from := roots.layout.Domain.AOTTable
	roots.jitInfo, ok = layout.FindField(roots.memory, roots.layout.Root, from, from+40*word, func(memory *mem.Memory, info mem.Addr) bool {
		for roots.statements = 4 * word; layout.MayPoint(info) && roots.statements < 20*word; roots.statements += word {
			r := memory.Reader()
			table, twin := r.Ptr(info.Add(roots.statements)), r.Ptr(info.Add(roots.statements+2*word))
			if hash := hashOf(memory, table, true); hash != 0 && hash == hashOf(memory, twin, false) {
				return true
			}
		}
		return false
	})
	return ok
}

func (roots *Roots) findDebugRecords(globals *layout.Globals) {
	// A domain's records are a pool and a table keyed by method.
	areRecords := func(memory *mem.Memory, records mem.Addr) bool {
		r := memory.Reader()
		pool, table := r.Ptr(records), r.Ptr(records.Add(word))
		_, err := eglib.OpenTable(memory, table)
		return err == nil && layout.IsMemPool(memory, pool)
	}
	next := roots.jitInfo + word
	if offset, ok := layout.FindField(roots.memory, roots.layout.Root, next, next+word, areRecords); ok {
		roots.debugField = offset
		return
	}
	global, _ := globals.Find(func(memory *mem.Memory, addr mem.Addr) bool {
		table, _ := eglib.OpenTable(memory, addr)
		records, _ := table.Lookup(roots.layout.Root)
		return records != 0 && areRecords(memory, records)
	})
	roots.debugTable = global.Value
}

// lookup finds a key in the GHashTable to which a field points. A failure is left in r.
func (roots *Roots) lookup(r *mem.Reader, table, key mem.Addr) mem.Addr {
	if r.Err() != nil {
		return 0
	}
	opened, err := eglib.OpenTable(roots.memory, table)
	r.Fail(err)
	value, err := opened.Lookup(key)
	r.Fail(err)
	return value
}

// statementsOf returns a method's MonoSeqPointInfo, or zero.
func (roots *Roots) statementsOf(r *mem.Reader, domain, method mem.Addr) mem.Addr {
	return roots.lookup(r, r.Ptr(r.Ptr(domain.Add(roots.jitInfo)).Add(roots.statements)), method)
}

// debugRecordOf returns a method's MonoDebugMethodAddress, or zero.
func (roots *Roots) debugRecordOf(r *mem.Reader, domain, method mem.Addr) mem.Addr {
	var records mem.Addr
	if roots.debugField != 0 {
		records = r.Ptr(domain.Add(roots.debugField))
	} else if roots.debugTable != 0 {
		records = roots.lookup(r, roots.debugTable, domain)
	}
	if records == 0 {
		return 0
	}
	return roots.lookup(r, r.Ptr(records.Add(word)), method)
}
