package hprof

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/mem"
)

// readClasses reads the classes that the dump describes, and makes up those that only its objects name.
func (r *reader) readClasses(n *names) {
	r.byID = newClassTable(len(r.classRecords) + r.tally.used)
	var records [][]byte
	conflicts := 0
	for _, record := range r.classRecords {
		data := r.data[record.start:record.end]
		switch id := r.ID(data[1:]); {
		case !isAddress(id):
			r.strays++
		case r.byID.get(id) == nil:
			r.addClass(id, r.readClass(data, n))
			records = append(records, data)
		case !bytes.Equal(records[r.byID.get(id).Index], data):
			conflicts++
		}
	}
	if conflicts > 0 {
		r.lose(counted(conflicts, "class"), "another class has the same id")
	}
	r.linkSupers(records)
	r.clearBootLoader()
	for _, class := range r.Classes {
		if len(class.Name) != len("[B") || class.Element == 0 {
			continue
		}
		if t := TypeOf(class.Name[1]); t != Reference && r.byPrimitive[t] == nil {
			r.byPrimitive[t], class.Element = class, t
		}
	}
	for t := Boolean; t <= Long; t++ {
		if r.byPrimitive[t] == nil {
			r.byPrimitive[t] = &Class{Index: len(r.Classes), Name: "[" + string(t.Letter()), Element: t}
			r.Classes = append(r.Classes, r.byPrimitive[t])
		}
	}
	r.groupObjects(n)
	r.nameTheNameless()
}

func (r *reader) addClass(id mem.Addr, class *Class) {
	class.Index, r.Classes, *r.byID.slot(id) = len(r.Classes), append(r.Classes, class), classSlot{id, class}
}

// The ids that follow a class's own id and its trace.
const (
	superID = iota
	loaderID
	signersID
	domainID
	// idsInClass includes two that are reserved.
	idsInClass = iota + 2
)

func (f *File) idInClass(record []byte, which int) []byte {
	return record[1+f.IDSize+4+which*f.IDSize:]
}

func (r *reader) readClass(data []byte, n *names) *Class {
	id := func(which int) mem.Addr { return r.ID(r.idInClass(data, which)) }
	class := &Class{ID: r.ID(data[1:]), Loader: id(loaderID), Signers: id(signersID), Domain: id(domainID)}
	class.Name, class.InstanceSize = n.class(n.ofClass[class.ID]), u32(r.idInClass(data, idsInClass))
	r.classRecord(data, func(m member) {
		if field := (Field{n.texts[m.name], m.Type}); m.value == nil {
			class.Fields = append(class.Fields, field)
			class.dataSize += m.Width(r.IDSize)
		} else if m.name != 0 {
			class.Statics = append(class.Statics, Static{field, m.value})
		}
	})
	if strings.HasPrefix(class.Name, "[") {
		class.Element, class.Fields, class.dataSize = Reference, nil, 0
	}
	return class
}

// linkSupers gives each class its superclass, unless that is missing or would close a cycle.
func (r *reader) linkSupers(records [][]byte) {
	const unseen, climbing, linked = 0, 1, 2
	states, orphans := make([]uint8, len(records)), 0
	var chain []*Class
	for _, class := range r.Classes {
		for chain = chain[:0]; class != nil && states[class.Index] == unseen; class = class.Super {
			states[class.Index], chain = climbing, append(chain, class)
			id := r.ID(r.idInClass(records[class.Index], superID))
			if super := r.byID.get(id); super != nil && states[super.Index] != climbing {
				class.Super = super
			} else if id != 0 {
				orphans++
			}
		}
		for _, class := range slices.Backward(chain) {
			if states[class.Index] = linked; class.Super != nil && class.Element == 0 {
				class.dataSize += class.Super.dataSize
			} else if class.Super != nil && class.Super.dataSize > 0 {
				class.Super = nil // Android's Object has fields, which an array's data lacks
			}
		}
	}
	if orphans > 0 {
		r.lose("the superclass of "+counted(orphans, "class"), "the dump does not describe it, or has it inherit from itself")
	}
}

// clearBootLoader is for the writers that give it an id, and mostly no object. Two classes must agree, since one may be damaged.
func (r *reader) clearBootLoader() {
	loaders := map[string]mem.Addr{"java.lang.Object": 0, "java.lang.Class": 0}
	for _, class := range r.Classes {
		if _, wanted := loaders[class.Name]; wanted {
			loaders[class.Name] = class.Loader
		}
	}
	boot := loaders["java.lang.Object"]
	if boot != loaders["java.lang.Class"] {
		return
	}
	for _, class := range r.Classes {
		if class.Loader == boot {
			class.Loader = 0
		}
	}
}

// groupObjects matches the kinds of objects with their classes.
func (r *reader) groupObjects(n *names) {
	kinds := slices.SortedFunc(r.tally.all(), func(a, b tallied) int {
		return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.tag, b.tag), cmp.Compare(a.length, b.length))
	})
	var misfits, longer int
	r.groups = make([]Group, 0, len(kinds))
	for _, k := range kinds {
		if k.tag != TagPrimitiveArray && k.class != 0 {
			if r.byID.get(k.class) == nil {
				r.addClass(k.class, &Class{Name: n.class(n.ofClass[k.class])})
			}
			if class := r.byID.get(k.class); k.tag == TagObjectArray && class.dataSize == 0 && (class.Name == "" || class.ID == 0) {
				class.Element = Reference
			}
		}
	}
	for _, k := range kinds {
		switch class := r.classOf(uint8(k.tag), k.class, k.length); {
		case class == nil:
			misfits += int(k.count)
		case k.tag != TagInstance:
			r.groups = append(r.groups, Group{class, int(k.length), k.count, k.lengths})
		default:
			if r.groups = append(r.groups, Group{Class: class, Count: k.count}); int(k.length) > class.dataSize {
				longer += int(k.count)
			}
		}
	}
	if misfits > 0 {
		r.lose(counted(misfits, "object"), "each has a record that does not fit its class")
	}
	if longer > 0 {
		r.lose("the true size and some fields of "+counted(longer, "object"), "the dump does not describe their classes, or not all of the fields")
	}
}

func (r *reader) nameTheNameless() {
	classes, fields := 0, 0
	for _, slot := range r.byID.slots {
		class := slot.class
		if class == nil {
			continue
		}
		if class.Name == "" {
			if class.Name = fmt.Sprintf("unnamed-class-%v", slot.id); class.Element != 0 {
				class.Name = "[L" + class.Name + ";"
			}
			classes++
		}
		name := func(field *Field, index int) {
			if field.Name == "" {
				field.Name = fmt.Sprintf("unnamed-field-%d", index)
				fields++
			}
		}
		for i := range class.Fields {
			name(&class.Fields[i], i)
		}
		for i := range class.Statics {
			name(&class.Statics[i].Field, len(class.Fields)+i)
		}
	}
	if classes+fields > 0 {
		r.lose(fmt.Sprintf("the names of %s and %s", counted(classes, "class"), counted(fields, "field")), "the dump lacks their records")
	}
}
