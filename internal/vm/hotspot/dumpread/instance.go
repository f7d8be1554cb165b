package dumpread

import (
	"iter"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

// instance is an object whose fields are read by name. One that is null, or is not in the dump, has no Class, and
// its fields are all zero.
type instance struct {
	hprof.Object
	dump *Dump
	// holder, if set, hides the fields of all other classes.
	holder string
}

func (d *Dump) instance(id mem.Addr) instance {
	if id != 0 {
		if o, found := d.Find(id); found {
			return instance{Object: o, dump: d}
		}
	}
	return instance{Object: hprof.Object{ID: id}, dump: d}
}

// as keeps a subclass's fields from shadowing those of the class.
func (o instance) as(class string) instance {
	o.holder = class
	return o
}

func (o instance) is(class string) bool { return extends(o.Class, class) }

func (o instance) field(name string) value { return o.dump.fieldOf(o.Object, o.holder, name) }

func (o instance) has(name string) bool { return o.field(name).Type != 0 }

func (o instance) ref(name string) instance { return o.dump.instance(o.field(name).ref()) }

func (o instance) int(name string) int64 { return int64(o.field(name).bits()) }

func (o instance) text(name string) string {
	text, _ := o.dump.text(o.field(name).ref())
	return text
}

// elements gives the ids in an array of references.
func (o instance) elements() iter.Seq[mem.Addr] {
	return func(yield func(mem.Addr) bool) {
		for at, size := 0, o.dump.IDSize; at+size <= len(o.Data) && o.Class.Element == hprof.Reference; at += size {
			if !yield(o.dump.ID(o.Data[at:])) {
				return
			}
		}
	}
}
