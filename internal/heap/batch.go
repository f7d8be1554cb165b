package heap

import (
	"cmp"
	"fmt"
	"iter"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// batchSize keeps a batch within the processor's nearest cache.
const batchSize = 512

// Batch takes what a Walker finds, and hands it on in bulk.
type Batch struct {
	// WithRefs says whether the walker must add references.
	WithRefs bool
	// Stretch, unless it is zero, has all the objects that are wanted of the part. The walker may add others too.
	Stretch Stretch

	objectCount, refCount int
	objects               [batchSize]Object
	refs                  [batchSize + MaxFields]Reference

	consume func(objects []Object, refs []Reference)
	lost    Loss
	stopped bool
}

// Stretch is the objects that a walk of a part gives from one of them on, and before another. It has the
// Position of each, or zero for that end of the part.
type Stretch struct{ From, Before mem.Addr }

// Of returns the stretch as a range of its part, for a walker that gives objects in the order of their positions.
func (s Stretch) Of(part mem.Range) mem.Range {
	return mem.Range{Start: cmp.Or(s.From, part.Start), End: cmp.Or(s.Before, part.End)}
}

// Object is an object that a walk found.
type Object struct {
	Addr  mem.Addr
	Size  mem.Offset
	Class ClassID
	// FirstRef is the index of its first reference in the batch. Those before the first object's
	// belong to the last object of an earlier batch.
	FirstRef uint32
	// Place is where a file that does not hold objects at their addresses has this one.
	Place mem.Offset
}

// Position is where an object lies in its part.
func (o *Object) Position() mem.Addr { return cmp.Or(mem.Addr(o.Place), o.Addr) }

// Set is quicker than a literal, which the compiler would build on the stack for so many fields. It leaves Place alone.
func (o *Object) Set(addr mem.Addr, class ClassID, size mem.Offset, firstRef int) {
	o.Addr, o.Size, o.Class, o.FirstRef = addr, size, class, uint32(firstRef)
}

// Reference is a reference from an object.
type Reference struct {
	Target   mem.Addr
	Slot     Slot
	Strength Strength
	// Optional says that nothing is lost if no object is at the target.
	Optional bool
}

// Add adds an object.
func (b *Batch) Add(addr mem.Addr, class ClassID, size mem.Offset) {
	b.objects[uint(b.objectCount)%batchSize].Set(addr, class, size, b.refCount)
	if b.objectCount++; b.objectCount == batchSize {
		b.flush()
	}
}

// NextAt gives the Place of the object that is added next.
func (b *Batch) NextAt(place mem.Offset) { b.objects[uint(b.objectCount)%batchSize].Place = place }

// Room is where a walker that adds no references writes objects before Took. That is quicker than Add.
func (b *Batch) Room() []Object { return b.objects[b.objectCount:] }

// Took adds the first count objects of Room.
func (b *Batch) Took(count int) {
	if b.objectCount += count; b.objectCount == batchSize {
		b.flush()
	}
}

// MaxFields is the most references that AddWithFields takes.
const MaxFields = 128

// Fields is where a walker writes the references of an object before AddWithFields. That is quicker than Ref,
// since it can write a null too, and then overwrite it, with no branch.
func (b *Batch) Fields() *[MaxFields]Reference {
	return (*[MaxFields]Reference)(b.refs[uint(b.refCount)%batchSize:])
}

// AddWithFields adds an object, and the first count references of Fields.
func (b *Batch) AddWithFields(addr mem.Addr, class ClassID, size mem.Offset, count int) {
	b.objects[uint(b.objectCount)%batchSize].Set(addr, class, size, b.refCount)
	if b.objectCount, b.refCount = b.objectCount+1, b.refCount+count; b.objectCount|b.refCount >= batchSize {
		b.flush()
	}
}

// TookFields adds the first count references of Fields to the last object, as Ref would.
func (b *Batch) TookFields(count int) {
	if b.refCount += count; b.refCount >= batchSize {
		b.flush()
	}
}

// Ref adds a strong reference of the last object. Its slots must not descend, and nulls are left out.
func (b *Batch) Ref(slot Slot, target mem.Addr) { b.RefOf(Strong, slot, target) }

// RefOf is like Ref, for a reference of any strength.
func (b *Batch) RefOf(strength Strength, slot Slot, target mem.Addr) {
	b.refs[b.refCount%batchSize] = Reference{target, slot, strength, false}
	if b.refCount++; b.refCount == batchSize {
		b.flush()
	}
}

// OptionalRef is like Ref, for a target that the heap may lack without any loss.
func (b *Batch) OptionalRef(slot Slot, target mem.Addr) {
	b.refs[b.refCount%batchSize] = Reference{target, slot, Strong, true}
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

// Referrers pairs the references in the batches of one Consumer with their objects.
type Referrers struct{ last Object }

// In gives each object that has references in a batch, with those. An object can come again with the next batch.
func (r *Referrers) In(objects []Object, refs []Reference) iter.Seq2[*Object, []Reference] {
	return func(yield func(*Object, []Reference) bool) {
		from, start := &r.last, 0
		for i := 0; i <= len(objects); i++ {
			end := len(refs)
			if i < len(objects) {
				end = int(objects[i].FirstRef)
			}
			if start < end && !yield(from, refs[start:end]) {
				return
			}
			if i < len(objects) {
				from, start = &objects[i], end
			}
		}
		r.last = *from
	}
}

// Loss sums up the places of a heap that could not be walked.
type Loss struct {
	Bytes  mem.Offset
	Places int
	// First is the lowest place, and Why its reason.
	First mem.Range
	Why   error
}

// Add records one place.
func (l *Loss) Add(bytes mem.Range, why error) {
	l.Merge(Loss{Bytes: bytes.Size(), Places: 1, First: bytes, Why: why})
}

// Merge adds the places of another Loss.
func (l *Loss) Merge(other Loss) {
	if other.Places > 0 && (l.Places == 0 || other.First.Start < l.First.Start) {
		l.First, l.Why = other.First, other.Why
	}
	l.Bytes += other.Bytes
	l.Places += other.Places
}

// Gaps has a gap, if anything was lost.
func (l Loss) Gaps() []model.Gap {
	if l.Places == 0 {
		return nil
	}
	gap := model.Gap{What: fmt.Sprintf("%d bytes of the heap, not walked", l.Bytes), Why: fmt.Errorf("in %v, %w", l.First, l.Why)}
	if l.Places > 1 {
		gap.What += fmt.Sprintf(", in %d places", l.Places)
	}
	return []model.Gap{gap}
}

// UnclearedGap is the gap for memory that a thread had taken to allocate in, and had not yet cleared or recorded.
func UnclearedGap(taken mem.Range) model.Gap {
	return model.Gap{
		What: fmt.Sprintf("exact numbers for %d bytes of the heap", taken.Size()),
		Why:  model.Because(fmt.Sprintf("a thread was taking %v to allocate in, so objects that were collected there may count", taken), model.FixOtherInstant),
	}
}
