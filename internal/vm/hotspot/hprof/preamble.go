package hprof

import (
	"slices"
	"strings"

	"corewalk/internal/heap"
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

func newPreamble(file *output, source Source) *preamble {
	return &preamble{
		Source: source, file: file, scanner: source.Heap.NewScanner(heap.Scattered),
		strings: map[string]mem.Addr{}, serials: map[mem.Addr]int{}, mirrors: map[mem.Addr]mem.Addr{},
	}
}

// The pseudo-field under which the JVM's own dumps show a class's constants.
const constantsField = "<resolved_references>"

func (p *preamble) write() {
	p.records = append(p.records, "JAVA PROFILE 1.0.2\x00"...)
	p.records.u32(idSize)
	p.records.id(mem.Addr(max(p.Time.UnixMilli(), 0)))
	types := p.Heap.LoadedTypes()
	p.nameAll(types)
	for i, t := range types {
		p.serials[t.Addr], p.mirrors[t.Addr] = i+1, t.Loaded.Mirror
		p.begin(tagLoadClass, 2*(4+idSize))
		p.records.u32(i + 1)
		p.records.id(t.Loaded.Mirror)
		p.records.u32(noTrace)
		p.records.id(p.strings[internalName(t.Name)])
	}
	p.writeTraces()
	p.file.write(p.records)

	s := p.file.newSegments()
	for _, t := range types {
		p.writeClass(&s.buffer, t)
		s.next()
	}
	for _, root := range p.Heap.AllRoots() {
		p.writeRoot(&s.buffer, root)
		s.next()
	}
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
func (p *preamble) nameAll(types []*heapwalk.Type) {
	p.name(constantsField)
	for _, t := range types {
		p.name(internalName(t.Name))
		for _, field := range slices.Concat(t.Loaded.Statics, ownFields(t)) {
			p.name(field.Name)
		}
	}
	for _, trace := range p.Traces {
		for _, call := range trace.Calls {
			p.name(call.Method.Name, call.Method.Descriptor, call.Method.Class.SourceFile)
		}
	}
}

func (p *preamble) name(texts ...string) {
	for _, text := range texts {
		if p.strings[text] == 0 && text != "" {
			p.strings[text] = mem.Addr(len(p.strings) + 1)
			p.begin(tagString, idSize+len(text))
			p.records.id(p.strings[text])
			p.records = append(p.records, text...)
		}
	}
}

// internalName turns "a.B/0x10", the name of a lambda's class, into "a/B+0x10".
func internalName(name string) string {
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

// Threads are numbered from one, and their traces from the one after noTrace.
func threadSerial(index int) int { return index + 1 }

func (p *preamble) writeTraces() {
	frames := map[Call]mem.Addr{}
	for _, trace := range p.Traces {
		for _, call := range trace.Calls {
			if frames[call] == 0 {
				frames[call] = mem.Addr(len(frames) + 1)
				p.writeFrame(frames[call], call)
			}
		}
	}
	for index, trace := range slices.Insert(slices.Clone(p.Traces), 0, Trace{}) {
		p.begin(tagTrace, 3*4+len(trace.Calls)*idSize)
		p.records.u32(noTrace + index)
		p.records.u32(threadSerial(index - 1))
		p.records.u32(len(trace.Calls))
		for _, call := range trace.Calls {
			p.records.id(frames[call])
		}
	}
}

func (p *preamble) writeFrame(id mem.Addr, call Call) {
	const unknownLine, nativeLine = -1, -3
	method := call.Method
	p.begin(tagFrame, 4*idSize+2*4)
	p.records.id(id)
	for _, text := range []string{method.Name, method.Descriptor, method.Class.SourceFile} {
		p.records.id(p.strings[text])
	}
	p.records.u32(p.serials[method.Class.Addr])
	if method.Native {
		p.records.u32(nativeLine)
	} else if line := method.Line(max(call.BCI, 0)); line > 0 {
		p.records.u32(line)
	} else {
		p.records.u32(unknownLine)
	}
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
	b.u8(tagClass)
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
		b.id(p.strings[constantsField])
		b.u8(typeObject)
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

// isDumped reports whether there is a record of an object. Objects from the archive of class data
// whose classes were never loaded have none.
func (p *preamble) isDumped(addr mem.Addr) bool {
	o, err := p.scanner.Read(addr)
	return err == nil && o.Type.Loaded != nil && (p.Heap.Mirrored(addr) != nil || hasInstanceRecord(p.scanner, &o))
}

func (p *preamble) writeRoot(b *buffer, root heapwalk.Root) {
	if root.Kind == heapwalk.Static || root.Kind == heapwalk.Weak || !p.isDumped(root.Object) {
		return
	}
	begin := func(tag uint8) {
		b.u8(tag)
		b.id(root.Object)
	}
	switch kind := root.Kind; {
	case kind == heapwalk.Class:
		// The other loaders hold their classes in a field.
		if p.Heap.Mirrored(root.Object).Loaded.Loader == 0 {
			begin(tagStickyClass)
		}
	case kind == heapwalk.Thread:
		begin(tagThread)
		b.u32(threadSerial(root.Thread))
		b.u32(noTrace + threadSerial(root.Thread))
	case kind == heapwalk.JNIGlobal:
		begin(tagJNIGlobal)
		b.id(0) // the handle
	case kind == heapwalk.Monitor:
		begin(tagMonitor)
	case kind == heapwalk.Internal || p.Traces[root.Thread].Thread == 0:
		begin(tagUnknownRoot)
	default:
		if kind == heapwalk.JNILocal {
			begin(tagJNILocal)
		} else {
			begin(tagVariable)
		}
		b.u32(threadSerial(root.Thread))
		b.u32(root.Call)
	}
}
