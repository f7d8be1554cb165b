package meta

import (
	"fmt"
	"iter"
	"math"
	"strings"

	"corewalk/internal/mem"
)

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

// MethodByNumber returns the method that has a number in its class, or nil if the class has been redefined without it.
func (m *Metadata) MethodByNumber(r *mem.Reader, class *Class, number uint16) *Method {
	for addr := range m.pointers(r, r.Ptr(class.Addr.Add(m.body.ClassMethods))) {
		if uint16(m.body.MethodNumber.Int(r, r.Ptr(addr.Add(m.method.Body)))) == number {
			method, err := m.Method(addr)
			r.Fail(err)
			return method
		}
	}
	return nil
}

// HasGetter reports whether a class itself has a method of that name without parameters.
func (m *Metadata) HasGetter(class *Class, name string) (bool, error) {
	return m.hasMethod(class, name, "()")
}

// HasMethod reports whether a class itself is seen to have a method of that name.
func (m *Metadata) HasMethod(class *Class, name string) bool {
	has, _ := m.hasMethod(class, name, "")
	return has
}

func (m *Metadata) hasMethod(class *Class, name, parameters string) (bool, error) {
	r := m.memory.Reader()
	for addr := range m.pointers(r, r.Ptr(class.Addr.Add(m.body.ClassMethods))) {
		if method, err := m.Method(addr); err != nil || method.Name == name && strings.HasPrefix(method.Descriptor, parameters) {
			return err == nil, err
		}
	}
	return false, r.Err()
}

// Version counts the redefinitions of a class, as a backtrace records them. It follows the length of the constant pool.
func (m *Metadata) Version(r *mem.Reader, class *Class) uint16 {
	return uint16(min(r.U32(class.pool.Add(m.pool.Length+4)), math.MaxUint16))
}

// Referenced returns a class that the code of another has used, from JDK 10 on.
func (m *Metadata) Referenced(user *Class, name string) (*Class, error) {
	r := m.memory.Reader()
	if m.pool.ResolvedClasses.Present {
		for addr := range m.pointers(r, m.pool.ResolvedClasses.Ptr(r, user.pool)) {
			if class, err := m.Class(addr); err == nil && class.Name == name {
				return class, nil
			}
		}
	}
	r.Fail(fmt.Errorf("%s has not used %s", user.Name, name))
	return nil, r.Err()
}

// Declares reports whether a method's class lists it. That tells a Method from memory that only resembles one.
func (m *Metadata) Declares(method *Method) bool {
	r := m.memory.Reader()
	for addr := range m.pointers(r, r.Ptr(method.Class.Addr.Add(m.body.ClassMethods))) {
		if addr == method.Addr {
			return m.bodyErr == nil
		}
	}
	return false
}
