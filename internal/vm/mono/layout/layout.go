// Package layout establishes where a Mono build keeps things, from the target's data alone.
//
// Mono exports no description of itself, and its machine code differs with every compiler. But its
// structures point back at each other: a domain's code table names the domain, an assembly's image
// names the assembly, a class's type names the class. Each offset here is found or confirmed by such a
// relation, so that neither symbols, the runtime's file nor a version number is needed.
package layout

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/eglib"
)

// Layout holds what is needed to name any method. Offsets for other work are resolved where they are used.
type Layout struct {
	// DomainLists are the variables that lead to an array of domains which starts with the root domain.
	DomainLists []mem.Addr
	Root        mem.Addr
	Domain      Domain
	// LooseAssemblies, if set, is the variable that lists the assemblies. Then the only domain has no
	// list of its own, and the offsets that are found with that list are zero.
	LooseAssemblies mem.Addr
	// AssemblyImage is the image's offset in a MonoAssembly.
	AssemblyImage mem.Offset
	Image         Image
	Class         Class
	// ByRef is the bit of a MonoType's flags that marks a reference.
	ByRef uint32
}

// Domain holds offsets in MonoDomain.
type Domain struct {
	Assemblies, EntryAssembly, Name mem.Offset
	CodeTable, AOTTable             mem.Offset
}

// Image holds offsets in MonoImage.
type Image struct {
	Data, DataSize, Path, GUID mem.Offset
	AOTModule, Assembly        mem.Offset
}

// Class holds offsets in MonoClass.
type Class struct {
	Element, Rank, InstanceSize     mem.Offset
	Parent, NestedIn, Image         mem.Offset
	Name, Namespace, Token          mem.Offset
	ElementSize, Fields, FieldCount mem.Offset
	Type, RuntimeInfo               mem.Offset
}

// Offsets in MonoMethod, which Resolve confirms.
const (
	MethodToken     mem.Offset = 4
	MethodClass     mem.Offset = 8
	MethodSignature mem.Offset = 16
	MethodName      mem.Offset = 24
	MethodBits      mem.Offset = 32
)

// TypeFlags is the offset of a MonoType's attributes, element type and flags. Its data comes first.
const TypeFlags = word

// TypeKind returns the element type in a MonoType's flags.
func TypeKind(flags uint32) cil.Kind { return cil.Kind(flags >> 16) }

// ErrNoDomain means that the runtime has not started, has shut down, or is of an unknown design.
var ErrNoDomain = errors.New("no root domain was found")

// FixUnknownBuild is for a structure that is not as in any Mono that is known. Damage can look the same.
const FixUnknownBuild model.Fix = "use Mono 5.14 to 6.12 on x86-64 or arm64; if it is one of those, try another core"

// Unknown returns the error for such a structure.
func Unknown(structure string) error {
	return model.Because(structure+" has an unknown layout", FixUnknownBuild)
}

// Resolve establishes the layout of a runtime.
func Resolve(memory *mem.Memory, globals *Globals) (*Layout, error) {
	l := &Layout{}
	if !l.findDomains(memory, globals) {
		return nil, ErrNoDomain
	}
	corlib, ok := l.findAssemblies(memory)
	if !ok {
		corlib, ok = l.findLoose(globals)
	}
	if !ok {
		return nil, errors.New("the root domain has no list of assemblies in a known form")
	}
	data, err := l.checkImage(memory, corlib)
	if err != nil {
		return nil, fmt.Errorf("MonoImage has an unknown layout: %w", err)
	}
	class, ok := l.findMethods(memory, corlib, data)
	if !ok {
		return nil, errors.New("MonoMethod has an unknown layout: mscorlib has no methods in a known form")
	}
	if err := l.checkClass(memory, class, corlib, data); err != nil {
		return nil, fmt.Errorf("MonoClass has an unknown layout: %w", err)
	}
	return l, nil
}

// findDomains looks for the array of domains, which outlasts the variable for the root domain at shutdown.
func (l *Layout) findDomains(memory *mem.Memory, globals *Globals) bool {
	const usual, first, last = 41 * word, 16 * word, 80 * word
	for _, span := range [][2]mem.Offset{{usual, usual + word}, {first, last}} {
		list, ok := globals.Find(func(memory *mem.Memory, list mem.Addr) bool {
			domain, err := memory.Ptr(list)
			if err != nil || !MayPoint(domain) {
				return false
			}
			offset, ok := FindField(memory, domain, span[0], span[1], codeTableOf(domain))
			l.Root, l.Domain.CodeTable, l.Domain.AOTTable = domain, offset, offset+word
			return ok && hasAOTSlot(memory, domain, l.Domain.AOTTable) && isFirstDomain(memory, domain, offset)
		})
		if ok && PointsTo(memory, list.Value, l.Root) {
			for _, global := range globals.FindAll(func(m *mem.Memory, list mem.Addr) bool { return PointsTo(m, list, l.Root) }) {
				l.DomainLists = append(l.DomainLists, global.Addr)
			}
			return true
		}
	}
	return false
}

// codeTableOf proves a MonoJitInfoTable: it starts with its domain, and has at least one chunk in use.
func codeTableOf(domain mem.Addr) Proof {
	return func(memory *mem.Memory, table mem.Addr) bool {
		if !MayPoint(table) || !PointsTo(memory, table, domain) {
			return false
		}
		const maxChunks, chunkSize = 1 << 20, 64
		r := memory.Reader()
		chunks, chunk := r.U32(table.Add(word)), r.Ptr(table.Add(2*word))
		users, entries := r.U32(chunk), r.U32(chunk.Add(4))
		return r.Err() == nil && 0 < chunks && chunks < maxChunks && 0 < users && users < maxChunks && entries <= chunkSize
	}
}

func hasAOTSlot(memory *mem.Memory, domain mem.Addr, offset mem.Offset) bool {
	table, err := memory.Ptr(domain.Add(offset))
	return err == nil && (table == 0 || codeTableOf(domain)(memory, table))
}

// isFirstDomain tells the root domain from others by its id, which stands just before its assemblies.
func isFirstDomain(memory *mem.Memory, domain mem.Addr, codeTable mem.Offset) bool {
	probe := Layout{Root: domain, Domain: Domain{CodeTable: codeTable}}
	if _, ok := probe.findAssemblies(memory); !ok {
		return true // Resolve goes on to say what is wrong
	}
	const idBeforeAssemblies = 12
	return memory.Reader().U32(domain.Add(probe.Domain.Assemblies-idBeforeAssemblies)) == 0
}

// IsDomain reports whether addr is a domain that has not been freed.
func (l *Layout) IsDomain(memory *mem.Memory, addr mem.Addr) bool {
	if !MayPoint(addr) {
		return false
	}
	table, err := memory.Ptr(addr.Add(l.Domain.CodeTable))
	return err == nil && codeTableOf(addr)(memory, table)
}

const (
	imagePath = 4 * word
	maxPath   = 4096
)

// IsCorlib reports whether an image's path is that of the core library.
func IsCorlib(path string) bool { return strings.HasSuffix(path, "mscorlib.dll") }

// assemblyList proves a list of assemblies, and notes the image of mscorlib among them.
func (l *Layout) assemblyList(corlib *mem.Addr) Proof {
	const assemblyImage, maxAssemblies = 12 * word, 1 << 16
	l.AssemblyImage = assemblyImage
	return func(memory *mem.Memory, list mem.Addr) bool {
		if first, _ := memory.Ptr(list); !MayPoint(list) || !MayPoint(first) {
			return false
		}
		assemblies, _ := eglib.List(memory, list, maxAssemblies)
		return slices.ContainsFunc(assemblies, func(assembly mem.Addr) (found bool) {
			r := memory.Metadata().Reader()
			if *corlib = r.Ptr(assembly.Add(assemblyImage)); IsCorlib(r.CString(r.Ptr(corlib.Add(imagePath)), maxPath)) {
				l.Image.Assembly, found = FindField(memory, *corlib, 100*word, 256*word, Is(assembly))
			}
			return found
		})
	}
}

// findAssemblies finds the root domain's list of assemblies, and returns the image of mscorlib.
func (l *Layout) findAssemblies(memory *mem.Memory) (corlib mem.Addr, ok bool) {
	l.Domain.Assemblies, ok = FindField(memory, l.Root, 8*word, l.Domain.CodeTable, l.assemblyList(&corlib))
	l.Domain.EntryAssembly, l.Domain.Name = l.Domain.Assemblies+word, l.Domain.Assemblies+2*word
	return corlib, ok
}

// findLoose serves for the AOT compiler of Mono 6, which loads assemblies without giving them to its domain.
func (l *Layout) findLoose(globals *Globals) (corlib mem.Addr, ok bool) {
	list, ok := globals.Find(l.assemblyList(&corlib))
	l.LooseAssemblies, l.Domain = list.Addr, Domain{CodeTable: l.Domain.CodeTable, AOTTable: l.Domain.AOTTable}
	return corlib, ok
}

// checkImage returns where the bytes of mscorlib lie.
func (l *Layout) checkImage(memory *mem.Memory, image mem.Addr) (mem.Range, error) {
	const aotIDSize = 16
	l.Image.Data, l.Image.DataSize, l.Image.Path = 2*word, 3*word, imagePath
	l.Image.AOTModule = l.Image.Assembly - aotIDSize - word
	r := memory.Reader()
	data := mem.Span(r.Ptr(image.Add(l.Image.Data)), mem.Offset(r.U32(image.Add(l.Image.DataSize))))
	var ok bool
	l.Image.GUID, ok = FindField(memory, image, l.Image.Path, 24*word, func(memory *mem.Memory, text mem.Addr) bool {
		_, err := cil.ParseGUID(memory.Reader().CString(text, len(cil.GUID{}.String())+1))
		return err == nil
	})
	if !ok {
		return data, errors.New("mscorlib has no module version id")
	}
	if _, ok := FindField(memory, image, l.Image.GUID, l.Image.GUID+8*word, within(data)); !ok {
		return data, errors.New("mscorlib's metadata lies outside its bytes")
	}
	return data, nil
}

func within(data mem.Range) Proof {
	return func(_ *mem.Memory, pointer mem.Addr) bool { return data.Contains(pointer) }
}

// findMethods confirms MonoMethod through the image's cache of methods, which is keyed by their rows.
// It returns the class of one of them that has a base class.
func (l *Layout) findMethods(memory *mem.Memory, image mem.Addr, data mem.Range) (class mem.Addr, ok bool) {
	const few, many, wrapperBits = 8, 1 << 16, 0x7c
	_, ok = FindField(memory, image, l.Image.Assembly, l.Image.Assembly+4*word, func(memory *mem.Memory, cache mem.Addr) bool {
		table, err := eglib.OpenTable(memory, cache)
		if err != nil {
			return false
		}
		r := memory.Reader()
		class = 0
		// A class gets its ancestors when it is first used, which that of a method need not have been.
		for samples := few; class == 0 && samples < many && r.Err() == nil; samples *= few {
			entries, err := table.Entries(samples)
			r.Fail(err)
			for _, entry := range entries {
				method, token := entry.Value, cil.TableMethodDef.Token(cil.Token(entry.Key).Row())
				if cil.Token(r.U32(method.Add(MethodToken))) != token || !data.Contains(r.Ptr(method.Add(MethodName))) ||
					r.U32(method.Add(MethodBits))&wrapperBits != 0 {
					return false
				}
				if owner := r.Ptr(method.Add(MethodClass)); r.U16(owner.Add(classDepth)) > 1 && r.Ptr(owner.Add(classAncestors)) != 0 {
					class = owner
				}
			}
		}
		return r.Err() == nil && class != 0
	})
	return class, ok
}

// A class lists its base classes and itself, from System.Object down.
const (
	classAncestors = 2 * word
	classDepth     = 3 * word
)

func (l *Layout) checkClass(memory *mem.Memory, class, image mem.Addr, data mem.Range) error {
	const maxClassSize = 48 * word
	imageField, ok := FindField(memory, class, 0, maxClassSize, Is(image))
	if !ok {
		return errors.New("a class does not name its image")
	}
	// A class holds two types for itself: that of "this", which is a reference, and then the plain one.
	this, ok := FindField(memory, class, imageField, maxClassSize, Is(class))
	if !ok {
		return errors.New("a class has no type")
	}
	plain := this + 2*word
	l.Class = Class{
		Element: 0, Rank: classDepth + 2, InstanceSize: classDepth + 4,
		Parent: imageField - 2*word, NestedIn: imageField - word, Image: imageField,
		Name: imageField + word, Namespace: imageField + 2*word, Token: imageField + 3*word,
		ElementSize: this - 3*word, Fields: this - 2*word,
		Type: plain, RuntimeInfo: plain + 3*word, FieldCount: plain + 8*word,
	}
	r := memory.Metadata().Reader()
	ancestors, depth := r.Ptr(class.Add(classAncestors)), mem.Offset(r.U16(class.Add(classDepth)))
	thisFlags, plainFlags := r.U32(class.Add(this+TypeFlags)), r.U32(class.Add(plain+TypeFlags))
	l.ByRef = thisFlags ^ plainFlags
	for _, check := range []struct {
		what string
		ok   bool
	}{
		{"type", r.Ptr(class.Add(plain)) == class && l.ByRef != 0 && l.ByRef&(l.ByRef-1) == 0},
		{"ancestors", r.Ptr(ancestors.Add((depth-1)*word)) == class},
		{"base class", r.Ptr(ancestors.Add((depth-2)*word)) == r.Ptr(class.Add(l.Class.Parent))},
		{"name", data.Contains(r.Ptr(class.Add(l.Class.Name))) && data.Contains(r.Ptr(class.Add(l.Class.Namespace)))},
		{"token", cil.Token(r.U32(class.Add(l.Class.Token))).Table() == cil.TableTypeDef},
		{"element class", r.Ptr(class.Add(l.Class.Element)) == class && r.U8(class.Add(l.Class.Rank)) == 0},
	} {
		if !check.ok {
			return errors.Join(fmt.Errorf("the %s of a class is not where it should be", check.what), r.Err())
		}
	}
	return r.Err()
}
