package heap

import "corewalk/internal/mem"

// batchSize keeps a batch within the processor's nearest cache.
const batchSize = 512

// Batch takes what a Walker finds, and hands it on in bulk.
type Batch struct {
	// WithRefs says whether the walker must add references.
	WithRefs bool

	objectCount, refCount int
	objects               [batchSize]Object
	refs                  [batchSize]Reference

	consume func(objects []Object, refs []Reference)
	lost    Loss
	stopped bool
}

// Object is an object that a walk found.
type Object struct {
	Addr  mem.Addr
	Size  mem.Offset
	Class ClassID
	// FirstRef is the index of its first reference in the batch. Those before the first object's
	// belong to the last object of an earlier batch.
	FirstRef uint32
}

// Reference is a strong reference from an object.
type Reference struct {
	Target mem.Addr
	Slot   Slot
}

// Add adds an object.
func (b *Batch) Add(addr mem.Addr, class ClassID, size mem.Offset) {
	b.objects[b.objectCount%batchSize] = Object{addr, size, class, uint32(b.refCount)}
	if b.objectCount++; b.objectCount == batchSize {
		b.flush()
	}
}

// Ref adds a strong reference of the last object. Its slots must not descend, and nulls are left out.
func (b *Batch) Ref(slot Slot, target mem.Addr) {
	b.refs[b.refCount%batchSize] = Reference{target, slot}
	if b.refCount++; b.refCount == batchSize {
		b.flush()
	}
}

// Lose records bytes that could not be walked.
func (b *Batch) Lose(bytes mem.Range, why error) { b.lost.Add(bytes, why) }

// Stopped reports that the walk was cancelled. A walker of a large part looks now and then.
func (b *Batch) Stopped() bool { return b.stopped }

func (b *Batch) flush() {
	b.consume(b.objects[:b.objectCount], b.refs[:b.refCount])
	b.objectCount, b.refCount = 0, 0
}
