package meta

import (
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
)

// HotSpot's own tags, for constants that are not resolved, or that failed to resolve.
const (
	tagUnresolvedClass, tagClassInError                             = 100, 103
	tagMethodHandleInError, tagMethodTypeInError, tagDynamicInError = 104, 105, 106
)

func standardTag(tag uint8) classfile.Tag {
	switch tag {
	case tagUnresolvedClass, tagClassInError:
		return classfile.Class
	case tagMethodHandleInError:
		return classfile.MethodHandle
	case tagMethodTypeInError:
		return classfile.MethodType
	case tagDynamicInError:
		return classfile.Dynamic
	default:
		return classfile.Tag(tag)
	}
}

// rawSymbol reads a Symbol without decoding it.
func (m *Metadata) rawSymbol(r *mem.Reader, symbol mem.Addr) string {
	return string(r.Bytes(symbol.Add(m.symbol.Body), m.symbolLength(r, symbol)))
}

// readPool reads a constant pool as the class file had it. Every constant keeps its index.
func (d *Definitions) readPool(r *mem.Reader, addr mem.Addr) *classfile.Pool {
	m := d.meta
	length := int(r.I32(addr.Add(m.pool.Length)))
	if length < 1 || length >= 1<<16 {
		r.Fail(fmt.Errorf("its constant pool claims %d entries", length))
		return &classfile.Pool{}
	}
	pool := &classfile.Pool{Constants: make([]classfile.Constant, length)}
	// Where the VM has put a symbol in place of an index, the index is found once all texts are read.
	symbols := map[int]string{}
	for i, tag := range r.Bytes(r.Ptr(addr.Add(m.pool.Tags)).Add(m.array.Bytes), length) {
		slot, c := addr.Add(m.pool.Size+mem.Offset(i)*m.memory.WordSize), &pool.Constants[i]
		switch c.Tag = standardTag(tag); c.Tag {
		case classfile.Unused:
		case classfile.Utf8:
			c.Text = m.rawSymbol(r, r.Ptr(slot)&^1)
		case classfile.Integer, classfile.Float:
			c.Bits = uint64(r.U32(slot))
		case classfile.Long, classfile.Double:
			c.Bits = r.U64(slot)
		case classfile.String:
			// Up to JDK 16 a generated class can have an object patched in for a string, which then has no text.
			symbols[i] = ""
			if r.Ptr(slot) != 0 {
				symbols[i] = m.rawSymbol(r, r.Ptr(slot)&^1)
			}
		case classfile.Class:
			if m.pool.ResolvedClasses.Present {
				c.First = classfile.Index(r.U32(slot) >> 16)
			} else if entry := r.Ptr(slot); entry&1 != 0 {
				symbols[i] = m.rawSymbol(r, entry&^1)
			} else {
				symbols[i] = d.internalName(r, entry)
			}
		case classfile.Fieldref, classfile.Methodref, classfile.InterfaceMethodref, classfile.NameAndType,
			classfile.MethodHandle, classfile.MethodType, classfile.Dynamic, classfile.InvokeDynamic:
			both := r.U32(slot)
			c.First, c.Second = classfile.Index(both), classfile.Index(both>>16)
		default:
			r.Fail(fmt.Errorf("entry %d of its constant pool has the unknown tag %d", i, tag))
		}
	}
	for i := range length {
		if text, ok := symbols[i]; ok {
			index := pool.Text(text)
			pool.Constants[i].First = index
		}
	}
	return pool
}

// bootstrapMethods returns the attribute of that name, which is empty for a class with none.
func (d *Definitions) bootstrapMethods(r *mem.Reader, pool mem.Addr) []byte {
	var entries []uint16
	if l := &d.layout; l.Bootstraps.Present {
		entries = d.shorts(r, r.Ptr(pool.Add(l.Bootstraps.Offset+l.BootstrapEntries)))
	} else if operands := d.shorts(r, l.Operands.Ptr(r, pool)); len(operands) >= 2 {
		// The entries follow a table of their offsets, each in two halves.
		entries = operands[min(int(operands[0])|int(operands[1])<<16, len(operands)):]
	}
	// An entry is a method, a count and that many arguments. Redefinition can leave zeros after the last.
	var count uint16
	end := 0
	for ; end+2 <= len(entries) && entries[end] != 0; count++ {
		end += 2 + int(entries[end+1])
	}
	if end > len(entries) {
		r.Fail(fmt.Errorf("bootstrap method %d runs past its table", count-1))
	}
	if count == 0 || r.Err() != nil {
		return nil
	}
	return append(classfile.Shorts(count), classfile.Shorts(entries[:end]...)...)
}

// PoolIndex returns the index in a class's constant pool of what one of its rewritten bytecodes names.
func (d *Definitions) PoolIndex(class *Class, operand Operand, index int) (classfile.Index, error) {
	m, r := d.meta, d.meta.memory.Reader()
	if operand != ConstantOperand {
		return classfile.Index(m.poolIndex(r, class.pool, operand, index)), r.Err()
	}
	holder := class.pool
	if !m.tables.Has("ConstantPool::_reference_map") {
		holder = r.Ptr(holder.Add(m.body.Cache))
	}
	references := r.Ptr(holder.Add(d.layout.ReferenceMap))
	if index >= m.arrayLength(r, references) {
		r.Fail(fmt.Errorf("there is no resolved constant %d", index))
	}
	return classfile.Index(r.U16(references.Add(m.array.Shorts + 2*mem.Offset(index)))), r.Err()
}
