package loader

import (
	"cmp"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
)

// VTable returns a class's vtable in a domain, or zero if it has not been used there.
func (l *Loader) VTable(class *Class, domain *Domain) mem.Addr {
	r := l.Memory.Reader()
	info := r.Ptr(class.Addr.Add(l.Layout.Class.RuntimeInfo))
	if domain == nil || int(r.U16(info)) < domain.ID {
		return 0
	}
	if vtable := r.Ptr(info.Add(word * mem.Offset(1+domain.ID))); r.Ptr(vtable) == class.Addr {
		return vtable
	}
	return 0
}

// VTables lists the vtables that a domain has made.
func (l *Loader) VTables(domain *Domain) ([]mem.Addr, error) {
	const maxVTables = 1 << 24
	if l.Layout.Domain.Name == 0 {
		return nil, nil
	}
	r := l.Memory.Reader()
	array := r.Ptr(domain.Addr.Add(l.Layout.Domain.Name + word))
	vtables, err := eglib.Words(l.Memory.Metadata(), r.Ptr(array), int(min(r.U32(array.Add(word)), maxVTables)))
	if r.Fail(err); len(vtables) > 0 && !layout.PointsTo(l.Memory, vtables[0].Add(VTableDomain), domain.Addr) {
		return nil, l.NotFound(layout.Unknown("the domain's list of classes"))
	}
	return vtables, r.Err()
}

// Statics returns where a class's static fields lie. The pointer follows the vtable's methods; where
// those start is settled by String.Empty, which must be an empty string.
func (l *Loader) Statics(class *Class, vtable mem.Addr) (mem.Addr, error) {
	if l.vtableMethods == 0 {
		l.vtableMethods = l.findVTableMethods()
	}
	if l.vtableMethods < 0 {
		return 0, l.NotFound(layout.Unknown("MonoVTable"))
	}
	return l.staticsAt(class, vtable, l.vtableMethods)
}

func (l *Loader) staticsAt(class *Class, vtable mem.Addr, methods mem.Offset) (mem.Addr, error) {
	r := l.Memory.Reader()
	count := mem.Offset(r.U32(class.Addr.Add(l.Layout.Class.Token + 4)))
	return r.Ptr(vtable.Add(methods + count*word)), r.Err()
}

func (l *Loader) findVTableMethods() mem.Offset {
	root := &Domain{Addr: l.Layout.Root}
	vtables, _ := l.VTables(root)
	for _, vtable := range vtables {
		class, err := l.ClassOfVTable(vtable)
		if err != nil || class.Kind != cil.KindString {
			continue
		}
		fields, _ := l.Fields(class)
		for _, field := range fields {
			for methods := 7 * word; field.Name == "Empty" && methods < 12*word; methods += word {
				r := l.Memory.Reader()
				statics, _ := l.staticsAt(class, vtable, methods)
				if empty := r.Ptr(statics.Add(field.Offset)); r.Ptr(empty)&^VTableTags == vtable && r.U32(empty.Add(StringLength)) == 0 {
					return methods
				}
			}
		}
		break
	}
	return -1
}

// ThreadSlot is where every thread has a [ThreadStatic] field: a chunk of its data, and an offset. It is zero if that is not known.
type ThreadSlot uint32

// ThreadSlotOf looks a field up in its domain's table.
func (l *Loader) ThreadSlotOf(field Field, domain *Domain) ThreadSlot {
	const perContext = 1 << 31
	var packed mem.Addr
	from := l.Layout.Domain.AOTTable
	layout.FindField(l.Memory, domain.Addr, from, from+12*word, func(memory *mem.Memory, addr mem.Addr) bool {
		table, _ := eglib.OpenTable(memory, addr)
		packed, _ = table.Lookup(field.Addr)
		return packed != 0
	})
	if packed >= perContext {
		return 0
	}
	return ThreadSlot(packed)
}

// ThreadSlotNamed is ThreadSlotOf for a field of an object's class, or of the named one from which that derives.
func (l *Loader) ThreadSlotNamed(object mem.Addr, className, name string) (ThreadSlot, error) {
	class, err := l.KnownClassOf(object)
	for depth := 0; err == nil && !class.Is(className) && depth < maxDepth; depth++ {
		class, err = l.Class(class.Parent)
	}
	if err != nil {
		return 0, err
	}
	fields, err := l.Fields(class)
	for _, field := range fields {
		if domain := l.DomainOf(l.Memory, object); field.Name == name && domain != nil {
			if slot := l.ThreadSlotOf(field, domain); slot != 0 {
				return slot, nil
			}
		}
	}
	return 0, cmp.Or(err, layout.Unknown("the place of "+name))
}

// In returns the variable's address in a thread's data, which is a list of chunks, or zero if that has no room for it yet.
func (slot ThreadSlot) In(r *mem.Reader, threadData mem.Addr) mem.Addr {
	const chunkBits, chunks = 6, 8
	chunk := mem.Offset(slot % (1 << chunkBits))
	if slot == 0 || chunk >= chunks || threadData == 0 {
		return 0
	}
	if start := r.Ptr(threadData.Add(chunk * word)); start != 0 {
		return start.Add(mem.Offset(slot >> chunkBits))
	}
	return 0
}

// ThreadStatic returns where a thread has a [ThreadStatic] field, or zero if it has no room for it yet.
func (l *Loader) ThreadStatic(field Field, domain *Domain, threadData mem.Addr) mem.Addr {
	return l.ThreadSlotOf(field, domain).In(l.Memory.Reader(), threadData)
}
