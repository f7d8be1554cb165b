package dumpwrite

import (
	"context"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/heapwalk"
)

func (p *preamble) writeRoots(ctx context.Context, s *segments) {
	for _, root := range p.Heap.AllRoots() {
		p.writeRoot(&s.buffer, root)
		s.next()
	}
	index := len(p.Traces)
	p.Unmounted(true, func(thread Thread) bool {
		for _, root := range thread.Roots {
			root.Thread = index
			p.writeRoot(&s.buffer, root)
			s.next()
		}
		index++
		return ctx.Err() == nil
	})
}

// isDumped reports whether there is a record of an object. Objects from the archive of class data
// whose classes were never loaded have none.
func (p *preamble) isDumped(addr mem.Addr) bool {
	o, err := p.scanner.Read(addr)
	return err == nil && o.Type.Loaded != nil && (p.Heap.Mirrored(addr) != nil || hasInstanceRecord(p.scanner, &o))
}

func (p *preamble) writeRoot(b *buffer, root heapwalk.Root) {
	if root.Kind == heapwalk.Static || root.Kind == heapwalk.Weak || p.Heap.Repeats(root) || !p.isDumped(root.Object) {
		return
	}
	if t := p.Heap.Mirrored(root.Object); root.Kind == heapwalk.Running && t != nil && t.Loaded.Permanent {
		return // it would only show as a variable that the frame does not have
	}
	begin := func(kind hprof.RootKind) {
		b.u8(uint8(kind))
		b.id(root.Object)
	}
	switch kind := root.Kind; {
	case kind == heapwalk.Class:
		// The other loaders hold their classes in a field.
		if p.Heap.Mirrored(root.Object).Loaded.Loader == 0 {
			begin(hprof.RootStickyClass)
		}
	case kind == heapwalk.Thread:
		begin(hprof.RootThread)
		b.u32(threadSerial(root.Thread))
		b.u32(noTrace + threadSerial(root.Thread))
	case kind == heapwalk.JNIGlobal:
		begin(hprof.RootJNIGlobal)
		b.id(0) // the handle
	case kind == heapwalk.Monitor:
		begin(hprof.RootMonitor)
	case kind == heapwalk.Internal || kind == heapwalk.Constant || root.Thread < len(p.Traces) && p.Traces[root.Thread].Thread == 0:
		begin(hprof.RootUnknown)
	default:
		if kind == heapwalk.JNILocal {
			begin(hprof.RootJNILocal)
		} else {
			begin(hprof.RootVariable)
		}
		b.u32(threadSerial(root.Thread))
		b.u32(root.Call)
	}
}
