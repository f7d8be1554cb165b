// Package code is Mono's debug map, read from outside: from an address to a method, and from there to
// an IL offset and a line.
package code

import (
	"cmp"
	"errors"
	"fmt"
	"iter"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/aot"
	"corewalk/internal/vm/mono/loader"
)

// Map finds code at one instant, and remembers what it has found.
type Map struct {
	roots  *Roots
	loader *loader.Loader
	images []*aotImage
	// byPC has a nil Unit for an address that is not the runtime's.
	byPC           map[mem.Addr]*Unit
	byStart        map[mem.Addr]*Unit
	byInterpMethod map[mem.Addr]*Unit
}

// aotImage is the precompiled code of an assembly, which the runtime never unloads.
type aotImage struct {
	code     mem.Range
	assembly *loader.Image
	*aot.Image
	err error
}

// NewMap returns the debug map at the instant that l reads.
func NewMap(roots *Roots, l *loader.Loader) *Map {
	m := &Map{roots: roots, loader: l, byPC: map[mem.Addr]*Unit{}, byStart: map[mem.Addr]*Unit{}, byInterpMethod: map[mem.Addr]*Unit{}}
	r := roots.memory.Metadata().Reader()
	for e := range openTable(r, roots.layout.Root.Add(roots.layout.Domain.AOTTable)).after(0) {
		image := memo.Get(roots.images, e.addr, func() *aotImage {
			image := &aotImage{code: e.code}
			if image.assembly, image.err = l.Image(e.owner); image.err == nil {
				image.Image, image.err = aot.Open(roots.memory, roots.calls, image.assembly.AOTModule, e.code, image.assembly.MVID)
			}
			return image
		})
		if image.assembly != nil && !errors.Is(image.err, aot.ErrLLVM) {
			m.images = append(m.images, image)
		}
	}
	m.addGap(r.Err())
	return m
}

// addGap records a failure to read a table, after which code may go unrecognised.
func (m *Map) addGap(err error) { m.loader.AddGap("part of the runtime's map of its code", err) }

// Prepare does beforehand what would lengthen a pause.
func (m *Map) Prepare() {
	for _, image := range m.images {
		if image.err == nil {
			_ = image.Index() // a lookup meets the same error
			_, _ = m.loader.Files.Metadata(image.assembly)
		}
	}
}

// AOTCode returns where the precompiled code of an assembly lies, if it has any.
func (m *Map) AOTCode(assembly *loader.Image) (mem.Range, bool) {
	for _, image := range m.images {
		if image.assembly.Addr == assembly.Addr {
			return image.code, true
		}
	}
	return mem.Range{}, false
}

// At returns the code that holds an address, or nil.
func (m *Map) At(pc mem.Addr) *Unit {
	return memo.Get(m.byPC, pc, func() *Unit { return m.find(pc) })
}

func (m *Map) find(pc mem.Addr) *Unit {
	var inImage *Unit
	for _, image := range m.images {
		if inImage = m.inImage(image, pc); inImage != nil {
			break
		}
	}
	if inImage != nil && inImage.compiled != nil {
		return inImage
	}
	var freed *Unit
	for _, domain := range m.loader.Domains() {
		r := m.roots.memory.Metadata().Reader()
		e, ok := m.tableOf(r, domain).find(pc)
		m.addGap(r.Err())
		switch {
		case !ok:
		case e.owner == 0:
			freed = m.FreedCode(e.code)
		case e.flags&fromAOT == 0:
			return m.fromEntry(e, domain.Addr)
		case inImage != nil && e.flags&isAsync == 0:
			// The image can't be read, but the runtime has looked this method up.
			inImage.method, _ = m.loader.Method(e.owner)
		}
	}
	return cmp.Or(inImage, freed)
}

func (m *Map) tableOf(r *mem.Reader, domain *loader.Domain) table {
	return openTable(r, domain.Addr.Add(m.roots.layout.Domain.CodeTable))
}

func (m *Map) inImage(image *aotImage, pc mem.Addr) *Unit {
	if image.err == nil && image.Stubs.Contains(pc) {
		return &Unit{m: m, Kind: model.FrameStub, Code: image.Stubs, Stub: "plt", Frameless: true, assembly: image.assembly}
	}
	if !image.code.Contains(pc) {
		return nil
	}
	var method *aot.Method
	err := image.err
	if err == nil {
		method, err = image.MethodAt(pc)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("the AOT image of %s: %w", m.loader.ModuleName(image.assembly), err)
		return &Unit{m: m, Kind: model.FrameAOT, Code: mem.Span(pc, 1), assembly: image.assembly, Err: err}
	case method == nil:
		unit := m.Trampoline(pc)
		unit.assembly = image.assembly
		return unit
	}
	return memo.Get(m.byStart, method.Code.Start, func() *Unit { return m.fromImage(image, method) })
}

// Trampoline returns a unit for code at pc of which the runtime keeps no record.
func (m *Map) Trampoline(pc mem.Addr) *Unit {
	return &Unit{m: m, Kind: model.FrameStub, Code: mem.Span(pc, 1), Stub: "trampoline", Frameless: true}
}

// FreedCode returns a unit for what is left of a dynamic method.
func (m *Map) FreedCode(code mem.Range) *Unit {
	return &Unit{m: m, Kind: model.FrameStub, Code: code, Stub: "freed code", Freed: true}
}

// AmongDynamic reports whether the code nearest to pc is, or was, that of a dynamic method. Those have memory
// of their own, with no trampolines, so what the tables don't list there is freed code that they have dropped.
func (m *Map) AmongDynamic(pc mem.Addr) bool {
	var nearest entry
	least := mem.Offset(64 << 10)
	for _, domain := range m.loader.Domains() {
		for e := range m.tableOf(m.roots.memory.Metadata().Reader(), domain).after(pc.Add(-least)) {
			if e.code.Start.Sub(pc) >= least {
				break
			}
			nearest, least = e, max(e.code.Start.Sub(pc), pc.Sub(e.code.End))
		}
	}
	if nearest.addr == 0 || nearest.flags&isTrampoline != 0 {
		return false
	}
	method, _ := m.loader.Method(nearest.owner)
	return nearest.owner == 0 || method != nil && method.Dynamic
}

func (m *Map) fromImage(image *aotImage, method *aot.Method) *Unit {
	unit := &Unit{m: m, Kind: model.FrameAOT, Code: method.Code, Unwind: method.Unwind, compiled: method, assembly: image.assembly}
	if method.Epilog > 0 {
		unit.Epilog = method.Code.End.Add(-method.Epilog)
	}
	// For shared code the runtime remembers the instance that asked first, which need not be the one that runs.
	if loaded := image.Loaded(method); loaded != 0 && !method.Shared {
		unit.method, _ = m.loader.Method(loaded)
	}
	return unit
}

// fromEntry reads all that a running process could free: a dynamic method goes with its delegate,
// and any other with its domain.
func (m *Map) fromEntry(e entry, domain mem.Addr) *Unit {
	if unit := m.byStart[e.code.Start]; unit != nil {
		return unit
	}
	unit := &Unit{m: m, Kind: model.FrameJIT, Code: e.code, entry: e, Domain: domain}
	m.byStart[e.code.Start] = unit
	m.roots.memory.Keep(mem.Span(e.addr, 8*word))
	if e.isJumpTrampoline() {
		unit.Kind, unit.Stub, unit.Frameless = model.FrameStub, "specific_trampoline_jump", true
		return unit
	}
	if e.flags&isInterpreted != 0 {
		unit.Kind = model.FrameInterpreted
	} else {
		unit.Err = m.readUnwind(unit)
	}
	if e.flags&isTrampoline != 0 {
		const nameField, maxName = 2 * word, 256
		r := m.roots.memory.Metadata().Reader()
		unit.Kind, unit.Stub = model.FrameStub, cmp.Or(r.CString(r.Ptr(e.owner.Add(nameField)), maxName), "trampoline")
		return unit
	}
	unit.method, unit.nameErr = m.loader.Method(e.owner)
	unit.ilMap, unit.ilErr = m.readILMap(e, domain)
	return unit
}

// Surrounds reports whether the JIT has put code into a range.
func (m *Map) Surrounds(region mem.Range) bool {
	for _, domain := range m.loader.Domains() {
		for e := range m.tableOf(m.roots.memory.Reader(), domain).after(region.Start) {
			if e.code.Start < region.End {
				return true
			}
			break
		}
	}
	return false
}

// Compiled yields the code that the JIT has made, by domain and address.
func (m *Map) Compiled() iter.Seq[*Unit] {
	return func(yield func(*Unit) bool) {
		for _, domain := range m.loader.Domains() {
			r := m.roots.memory.Metadata().Reader()
			for e := range m.tableOf(r, domain).after(0) {
				if e.owner != 0 && e.flags&fromAOT == 0 && !yield(m.fromEntry(e, domain.Addr)) {
					return
				}
			}
			m.addGap(r.Err())
		}
	}
}

// Precompiled yields the methods of every AOT image.
func (m *Map) Precompiled() iter.Seq[*Unit] {
	return func(yield func(*Unit) bool) {
		for _, image := range m.images {
			err := image.err
			if err == nil {
				err = image.Index()
			}
			for i := 0; err == nil && i < image.Len(); i++ {
				var method *aot.Method
				if method, err = image.Method(i); err == nil && !yield(m.fromImage(image, method)) {
					return
				}
			}
			if err != nil {
				m.addGap(fmt.Errorf("the AOT image of %s: %w", m.loader.ModuleName(image.assembly), err))
			}
		}
	}
}
