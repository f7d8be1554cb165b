package disasm

import (
	"strings"

	"corewalk/internal/cil"
)

var securityActions = [...]string{
	1: "request", "demand", "assert", "deny", "permitonly", "linkcheck", "inheritcheck", "reqmin", "reqopt",
	"reqrefuse", "prejitgrant", "prejitdeny", "noncasdemand", "noncaslinkdemand", "noncasinheritance",
}

func (p *printer) security(owner cil.Token) {
	for t := range p.r.Find(cil.TableDeclSecurity, owner).All() {
		row := p.r.Row(cil.TableDeclSecurity, t)
		action, _, permissions := int(row.U16()), row.Token(), row.Blob()
		if action > 0 && action < len(securityActions) {
			p.permissionSet(securityActions[action], permissions)
		} else {
			p.r.Failf("%d is not a security action", action)
		}
		p.markReadError(t)
	}
}

func (p *printer) permissionSet(action string, set []byte) {
	p.start(".permissionset " + action + " = ")
	start := len(p.buf)
	if c := cil.NewCursor(set, 0); p.permissions(&c) {
		p.end()
	} else {
		p.buf = p.buf[:start]
		p.bytes(set)
	}
}

// Codes in a permission set, which encodes its arguments as a custom attribute does (II.22.11, II.23.3).
const (
	binaryPermissions = '.' // any other set is XML
	namedField        = 0x53
	namedProperty     = 0x54
	enumArgument      = 0x55
)

// permissions prints a set by name, the only form in which Mono's assembler
// takes a binary one. It reports whether that form could say all of it.
func (p *printer) permissions(c *cil.Cursor) bool {
	if c.U8() != binaryPermissions || !p.r.Spend(c.Left()) {
		return false
	}
	p.text("{")
	for i := range c.Count() {
		p.comma(i).reflectedType(c).text(" = {")
		arguments := cil.NewCursor(c.Sized(), 0)
		for count := arguments.Count(); count > 0 && arguments.Err() == nil; count-- {
			p.namedArgument(&arguments)
		}
		if arguments.Err() != nil || arguments.Left() > 0 {
			return false
		}
		p.text(" }")
	}
	p.text("}")
	return c.Err() == nil && c.Left() == 0
}

// reflectedType prints a type that is given as "Namespace.Type+Nested, Assembly, Version=...".
func (p *printer) reflectedType(c *cil.Cursor) *printer {
	name, rest, qualified := strings.Cut(string(c.Sized()), ",")
	if qualified {
		assembly, _, _ := strings.Cut(rest, ",")
		p.text("[").dotted(strings.TrimSpace(assembly)).text("]")
	}
	return p.path(cil.TypePath{Names: strings.Split(name, "+")})
}

func (p *printer) namedArgument(c *cil.Cursor) {
	switch c.U8() {
	case namedField:
		p.text(" field ")
	case namedProperty:
		p.text(" property ")
	default:
		c.Failf("not a named argument")
	}
	kind := cil.Kind(c.U8())
	switch {
	case kind == enumArgument:
		p.text("enum ").reflectedType(c)
		kind = cil.KindI4 // were it another size, the arguments would not add up
	case kind == cil.KindString || kind.Size() > 0:
		p.text(primitiveNames[kind])
	default:
		c.Failf("not a simple argument")
		return
	}
	p.text(" ").quoted(string(c.Sized()), '\'').text(" = " + primitiveNames[kind] + "(")
	if kind == cil.KindString {
		p.quoted(string(c.Sized()), '\'')
	} else {
		p.scalar(kind, littleEndian(c.Bytes(kind.Size())))
	}
	p.text(")")
}
