package instances

import (
	"encoding/binary"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/lang/expr"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// direct implements expr.Direct on the bytes of a heap.
type direct struct {
	contents heap.Contents
	values   *lang.Expander
	// classes is indexed by ClassID.
	classes []*directClass
	// subject is the object that is being tested, and other the last that a reference led to.
	subject *heap.Object
	other   heap.Object
}

type directClass struct {
	// Type is nil if it can't be read.
	*model.Type
	heap.Layout
	// array is the field of a SplitString.
	array model.Storage
}

func (d *direct) object(ref model.Ref) *heap.Object {
	switch addr := mem.Addr(ref); addr {
	case d.subject.Addr:
		return d.subject
	case d.other.Addr:
	default:
		found, err := d.contents.ObjectAt(addr)
		if err != nil {
			return nil
		}
		// Field by field, since one wide copy would wait for the narrow stores before it.
		d.other.Addr, d.other.Size, d.other.Class, d.other.Place = addr, found.Size, found.Class, found.Place
	}
	return &d.other
}

func (d *direct) classOf(o *heap.Object) *directClass {
	if int(o.Class) < len(d.classes) && d.classes[o.Class] != nil {
		return d.classes[o.Class]
	}
	class := &directClass{Type: d.values.Node(model.Reference(model.Ref(o.Addr))).Type, Layout: d.contents.Layout(o.Class)}
	if class.Layout.Form == heap.SplitString && class.Type != nil {
		fields, _ := d.values.Fields(class.Type) // without them, the slow way tells why
		for _, field := range fields {
			if field.Storage.Kind == model.KindObject {
				class.array = field.Storage
			}
		}
	}
	d.classes = append(d.classes, make([]*directClass, max(int(o.Class)+1-len(d.classes), 0))...)
	d.classes[o.Class] = class
	return class
}

func (d *direct) TypeOf(object model.Ref) *model.Type {
	if o := d.object(object); o != nil {
		return d.classOf(o).Type
	}
	return nil
}

func (d *direct) Field(object model.Ref, at model.Storage) (bits uint64, ok bool) {
	o := d.object(object)
	if o == nil {
		return 0, false
	}
	return d.contents.Field(o, at)
}

func (d *direct) String(object model.Ref) (data []byte, _ expr.Encoding) {
	o := d.object(object)
	if o == nil {
		return nil, expr.NoEncoding
	}
	class, wide := d.classOf(o), true
	if class.array.Kind != model.KindNull {
		array, ok := d.contents.Field(o, class.array)
		var err error
		if wide, err = d.contents.IsWide(o); !ok || err != nil || array == 0 {
			return nil, expr.NoEncoding
		}
		if o = d.object(model.Ref(array)); o == nil {
			return nil, expr.NoEncoding
		}
		if class = d.classOf(o); class.Layout.Form != heap.Bytes && class.Layout.Form != heap.Chars {
			return nil, expr.NoEncoding
		}
	} else if class.Layout.Form != heap.InlineString {
		return nil, expr.NoEncoding
	}
	data, err := d.contents.Read(o, 0, heap.LargestRead)
	switch {
	case err != nil || len(data) == heap.LargestRead:
		return nil, expr.NoEncoding
	case !wide:
		return data, expr.Latin1
	case class.Order == binary.LittleEndian:
		return data, expr.UTF16LE
	case class.Order == binary.BigEndian:
		return data, expr.UTF16BE
	default:
		return nil, expr.NoEncoding
	}
}
