package meta

import (
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
)

// Member is a field or method as a bytecode names it.
type Member struct {
	// Class is nil until the bytecode has run. It may be a subclass of the one that declares the member.
	Class            *Class
	Name, Descriptor string
}

func (m *Metadata) poolSlot(pool mem.Addr, index int) mem.Addr {
	return pool.Add(m.pool.Size + mem.Offset(index)*m.memory.WordSize)
}

// Member reads the field or method with an index in the cache of a method's constant pool.
func (m *Metadata) Member(r *mem.Reader, method *Method, operand Operand, index int) Member {
	halves := func(index int) (lower, upper int) {
		both := r.U32(m.poolSlot(method.Pool, index))
		return int(uint16(both)), int(both >> 16)
	}
	class, nameAndType := halves(m.poolIndex(r, method.Pool, operand, index))
	name, descriptor := halves(nameAndType)
	return Member{m.resolvedClass(r, method.Pool, class), m.PoolSymbol(r, method.Pool, name), m.PoolSymbol(r, method.Pool, descriptor)}
}

// resolvedClass returns the class at an index of a pool, or nil if that is no class that has been resolved.
func (m *Metadata) resolvedClass(r *mem.Reader, pool mem.Addr, index int) *Class {
	if r.U8(r.Ptr(pool.Add(m.pool.Tags)).Add(m.array.Bytes+mem.Offset(index))) != uint8(classfile.Class) {
		return nil
	}
	slot := m.poolSlot(pool, index)
	if m.pool.ResolvedClasses.Present {
		slot = m.pool.ResolvedClasses.Ptr(r, pool).Add(m.array.Pointers + mem.Offset(uint16(r.U32(slot)))*m.memory.WordSize)
	}
	class, err := m.Class(r.Ptr(slot))
	r.Fail(err)
	return class
}

// Outer lists the classes that enclose a class, as far as its code has used them.
func (m *Metadata) Outer(r *mem.Reader, class *Class) (outer []*Class) {
	if !strings.Contains(class.Name, "$") {
		return nil
	}
	for index := range int(uint16(r.I32(class.pool.Add(m.pool.Length)))) {
		if used := m.resolvedClass(r, class.pool, index); used != nil && strings.HasPrefix(class.Name, used.Name+"$") {
			outer = append(outer, used)
		}
	}
	return outer
}

// FindMethod returns the method that a member's class declares or inherits from a class, or nil.
func (m *Metadata) FindMethod(r *mem.Reader, member Member) *Method {
	lineage, err := m.Lineage(member.Class)
	r.Fail(err)
	for _, class := range lineage {
		for addr := range m.pointers(r, r.Ptr(class.Addr.Add(m.body.ClassMethods))) {
			body := r.Ptr(addr.Add(m.method.Body))
			text := func(field mem.Offset) string { return m.PoolSymbol(r, class.pool, int(r.U16(body.Add(field)))) }
			if text(m.method.Name) == member.Name && text(m.method.Descriptor) == member.Descriptor {
				method, err := m.Method(addr)
				r.Fail(err)
				return method
			}
		}
	}
	return nil
}
