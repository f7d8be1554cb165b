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
	if metadata := u.Metadata(); metadata != nil && !method.Token.IsNull() {
		if row := metadata.Reader().RowOf(cil.TableImplMap, method.Token); row != nil {
			return row.Skip(2).Text()
		}
	}
	return ""
}
