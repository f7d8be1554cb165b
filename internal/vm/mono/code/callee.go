package code

import (
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/names"
)

// Callee names the C function that a wrapper calls for a P/Invoke, a delegate or calli. It is empty for any other code.
func (u *Unit) Callee() string {
	method, _ := u.Method()
	if method == nil || method.Wrapper != names.ManagedToNative {
		return ""
	}
	// The wrapper of a function pointer is named for the address.
	if digits, ok := strings.CutPrefix(method.Name, "wrapper_native_"); ok {
		addr, _ := strconv.ParseUint(digits, 0, 64)
		return u.m.loader.NativeFunction(mem.Addr(addr))
	}
	callee := ""
	for i, declaration := range u.PInvokes() {
		name := u.Metadata().Reader().RowOf(cil.TableImplMap, declaration).Skip(2).Text()
		if i > 0 && name != callee {
			return method.Name
		}
		callee = name
	}
	return callee
}

// PInvokes lists the declarations for which a wrapper may have been made. One that the JIT made has only the class and the name of its own.
func (u *Unit) PInvokes() (declarations []cil.Token) {
	method, _ := u.Method()
	metadata := u.Metadata()
	if method == nil || method.Wrapper != names.ManagedToNative || metadata == nil {
		return nil
	}
	r := metadata.Reader()
	isPInvoke := func(t cil.Token) bool { return r.RowOf(cil.TableImplMap, t) != nil }
	if !method.Token.IsNull() && isPInvoke(method.Token) {
		return []cil.Token{method.Token}
	}
	if u.method == nil || u.method.Owner.Token.Table() != cil.TableTypeDef {
		return nil
	}
	for candidate := range r.Methods(u.method.Owner.Token).All() {
		if def := r.MethodDef(candidate); def.Flags&cil.MethodPInvoke != 0 && def.Name == method.Name && isPInvoke(candidate) {
			declarations = append(declarations, candidate)
		}
	}
	return declarations
}
