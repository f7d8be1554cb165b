package dumpwrite

import (
	"context"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/meta"
)

// preamble writes all that comes before the objects: names, classes, stacks and roots.
type preamble struct {
	Source
	file    *output
	scanner *heapwalk.Scanner
	// records holds those that are no segments, which readers want first.
	records buffer
	strings map[string]mem.Addr
	serials map[mem.Addr]int // of classes, by their Klass
	mirrors map[mem.Addr]mem.Addr
	plans   []objectPlan // by ClassID
	lost    heap.Loss
}

func (p *preamble) write(ctx context.Context) {
	p.records = append(p.records, hprof.Magic+hprof.VersionSegmented+"\x00"...)
	p.records.u32(idSize)
	p.records.id(mem.Addr(max(p.Time.UnixMilli(), 0)))
	types := p.Heap.LoadedTypes()
	stacks := p.gatherStacks(ctx)
	p.nameAll(types, stacks.calls)
	for i, t := range types {
		p.serials[t.Addr], p.mirrors[t.Addr] = i+1, t.Loaded.Mirror
		p.begin(hprof.TagLoadClass, 2*(4+idSize))
		p.records.u32(i + 1)
		p.records.id(t.Loaded.Mirror)
		p.records.u32(noTrace)
		p.records.id(p.strings[internalName(t.Name)])
	}
	p.writeTraces(stacks)
	p.file.write(p.records)

	s := p.file.newSegments()
	for _, t := range types {
		p.writeClass(&s.buffer, t)
		s.next()
	}
	p.writeRoots(ctx, &s)
	s.flush()
}

func (p *preamble) begin(tag uint8, length int) {
	if len(p.records) >= segmentSize {
		p.file.write(p.records)
		p.records = p.records[:0]
	}
	p.records.record(tag, length)
}

// nameAll writes every string. Some readers look for them in one run.
func (p *preamble) nameAll(types []*heapwalk.Type, calls []meta.Position) {
	p.name(hprof.ConstantsField)
	for _, t := range types {
		p.name(internalName(t.Name))
		for _, field := range slices.Concat(t.Loaded.Statics, ownFields(t)) {
			p.name(field.Name)
		}
	}
	for _, call := range calls {
		p.name(call.Method.Name, call.Method.Descriptor, call.Method.Class.SourceFile)
	}
}

func (p *preamble) name(texts ...string) {
	for _, text := range texts {
		if p.strings[text] == 0 && text != "" {
			p.strings[text] = mem.Addr(len(p.strings) + 1)
			p.begin(hprof.TagString, idSize+len(text))
			p.records.id(p.strings[text])
			p.records = append(p.records, text...)
		}
	}
}

// internalName turns "a.B/0x10", the name of a lambda's class, into "a/B+0x10". Before JDK 15 such
// a name ends in a decimal number, which the JVM's own dumps leave out.
func internalName(name string) string {
	if class, suffix, found := strings.Cut(name, "/"); found && !strings.HasPrefix(suffix, "0x") {
		name = class + strings.TrimLeft(suffix, "0123456789")
	}
	return strings.ReplaceAll(strings.ReplaceAll(name, "/", "+"), ".", "/")
}

func ownFields(t *heapwalk.Type) []meta.Field {
	var own []meta.Field
	for _, field := range t.Fields {
		if field.Holder == t.Class && !field.Injected {
			own = append(own, field.Field)
		}
	}
	return own
}

func (p *preamble) writeClass(b *buffer, t *heapwalk.Type) {
	s, loaded, plan := p.scanner, t.Loaded, newPlan(p.Heap, t)
	p.plans = append(p.plans, make([]objectPlan, max(0, int(t.ID)+1-len(p.plans)))...)
	p.plans[t.ID] = plan
	mirror, err := s.Read(loaded.Mirror)
	var data []byte
	if err == nil {
		if data = s.Window.At(mirror.Addr, int(mirror.Size)); data == nil {
			err = s.Window.Err()
		}
	}
	statics := slices.DeleteFunc(slices.Clone(loaded.Statics), func(field meta.Field) bool {
		return field.Offset < 0 || int(field.Offset+p.Heap.Objects.WidthOf(field.Descriptor[0])) > len(data) || err != nil
	})
	if err != nil { // its objects still need a class
		p.lost.Add(mem.Span(loaded.Mirror, 0), err)
	}
	b.u8(hprof.TagClass)
	b.id(loaded.Mirror)
	b.u32(noTrace)
	b.id(p.superOf(t))
	b.id(loaded.Loader)
	b.id(p.mirrorField(&mirror, data, "signers"))
	b.id(p.mirrorField(&mirror, data, "protection_domain", "protectionDomain"))
	b.id(0)
	b.id(0)
	b.u32(plan.size)
	b.u16(0) // constants
	b.u16(len(statics) + int(min(loaded.Constants, 1)))
	for _, field := range statics {
		b.id(p.strings[field.Name])
		b.u8(typeTag(field.Descriptor))
		value := newValue(p.Heap, field)
		*b = append(*b, make([]byte, value.size())...)
		putValues(s, (*b)[len(*b)-value.size():], data, []fieldValue{value})
	}
	if loaded.Constants != 0 {
		b.id(p.strings[hprof.ConstantsField])
		b.u8(uint8(hprof.Reference))
		b.id(loaded.Constants)
	}
	own := ownFields(t)
	b.u16(len(own))
	for _, field := range own {
		b.id(p.strings[field.Name])
		b.u8(typeTag(field.Descriptor))
	}
}

// superOf returns the mirror of the superclass. To the VM, that of String[] is Object[].
func (p *preamble) superOf(t *heapwalk.Type) mem.Addr {
	if lineage, err := p.Heap.Objects.Meta.Lineage(t.Class); err == nil && t.Shape.IsArray() {
		return p.mirrors[lineage[len(lineage)-1].Addr]
	}
	return p.mirrors[t.Super]
}

func (p *preamble) mirrorField(mirror *heapwalk.Object, data []byte, names ...string) mem.Addr {
	if data == nil {
		return 0
	}
	for _, field := range mirror.Type.Fields {
		if slices.Contains(names, field.Name) && heapwalk.IsReference(field.Descriptor) {
			return p.scanner.Ref(data[field.Offset:])
		}
	}
	return 0
}
