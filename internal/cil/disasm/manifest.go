package disasm

import "corewalk/internal/cil"

// manifest prints what stands before the types.
func (p *printer) manifest() {
	module := cil.TableModule.Token(1)
	p.start("// Metadata version ").comment(p.img.RuntimeVersion).end()
	for _, err := range p.img.Damage {
		p.markDamage(module, err)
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
				p.markReadError(t)
			}
		}
	}
	p.moduleHeader(module)
	p.fixups(module)
	p.strayAttributes()
	p.markReadError(module)
}

func (p *printer) moduleRef(t cil.Token) { p.start(".module extern ").dotted(p.r.Name(t)).end() }

func (p *printer) assembly(t cil.Token) {
	a, external := p.r.Assembly(t), t.Table() == cil.TableAssemblyRef
	p.start(".assembly ").textIf(external, "extern ").words(assemblyWords, a.Flags, assemblyImplied).dotted(a.Name)
	if alias, ok := p.aliases[t]; ok {
		p.text(" as ").dotted(alias)
	}
	p.end()
	p.open()
	p.markReadError(t)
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
		p.start(".locale ").quoted(a.Culture, '"').end()
	}
	p.close()
}

func (p *printer) optionalBytes(directive string, data []byte) {
	if len(data) > 0 {
		p.start(directive).bytes(data)
	}
}

func (p *printer) file(t cil.Token) {
	row := p.r.Row(cil.TableFile, t)
	p.start(".file ").textIf(row.U32()&fileHasNoMetadata != 0, "nometadata ").dotted(row.Text()).textIf(p.isEntryPoint(t), " .entrypoint").end()
	p.optionalBytes("  .hash = ", row.Blob())
}

func (p *printer) isEntryPoint(t cil.Token) bool {
	return p.img.EntryPoint == t && p.img.Flags&cil.FlagNativeEntryPoint == 0
}

func (p *printer) exportedType(t cil.Token) {
	exported := p.r.ExportedType(t)
	p.start(".class extern ").words(exportWords, uint32(exported.Flags), 0).qualified(exported.Namespace, exported.Name).end()
	p.open()
	p.attributes(t)
	p.implementation(exported.Implementation).end()
	p.close()
}

// implementation starts the line that says where an exported type or a resource is.
func (p *printer) implementation(t cil.Token) *printer {
	switch t.Table() {
	case cil.TableAssemblyRef:
		return p.start(".assembly extern ").dotted(p.assemblyName(t))
	case cil.TableExportedType:
		return p.start(".class extern ").path(p.r.TypePath(t))
	}
	return p.start(".file ").dotted(p.r.Name(t))
}

func (p *printer) resource(t cil.Token) {
	resource := p.r.Resource(t)
	p.start(".mresource ").words(resourceWords, resource.Flags, 0).dotted(resource.Name).end()
	p.open()
	p.attributes(t)
	if !resource.Embedded() {
		p.implementation(resource.Implementation)
		if resource.Implementation.Table() == cil.TableFile {
			p.text(" at ").number(int64(resource.Offset))
		}
		p.end()
	} else if data, err := p.img.ResourceData(resource); err != nil {
		p.markDamage(t, err)
	} else {
		p.linef("// %d bytes, embedded", len(data))
	}
	p.close()
}

func (p *printer) moduleHeader(module cil.Token) {
	p.start(".module ").dotted(p.r.Name(module))
	if mvid, err := p.img.MVID(); err == nil {
		p.text(" // MVID " + mvid.String())
	} else {
		p.r.Failf("%w", err)
	}
	p.end()
	p.markReadError(module)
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
			p.start(".custom (").anyRef(attribute.Parent).text(") ").attribute(attribute)
			p.markReadError(t)
		default:
			_ = p.r.TakeErr() // it comes up again at the declaration
		}
	}
}
