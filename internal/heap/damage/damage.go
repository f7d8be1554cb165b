// Package damage finds the overwritten object on which a process crashed, with its neighbour and what refers to both.
//
// The heap may be in the middle of a collection, so nothing is walked. The search starts from the words of the
// faulting frames, and recognises objects by their headers. It reads through Memory.Search, and has a pack keep only
// what proves the result. Each proof rests on what is there, never on what is missing, so that it holds in the pack too.
package damage

import (
	"slices"
	"sync"
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
)

// Format says where a runtime's objects have what.
type Format struct {
	Alignment, RefSize mem.Offset
	// ClassOffset and ClassSize place the word that names an object's class.
	ClassOffset, ClassSize mem.Offset
	// HasMark says that a word of its own comes before that, which holds small flags or an address.
	HasMark bool
	// KeyShift is the number of low bits that the keys of a reference leave out.
	KeyShift uint
}

// Object is what a header describes.
type Object struct {
	// Range goes by the length in the header, which may be damaged.
	mem.Range
	Type string
	// Elements is where an array or a string has its data, and Length is their number.
	Elements mem.Range
	Length   *int64
	// Plain says that the elements hold no references.
	Plain bool
	// Copy is where a collection has moved the object to, or zero.
	Copy mem.Addr
	// Proof has the words by which the object was recognised. They are the runtime's, and not the program's data.
	Proof []mem.Range
}

// Heap is what a runtime supplies. No method may have a pack keep anything of the heap.
type Heap interface {
	// Regions lists by address the memory that holds objects. None lies across two regions.
	Regions() []mem.Range
	// Reserves reports whether an object could ever be at an address.
	Reserves(addr mem.Addr) bool
	// ObjectAt reads the header at any address. It fails unless that names a class.
	ObjectAt(addr mem.Addr) (Object, bool)
	// ClassAt returns the address that a class word stands for.
	ClassAt(stored uint64) mem.Addr
	// Reference names the field or element at an address, if that is one of an object's references.
	Reference(holder Object, slot mem.Addr) (model.Referrer, bool)
	// Target returns the address that the content of a field stands for.
	Target(stored uint64) mem.Addr
	// Readings returns the addresses that a word of a frame may stand for.
	Readings(word mem.Addr) []mem.Addr
	// Keys returns 32 bits of each form in which a field can hold an address.
	Keys(target mem.Addr) []uint32
	// Roots lists the references from outside the heap, the most telling first.
	Roots() []Root
}

// Root is a reference from outside the heap.
type Root struct {
	model.Referrer
	Object mem.Addr
}

// Crash is where a search starts.
type Crash struct {
	Signal arch.Signal
	// Frames begins with the frame at fault.
	Frames []unwind.Frame
	// InCollector admits damage that the fault's address does not lead to, since a collector has met any object that its frames hold.
	InCollector bool
	// ReadsFields says that the code at fault may have followed a reference from the heap.
	ReadsFields bool
}

// patience bounds the scans of one search.
const patience = 10 * time.Second

type finder struct {
	Heap
	Format
	Crash
	process  *process.Process
	search   *mem.Memory
	regions  func() []mem.Range
	roots    func() []Root
	deadline time.Time
	// words are those of the youngest frames.
	words []mem.Addr
}

// Find returns nil if no damage can be proved.
func Find(p *process.Process, heap Heap, format Format, crash Crash) *model.HeapDamage {
	f := &finder{heap, format, crash, p, p.Memory.Search(), sync.OnceValue(heap.Regions), sync.OnceValue(heap.Roots), time.Now().Add(patience), nil}
	f.words = f.frameWords()
	if f.Signal.HasAddr && f.Signal.Addr < nullRange && !f.InCollector { // through a reference, that would have been an exception
		f.ReadsFields = false
	}
	leads := f.leads()
	// The walk over an array of the wrong length meets all kinds of junk, so that comes first.
	for _, prove := range []func(mem.Addr) *model.HeapDamage{f.damagedLength, f.faultedHeader, f.otherHeader, f.fieldAt, f.lengthBefore} {
		for _, lead := range leads {
			if f.outOfTime() {
				return nil
			}
			if found := prove(lead.addr); found != nil {
				f.keep(lead.through...)
				return found
			}
		}
	}
	return f.fieldByValue()
}

// lead is an address in the heap that the crashed thread was working with.
type lead struct {
	addr mem.Addr
	// through has the slots that led to it.
	through []mem.Range
}

// leads returns what the youngest frames point to, directly or through a slot such as a handle.
func (f *finder) leads() (leads []lead) {
	seen := map[mem.Addr]bool{}
	add := func(addr mem.Addr, through ...mem.Range) {
		if !seen[addr] && f.Reserves(addr) {
			seen[addr], leads = true, append(leads, lead{addr, through})
		}
	}
	for _, word := range f.words {
		for _, addr := range f.Readings(word) {
			add(addr)
		}
	}
	for _, word := range f.words {
		slot := mem.Span(word, f.search.WordSize)
		if f.Reserves(word) {
			slot = mem.Span(word, f.RefSize)
		}
		switch stored, ok := f.read(slot); {
		case !ok || word.AlignDown(slot.Size()) != word:
		case slot.Size() == f.RefSize:
			add(f.Target(stored), slot)
		default:
			add(mem.Addr(stored), slot)
		}
	}
	return leads
}

// frameWords returns the registers of the youngest frames, and then their slots.
func (f *finder) frameWords() (words []mem.Addr) {
	const redZone, largestFrame = 128, 2 << 10
	depth := 3
	if f.InCollector {
		depth = 6
	}
	frames := f.Frames[:min(len(f.Frames), depth)]
	for i := range frames {
		words = slices.AppendSeq(words, frames[i].Regs.Values())
	}
	for i := 0; i < len(frames) && i+1 < len(f.Frames); i++ {
		start, _ := f.process.CPU.StackPointer(&frames[i].Regs)
		end, _ := f.process.CPU.StackPointer(&f.Frames[i+1].Regs)
		if frames[i].Interrupted {
			start = start.Add(-redZone)
		}
		for _, word := range f.process.Memory.Words(mem.Range{Start: start, End: min(end, start.Add(largestFrame))}) {
			words = append(words, word)
		}
	}
	return words
}

// faultedAt reports whether the fault came from an access at most reach bytes after an address.
func (f *finder) faultedAt(addr mem.Addr, reach mem.Offset) bool {
	if !f.Signal.HasAddr { // x86 reports none that lacks the form of an address
		return f.Signal.Fault && isWild(addr)
	}
	return f.Signal.Addr-addr < mem.Addr(reach)
}

func isWild(addr mem.Addr) bool {
	top := int64(addr) >> 47
	return top != 0 && top != -1
}

func (f *finder) read(word mem.Range) (uint64, bool) {
	r := f.search.Reader()
	value := r.Uint(word.Start, word.Size())
	return value, r.Err() == nil
}

func (f *finder) keep(ranges ...mem.Range) {
	for _, kept := range ranges {
		f.process.Memory.KeepWhole(kept)
	}
}

// describe has a pack keep an object's header.
func (f *finder) describe(o Object) *model.HeapObject {
	f.keep(o.Proof...)
	if f.HasMark {
		f.keep(f.markOf(o.Start))
	}
	return &model.HeapObject{Addr: o.Start, Type: o.Type, Length: o.Length}
}
