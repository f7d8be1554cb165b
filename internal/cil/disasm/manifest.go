package disasm

import (
	"corewalk/internal/cil"
)

// manifest prints what stands before the types.
func (p *printer) manifest() {
	module := cil.TableModule.Token(1)
	p.start("// Metadata version ")
	p.comment(p.img.RuntimeVersion)
	p.end()
	for _, err := range p.img.Damage {
		p.damage(module, err)
	}
	for _, section := range []struct {
		table cil.Table
		print func(cil.Token)
	}{
		{cil.TableModuleRef, p.moduleRef}, {cil.TableAssemblyRef, p.assembly}, {cil.TableAssembly, p.assembly},
		{cil.TableFile, p.file}, {cil.TableExportedType, p.exportedType}, {cil.TableManifestResource, p.resource},
	} {
		for t := range p.r.Tokens(section.table) {
			if !p.stopped() {
				section.print(t)
				p.settle(t)
			}
		}
	}
	p.moduleHeader(module)
	p.fixups(module)
	p.strayAttributes()
	p.settle(module)
}

func (p *printer) moduleRef(t cil.Token) {
	p.start(".module extern ")
	p.dotted(p.r.Name(t))
	p.end()
}

func (p *printer) assembly(t cil.Token) {
	a, external := p.r.Assembly(t), t.Table() == cil.TableAssemblyRef
	if p.start(".assembly "); external {
		p.text("extern ")
	}
	p.words(assemblyWords, a.Flags, assemblyImplied)
	p.dotted(a.Name)
	if alias, ok := p.aliases[t]; ok {
		p.text(" as ")
		p.dotted(alias)
	}
	p.end()
	p.open()
	p.settle(t)
	p.attributes(t)
	p.security(t)
	if external && a.Flags&cil.AssemblyHasFullKey == 0 {
		p.optionalBytes(".publickeytoken = ", a.PublicKey)
	} else {
		p.optionalBytes(".publickey = ", a.PublicKey)
	}
	p.optionalBytes(".hash = ", a.Hash)
	if a.HashAlgorithm != 0 {
		p.linef(".hash algorithm 0x%08x", a.HashAlgorithm)
	}
	p.linef(".ver %d:%d:%d:%d", a.Version[0], a.Version[1], a.Version[2], a.Version[3])
	if a.Culture != "" {
		p.start(".locale ")
		p.quoted(a.Culture, '"')
		p.end()
	}
	p.close()
}

func (p *printer) optionalBytes(directive string, data []byte) {
	if len(data) > 0 {
		p.start(directive)
		p.bytes(data)
	}
}

func (p *printer) file(t cil.Token) {
	row := p.r.Row(cil.TableFile, t)
	if p.start(".file "); row.U32()&fileHasNoMetadata != 0 {
		p.text("nometadata ")
	}
	if p.dotted(row.Text()); p.isEntryPoint(t) {
		p.text(" .entrypoint")
	}
	p.end()
	p.optionalBytes("  .hash = ", row.Blob())
}

func (p *printer) isEntryPoint(t cil.Token) bool {
	return p.img.EntryPoint == t && p.img.Flags&cil.FlagNativeEntryPoint == 0
}

func (p *printer) exportedType(t cil.Token) {
	exported := p.r.ExportedType(t)
	p.start(".class extern ")
	p.words(exportWords, uint32(exported.Flags), 0)
	p.path(cil.TypePath{Namespace: exported.Namespace, Names: []string{exported.Name}})
	p.end()
	p.open()
	p.attributes(t)
	p.implementation(exported.Implementation)
	p.end()
	p.close()
}

// implementation starts the line that says where an exported type or a resource is.
func (p *printer) implementation(t cil.Token) {
	switch t.Table() {
	case cil.TableAssemblyRef:
		p.start(".assembly extern ")
		p.dotted(p.assemblyName(t))
	case cil.TableExportedType:
		p.start(".class extern ")
		p.path(p.r.TypePath(t))
	default:
		p.start(".file ")
		p.dotted(p.r.Name(t))
	}
}

func (p *printer) resource(t cil.Token) {
	resource := p.r.Resource(t)
	p.start(".mresource ")
	p.words(resourceWords, resource.Flags, 0)
	p.dotted(resource.Name)
	p.end()
	p.open()
	p.attributes(t)
	if resource.Embedded() {
		if data, err := p.img.ResourceData(resource); err != nil {
			p.damage(t, err)
		} else {
			p.linef("// %d bytes, embedded", len(data))
		}
	} else {
		if p.implementation(resource.Implementation); resource.Implementation.Table() == cil.TableFile {
			p.text(" at ")
			p.number(int64(resource.Offset))
		}
		p.end()
	}
	p.close()
}

func (p *printer) moduleHeader(module cil.Token) {
	p.start(".module ")
	p.dotted(p.r.Name(module))
	if mvid, err := p.img.MVID(); err == nil {
		p.text(" // MVID " + mvid.String())
	} else {
		p.r.Failf("%w", err)
	}
	p.end()
	p.settle(module)
	p.attributes(module)
	p.linef(".imagebase 0x%08x", p.img.ImageBase)
	p.linef(".file alignment 0x%08x", p.img.FileAlignment)
	p.linef(".stackreserve 0x%08x", p.img.StackReserve)
	p.linef(".subsystem 0x%04x", p.img.Subsystem)
	p.linef(".corflags 0x%08x", p.img.Flags)
}

// strayAttributes prints the attributes of rows that have no declaration of their own.
func (p *printer) strayAttributes() {
	for t := range p.r.Tokens(cil.TableCustomAttribute) {
		if p.stopped() {
			return
		}
		switch attribute := p.r.CustomAttribute(t); attribute.Parent.Table() {
		case cil.TableTypeRef, cil.TableTypeSpec, cil.TableMemberRef, cil.TableMethodSpec:
			p.start(".custom (")
			p.anyRef(attribute.Parent)
			p.text(") ")
			p.attribute(attribute)
			p.settle(t)
		default:
			_ = p.r.TakeErr() // it comes up again at the declaration
		}
	}
}
