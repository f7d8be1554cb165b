package disasm

import (
	"fmt"

	"corewalk/internal/cil"
)

// attributes prints the custom attributes of a row.
func (p *printer) attributes(owner cil.Token) {
	for t := range p.r.Find(cil.TableCustomAttribute, owner).All() {
		p.start(".custom ").attribute(p.r.CustomAttribute(t))
		p.markReadError(t)
	}
}

// attribute gives the arguments as bytes: the size of an enum among them is
// known only to the assembly that defines it.
func (p *printer) attribute(attribute cil.CustomAttribute) {
	p.methodRef(attribute.Constructor)
	if len(attribute.Value) == 0 {
		p.end()
	} else {
		p.text(" = ").bytes(attribute.Value)
	}
}

func (p *printer) hasAttributes(owner cil.Token) bool {
	return p.r.Find(cil.TableCustomAttribute, owner).Len() > 0
}

func (p *printer) genericParamAttributes(owner cil.Token) {
	for t := range p.r.Find(cil.TableGenericParam, owner).All() {
		if p.hasAttributes(t) {
			p.start(".param type ").id(p.r.Name(t)).end()
			p.attributes(t)
		}
		for constraint := range p.r.Find(cil.TableGenericParamConstraint, t).All() {
			if p.hasAttributes(constraint) {
				p.commentedAttributes(constraint, fmt.Sprintf(".param constraint [%d], ", p.r.GenericParam(t).Number+1), p.r.Constraint(constraint))
			}
		}
	}
}

// commentedAttributes prints, as comments, the attributes of an interface
// implementation or a constraint. Mono's assembler has no syntax for them, and
// they only tell compilers about nullability.
func (p *printer) commentedAttributes(owner cil.Token, directive string, about cil.Token) {
	if !p.hasAttributes(owner) {
		return
	}
	p.margin = "// "
	p.start(directive).typeToken(about).end()
	p.attributes(owner)
	p.margin = ""
}
