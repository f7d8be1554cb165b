// Package dumpread gives the records of an HPROF heap dump the meaning that they had in the JVM.
package dumpread

import (
	"context"
	"encoding/binary"
	"iter"
	"sync"
	"sync/atomic"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Dump is an open heap dump.
type Dump struct {
	*hprof.File
	sizes atomic.Pointer[sizes]
	// texts is the reader behind text.
	texts struct {
		sync.Mutex
		*Values
	}
}

// Open reads a dump's classes and roots. The dump keeps data.
func Open(ctx context.Context, data []byte, progress model.Progress) (*Dump, error) {
	file, err := hprof.Open(ctx, data, progress)
	if err != nil {
		return nil, err
	}
	return &Dump{File: file}, nil
}

// field is an instance field, with its place in an object's data.
type field struct {
	hprof.Field
	holder *hprof.Class
	offset int
}

// fieldsOf gives the fields of a class, and then those of each superclass.
func (d *Dump) fieldsOf(class *hprof.Class) iter.Seq[field] {
	return func(yield func(field) bool) {
		for offset := 0; class != nil; class = class.Super {
			for _, declared := range class.Fields {
				if !yield(field{declared, class, offset}) {
					return
				}
				offset += declared.Type.Width(d.IDSize)
			}
		}
	}
}

// value is a field's type and its big-endian data. The zero value stands for a field that is not there.
type value struct {
	hprof.Type
	data []byte
}

// fieldOf returns the field that a class declares in an object. An empty holder stands for any class.
func (d *Dump) fieldOf(o hprof.Object, holder, name string) value {
	for f := range d.fieldsOf(o.Class) {
		if f.Name == name && (holder == "" || f.holder.Name == holder) {
			return value{f.Type, o.Data[f.offset:][:f.Type.Width(d.IDSize)]}
		}
	}
	return value{}
}

// staticOf returns a static field of a class of the boot loader.
func (d *Dump) staticOf(class, name string) value {
	for _, c := range d.Classes {
		for _, static := range c.Statics {
			if c.Name == class && c.Loader == 0 && static.Name == name {
				return value{static.Type, static.Data}
			}
		}
	}
	return value{}
}

// bits returns the value, zero-extended.
func (v value) bits() uint64 {
	var padded [8]byte
	copy(padded[len(padded)-len(v.data):], v.data)
	return binary.BigEndian.Uint64(padded[:])
}

// ref returns the id that a reference holds, or zero.
func (v value) ref() mem.Addr {
	if v.Type != hprof.Reference {
		return 0
	}
	return mem.Addr(v.bits())
}

// extends reports whether a class is the named one, or inherits from it.
func extends(class *hprof.Class, name string) bool {
	for ; class != nil; class = class.Super {
		if class.Name == name {
			return true
		}
	}
	return false
}
