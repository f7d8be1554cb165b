package loader

import (
	"errors"
	"fmt"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/vm/libc"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/names"
)

// Method is a MonoMethod.
type Method struct {
	names.Method
	Addr  mem.Addr
	Owner *Class
	// Dynamic says that the runtime may free the method and its code.
	Dynamic bool
}

// ErrNotMethod says that an address holds no MonoMethod.
var ErrNotMethod = errors.New("not a method")

// A generic instance of a method has its definition and its arguments after the largest plain MonoMethod.
const (
	methodDefinition = 7 * word
	methodArguments  = 9 * word
)

// Method reads a MonoMethod.
func (l *Loader) Method(addr mem.Addr) (*Method, error) {
	if method := l.methods[addr]; method != nil {
		return method, nil
	}
	const wrapperShift, wrapperMask, isDynamic, isInstance = 2, 0x1f, 1 << 9, 1 << 12
	r := l.Memory.Reader()
	m := &Method{Addr: addr}
	bits := r.U32(addr.Add(layout.MethodBits))
	m.Token, m.Wrapper = cil.Token(r.U32(addr.Add(layout.MethodToken))), names.Wrapper(bits>>wrapperShift&wrapperMask)
	m.Dynamic = bits&isDynamic != 0
	if m.Token != 0 && m.Token.Table() != cil.TableMethodDef {
		r.Fail(ErrNotMethod)
	}
	if m.Owner = l.nestedClass(r, r.Ptr(addr.Add(layout.MethodClass))); m.Owner != nil {
		m.Class, m.Module = m.Owner.Name, m.Owner.Image.MVID
	}
	name := r.Ptr(addr.Add(layout.MethodName))
	if r.Err() == nil && (name == 0 || !m.mayBeNamedAt(name)) {
		r.Fail(ErrNotMethod)
	}
	m.Name = l.textAt(r, addr.Add(layout.MethodName))
	if bits&isInstance != 0 {
		if r.Ptr(r.Ptr(addr.Add(methodDefinition)).Add(layout.MethodName)) != name {
			r.Fail(layout.Unknown("MonoMethodInflated"))
		}
		m.Args = l.readArguments(r, r.Ptr(addr.Add(methodArguments)))
	}
	if signature := r.Ptr(addr.Add(layout.MethodSignature)); signature != 0 {
		// The types of primitives are constants of the runtime, whose file may be missing.
		sig := l.Memory.Reader()
		if params := l.readTypes(sig, signature.Add(2*word), int(sig.U16(signature.Add(word)))); sig.Err() == nil {
			m.Params = params
		}
	}
	if r.Err() != nil {
		return nil, fmt.Errorf("method at %v: %w", addr, r.Err())
	}
	l.methods[addr] = m
	l.Memory.KeepWhole(mem.Span(addr, layout.MethodBits+word))
	return m, nil
}

// mayBeNamedAt tells a method from other structures that have a class in the same place.
func (m *Method) mayBeNamedAt(name mem.Addr) bool {
	if m.Wrapper != names.NoWrapper {
		return m.Wrapper <= names.Allocator
	}
	return m.Owner.Image.Dynamic() || m.Owner.IsArray() || m.Token != 0 && m.Owner.Image.Data.Contains(name)
}

// Arguments reads the list of generic arguments to which a field points.
func (l *Loader) Arguments(field mem.Addr) ([]*names.Type, error) {
	r := l.Memory.Reader()
	return l.readArguments(r, r.Ptr(field)), r.Err()
}

// NativeFunction names the C function to which a pointer points, or returns "".
func (l *Loader) NativeFunction(addr mem.Addr) string {
	return libc.FunctionName(l.Files.process, addr)
}
