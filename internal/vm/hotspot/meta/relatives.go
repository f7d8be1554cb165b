package meta

import (
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// relativesLayout has the fields of an InstanceKlass that few releases export. Zero stands for one that a release lacks.
type relativesLayout struct {
	nestMembers, nestHost, permitted, components mem.Offset
}

// findRelatives places those fields by the exported ones around them.
func (d *Definitions) findRelatives() (l relativesLayout, err error) {
	const recordsSince, sealedSince = 14, 15
	word, inner, feature := d.meta.memory.WordSize, d.layout.Inner, d.meta.tables.Version.Feature
	switch between := (d.layout.DebugText-inner)/word - 1; {
	case between == 0: // up to JDK 10
	case between == 3 && feature < recordsSince:
		l = relativesLayout{nestMembers: inner + word, nestHost: inner + 2*word}
	case between == 4 && feature == recordsSince:
		l = relativesLayout{nestMembers: inner + word, nestHost: inner + 2*word, components: inner + 4*word}
	case between == 4 && feature >= sealedSince:
		const fourInts = 16
		l = relativesLayout{nestMembers: inner + word, nestHost: d.layout.DebugText + word + fourInts, permitted: inner + 3*word, components: inner + 4*word}
	default:
		err = model.Unsupported("this JVM keeps nests, records and sealed classes in a way that is not known", vmstructs.FixUnknownBuild)
	}
	if d.layout.NestHost.Present {
		l.nestHost = d.layout.NestHost.Offset
	}
	return l, err
}

// readRelatives returns the attributes that tie a class to others, and a record's components.
func (d *Definitions) readRelatives(r *mem.Reader, class *Class, file *classfile.File) (list attributes) {
	l, err := d.findRelatives()
	r.Fail(err)
	// Two more values after the inner classes name the enclosing class and method.
	const innerColumns = 4
	inner := d.shorts(r, r.Ptr(class.Addr.Add(d.layout.Inner)))
	inner, enclosing := inner[:len(inner)&^(innerColumns-1)], inner[len(inner)&^(innerColumns-1):]
	// From JDK 28 the VM marks those that are no value classes, by a flag that only a preview's class file may have.
	const identity, preview = 0x20, 0xffff
	for flags := innerColumns - 1; flags < len(inner) && file.Minor != preview; flags += innerColumns {
		inner[flags] &^= identity
	}
	list.addTable("InnerClasses", innerColumns, inner)
	if len(enclosing) == 2 && enclosing[0] != 0 {
		list.add("EnclosingMethod", classfile.Shorts(enclosing...))
	}
	// These offsets are inferred, so what they yield must prove to be classes.
	classes := func(indices ...uint16) []uint16 {
		if slices.ContainsFunc(indices, func(i uint16) bool { return file.Pool.At(classfile.Index(i)).Tag != classfile.Class }) {
			r.Fail(errors.New("its nest or its permitted subclasses are not classes"))
		}
		return indices
	}
	if l.nestMembers != 0 {
		list.addTable("NestMembers", 1, classes(d.shorts(r, r.Ptr(class.Addr.Add(l.nestMembers)))...))
		if host := r.U16(class.Addr.Add(l.nestHost)); host != 0 {
			list.add("NestHost", classfile.Shorts(classes(host)...))
		}
	}
	if l.permitted != 0 {
		list.addTable("PermittedSubclasses", 1, classes(d.shorts(r, r.Ptr(class.Addr.Add(l.permitted)))...))
	}
	if l.components != 0 {
		list.add("Record", d.readRecord(r, r.Ptr(class.Addr.Add(l.components)), file))
	}
	return list
}

func (d *Definitions) readRecord(r *mem.Reader, array mem.Addr, file *classfile.File) []byte {
	if array == 0 {
		return nil
	}
	word, components := d.meta.memory.WordSize, d.pointers(r, array)
	data := classfile.Shorts(uint16(len(components)))
	for _, component := range components {
		index := func(n mem.Offset) classfile.Index { return classfile.Index(r.U16(component.Add(2*word + 2*n))) }
		name, descriptor := index(0), index(1)
		if file.Pool.At(name).Tag != classfile.Utf8 || file.Pool.At(descriptor).Tag != classfile.Utf8 {
			r.Fail(fmt.Errorf("the record component at %v has no name", component))
		}
		// Older releases have a count of at most three attributes before the signature, which then is fourth.
		const mostAttributes = 3
		signature := index(3)
		if signature == 0 && index(2) > mostAttributes {
			signature = index(2)
		}
		var list attributes
		list.addIndex("Signature", signature)
		list.addAnnotations(d.bytes(r, r.Ptr(component)), d.bytes(r, r.Ptr(component.Add(word))))
		data = file.Pool.AppendAttributes(append(data, classfile.Shorts(name, descriptor)...), list)
	}
	return data
}
