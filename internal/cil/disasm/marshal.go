package disasm

import (
	"fmt"

	"corewalk/internal/cil"
)

// The native types of a marshalling descriptor (II.23.4) that take arguments.
const (
	nativeFixedString = 0x17
	nativeIUnknown    = 0x19
	nativeIDispatch   = 0x1a
	nativeInterface   = 0x1c
	nativeSafeArray   = 0x1d
	nativeFixedArray  = 0x1e
	nativeArray       = 0x2a
	nativeCustom      = 0x2c
	nativeUnspecified = 0x50
)

var nativeNames = map[byte]string{
	0x01: "void", 0x02: "bool", 0x03: "int8", 0x04: "unsigned int8", 0x05: "int16", 0x06: "unsigned int16",
	0x07: "int32", 0x08: "unsigned int32", 0x09: "int64", 0x0a: "unsigned int64", 0x0b: "float32", 0x0c: "float64",
	0x0d: "syschar", 0x0e: "variant", 0x0f: "currency", 0x11: "decimal", 0x12: "date", 0x13: "bstr", 0x14: "lpstr",
	0x15: "lpwstr", 0x16: "lptstr", 0x18: "objectref", nativeIUnknown: "iunknown", nativeIDispatch: "idispatch",
	0x1b: "struct", nativeInterface: "interface", 0x1f: "int", 0x20: "unsigned int", 0x21: "nested struct",
	0x22: "byvalstr", 0x23: "ansi bstr", 0x24: "tbstr", 0x25: "variant bool", 0x26: "method", 0x28: "as any",
	0x2b: "lpstruct", 0x2d: "error", nativeUnspecified: "",
}

// variantNames are COM's VARENUM.
var variantNames = map[uint32]string{
	0: "", 1: "null", 2: "int16", 3: "int32", 4: "float32", 5: "float64", 6: "currency", 7: "date", 8: "bstr",
	9: "idispatch", 10: "error", 11: "bool", 12: "variant", 13: "iunknown", 14: "decimal", 16: "int8",
	17: "unsigned int8", 18: "unsigned int16", 19: "unsigned int32", 20: "int64", 21: "unsigned int64", 22: "int",
	23: "unsigned int", 24: "void", 25: "hresult", 26: "*", 27: "safearray", 28: "carray", 29: "userdefined",
	30: "lpstr", 31: "lpwstr", 36: "record", 64: "filetime", 65: "blob", 66: "stream", 67: "storage",
	68: "streamed_object", 69: "stored_object", 70: "blob_object", 71: "cf", 72: "clsid",
}

// marshal prints how a field or parameter is passed to native code, if that is declared.
func (p *printer) marshal(owner cil.Token) {
	row := p.r.RowOf(cil.TableFieldMarshal, owner)
	if row == nil {
		return
	}
	blob := row.Skip(1).Blob()
	p.text("marshal(")
	start, c := len(p.buf), cil.NewCursor(blob, 0)
	p.nativeType(&c)
	if c.Err() != nil || c.Left() > 0 {
		// ILAsm has no words for newer types, such as UTF-8 strings.
		p.buf = fmt.Appendf(p.buf[:start], "{ % X }", blob)
	}
	p.trim().text(") ")
}

func (p *printer) nativeType(c *cil.Cursor) {
	switch kind := c.U8(); kind {
	case nativeFixedString:
		p.buf = fmt.Appendf(p.buf, "fixed sysstring [%d]", c.Uint())
	case nativeFixedArray:
		p.buf = fmt.Appendf(p.buf, "fixed array [%d] ", c.Uint())
		if c.Left() > 0 {
			p.nativeName(c, c.U8())
		}
	case nativeArray:
		p.nativeArray(c)
	case nativeSafeArray:
		p.safeArray(c)
	case nativeCustom:
		_, _, marshaler, cookie := c.Sized(), c.Sized(), c.Sized(), c.Sized() // a GUID and a native type's name are unused
		p.text("custom (").quoted(string(marshaler), '"').text(", ").quoted(string(cookie), '"').text(")")
	case nativeIUnknown, nativeIDispatch, nativeInterface:
		p.nativeName(c, kind)
		if c.Left() > 0 {
			p.buf = fmt.Appendf(p.buf, "(iidparam = %d)", c.Uint())
		}
	default:
		p.nativeName(c, kind)
	}
}

func (p *printer) nativeName(c *cil.Cursor, kind byte) {
	name, ok := nativeNames[kind]
	if !ok {
		c.Failf("unknown native type")
	}
	p.text(name)
}

// nativeArray prints an element type, a count, and the parameter that adds to the count.
func (p *printer) nativeArray(c *cil.Cursor) {
	if c.Left() > 0 {
		p.nativeName(c, c.U8())
	}
	var numbers []uint32
	for c.Left() > 0 && len(numbers) < 3 {
		numbers = append(numbers, c.Uint())
	}
	p.text("[")
	if len(numbers) > 1 {
		p.number(int64(numbers[1]))
	}
	if hasParam := len(numbers) > 0 && (len(numbers) < 3 || numbers[2]&1 != 0); hasParam {
		p.buf = fmt.Appendf(p.buf, " + %d", numbers[0])
	}
	p.text("]")
}

func (p *printer) safeArray(c *cil.Cursor) {
	p.text("safearray ")
	if c.Left() == 0 {
		return
	}
	name, ok := variantNames[c.Uint()]
	if !ok {
		c.Failf("unknown variant type")
	}
	p.text(name)
	if c.Left() > 0 {
		if element := c.Sized(); len(element) > 0 {
			p.text(", ").quoted(string(element), '"')
		}
	}
}
