package hprof

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const (
	partSize = 4 << 20
	// blockSize is the grain of File.Ranges.
	blockSize = 1 << 20
)

// segment notes the classes and roots between two offsets, and where the objects are.
func (r *reader) segment(at, end int) {
	start, block := at, mem.Addr(1)
	var o Object
	for at < end {
		size := r.object(r.data[at:end], &o)
		if size == 0 {
			c := mem.NewCursor(r.data[at:end], binary.BigEndian)
			if r.other(c, true); c.Err() != nil {
				r.Gaps = append(r.Gaps, model.Gap{What: fmt.Sprintf("%d bytes of the dump", end-at), Why: fmt.Errorf("at byte %d, %w", at, c.Err())})
				break
			}
			size = c.Pos()
		} else if next := o.ID.AlignDown(blockSize); next != block {
			block, r.blocks[next] = next, true
		}
		if at += size; at-start >= partSize {
			r.Parts, start = append(r.Parts, mem.Range{Start: mem.Addr(start), End: mem.Addr(at)}), at
		}
	}
	r.Parts = append(r.Parts, mem.Range{Start: mem.Addr(start), End: mem.Addr(at)})
}

// other reads a root or a class.
func (r *reader) other(c *mem.Cursor, keep bool) {
	root := Root{Kind: RootKind(c.U8()), Object: r.id(c), Frame: -1}
	switch root.Kind {
	case TagClass:
		r.class(c, root.Object, keep)
		return
	case RootUnknown, RootStickyClass, RootMonitor:
	case RootJNIGlobal:
		r.id(c)
	case RootJNILocal, RootVariable:
		root.Thread, root.Frame = Serial(c.U32()), int(int32(c.U32()))
	case RootNativeStack, RootThreadBlock:
		root.Thread = Serial(c.U32())
	case RootThread:
		root.Thread, root.Trace = Serial(c.U32()), Serial(c.U32())
	default:
		c.Fail(fmt.Errorf("a record has the unknown tag %#x", root.Kind))
	}
	if keep && c.Err() == nil {
		r.Roots = append(r.Roots, root)
	}
}

func (r *reader) class(c *mem.Cursor, id mem.Addr, keep bool) {
	c.U32()
	super := r.id(c)
	class := &Class{Index: len(r.Classes), ID: id, Name: r.className(id), Loader: r.id(c), Signers: r.id(c), Domain: r.id(c)}
	c.Bytes(2 * r.IDSize)
	class.InstanceSize = c.U32()
	for range c.U16() {
		c.U16()
		c.Bytes(Type(c.U8()).Width(r.IDSize))
	}
	for range c.U16() {
		field := Field{r.text(c), Type(c.U8())}
		class.Statics = append(class.Statics, Static{field, c.Bytes(field.Type.Width(r.IDSize))})
	}
	for range c.U16() {
		class.Fields = append(class.Fields, Field{r.text(c), Type(c.U8())})
	}
	if keep && c.Err() == nil {
		r.Classes, r.supers, r.byID[id], r.blocks[id.AlignDown(blockSize)] = append(r.Classes, class), append(r.supers, super), class, true
	}
}

func (r *reader) finish() {
	for i, class := range r.Classes {
		if class.Super = r.byID[r.supers[i]]; strings.HasPrefix(class.Name, "[") {
			class.Element = Reference
		}
	}
	for t := Boolean; t <= Long; t++ {
		name := "[" + string(t.Letter())
		i := slices.IndexFunc(r.Classes, func(class *Class) bool { return class.Name == name })
		if i < 0 {
			i, r.Classes = len(r.Classes), append(r.Classes, &Class{Index: len(r.Classes), Name: name})
		}
		r.byPrimitive[t], r.Classes[i].Element = r.Classes[i], t
	}
	for _, block := range slices.Sorted(maps.Keys(r.blocks)) {
		r.Ranges = append(r.Ranges, mem.Span(block, blockSize))
	}
}
