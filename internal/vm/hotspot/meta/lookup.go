package meta

import (
	"fmt"
	"iter"
	"math"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Lookup finds the methods and classes that others name only by a number or a name.
type Lookup struct {
	meta   *Metadata
	layout struct {
		MethodNumber    mem.Offset      `vm:"ConstMethod::_method_idnum"`
		PoolLength      mem.Offset      `vm:"ConstantPool::_length"`
		ResolvedClasses vmstructs.Field `vm:"ConstantPool::_resolved_klasses,optional"`
	}
}

// Lookup resolves the layouts that it needs.
func (m *Metadata) Lookup() (*Lookup, error) {
	l := &Lookup{meta: m}
	return l, vmstructs.Bind(m.tables, &l.layout)
}

// pointers yields the elements of an Array<T*>.
func (m *Metadata) pointers(r *mem.Reader, array mem.Addr) iter.Seq[mem.Addr] {
	const most = 1 << 17
	return func(yield func(mem.Addr) bool) {
		for i := range mem.Offset(min(m.arrayLength(r, array), most)) {
			if pointer := r.Ptr(array.Add(m.array.Pointers + i*m.memory.WordSize)); r.Err() != nil || !yield(pointer) {
				return
			}
		}
	}
}

// Method returns the method that has a number in its class, or nil if the class has been redefined without it.
func (l *Lookup) Method(r *mem.Reader, class *Class, number uint16) *Method {
	m := l.meta
	for addr := range m.pointers(r, r.Ptr(class.Addr.Add(m.body.ClassMethods))) {
		if r.U16(r.Ptr(addr.Add(m.method.Body)).Add(l.layout.MethodNumber)) == number {
			method, err := m.Method(addr)
			r.Fail(err)
			return method
		}
	}
	return nil
}

// Version counts the redefinitions of a class, as a backtrace records them. It follows the length of the constant pool.
func (l *Lookup) Version(r *mem.Reader, class *Class) uint16 {
	return uint16(min(r.U32(class.pool.Add(l.layout.PoolLength+4)), math.MaxUint16))
}

// Referenced returns a class that the code of another has used, from JDK 10 on.
func (l *Lookup) Referenced(user *Class, name string) (*Class, error) {
	r := l.meta.memory.Reader()
	if l.layout.ResolvedClasses.Present {
		for addr := range l.meta.pointers(r, l.layout.ResolvedClasses.Ptr(r, user.pool)) {
			if class, err := l.meta.Class(addr); err == nil && class.Name == name {
				return class, nil
			}
		}
	}
	r.Fail(fmt.Errorf("%s has not used %s", user.Name, name))
	return nil, r.Err()
}
