package meta

import (
	"fmt"
	"slices"

	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type symbolLayout struct {
	// In JDK 12 to 14 the length is the upper half of a wider field.
	Length vmstructs.Field `vm:"Symbol::_length|Symbol::_length_and_refcount"`
	Body   mem.Offset      `vm:"Symbol::_body"`
}

type poolLayout struct {
	Size   mem.Offset `vm:"sizeof ConstantPool"`
	Length mem.Offset `vm:"ConstantPool::_length"`
	Tags   mem.Offset `vm:"ConstantPool::_tags"`
	Holder mem.Offset `vm:"ConstantPool::_pool_holder"`
	// From JDK 10 the classes that a pool has resolved are in an array of their own.
	ResolvedClasses vmstructs.Field `vm:"ConstantPool::_resolved_klasses,optional"`
}

// Symbol reads the text of a Symbol.
func (m *Metadata) Symbol(r *mem.Reader, symbol mem.Addr) string {
	if text, ok := m.symbols[symbol]; ok {
		return text
	}
	data := r.Bytes(symbol.Add(m.symbol.Body), m.symbolLength(r, symbol))
	text := java.DecodeText(data)
	if r.Err() == nil {
		m.symbols[symbol] = text
	}
	if len(data) > 0 && !slices.Contains(data, 0) { // modified UTF-8 has no zero, unlike what a wrong pointer leads to
		m.memory.KeepWhole(mem.Range{Start: symbol.Add(m.symbol.Length.Offset), End: symbol.Add(m.symbol.Body + mem.Offset(len(data)))})
	}
	return text
}

func (m *Metadata) symbolLength(r *mem.Reader, symbol mem.Addr) int {
	slot := symbol.Add(m.symbol.Length.Offset)
	if m.symbol.Length.Type == "unsigned int" {
		return int(r.U32(slot) >> 16)
	}
	return int(r.U16(slot))
}

// PoolSymbol reads the text at an index of a constant pool. Its checks are what tells
// real metadata from a stale or garbage pointer.
func (m *Metadata) PoolSymbol(r *mem.Reader, pool mem.Addr, index int) string {
	tags := r.Ptr(pool.Add(m.pool.Tags))
	tag := tags.Add(m.array.Bytes + mem.Offset(index))
	if index >= int(r.I32(pool.Add(m.pool.Length))) || r.U8(tag) != uint8(classfile.Utf8) {
		r.Fail(fmt.Errorf("entry %d of the constant pool at %v is not text", index, pool))
	}
	r.KeptBytes(tag, 1)
	// Up to JDK 9 the lowest bit of an entry is a tag.
	return m.Symbol(r, r.Ptr(pool.Add(m.pool.Size+mem.Offset(index)*m.memory.WordSize))&^1)
}
