package waste

import (
	"context"
	"encoding/binary"
	"hash/maphash"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// shortestSparse is the length of the shortest array that can count as sparse by itself.
const shortestSparse = 16

// elementReader is a goroutine of the second walk.
type elementReader struct {
	reader
	duplicates *duplicates
	// latest is the object that was taken last.
	latest mem.Addr
	// open is the array of references that the next batch may go on with, and filled counts those.
	open   heap.Object
	filled int
}

// readElements finds the sparse arrays, and hashes the rest.
func (a *analysis) readElements(ctx context.Context, d *duplicates) error {
	readers, _, err := heap.Walk(ctx, a.Heap.Heap, heap.Pass{Step: "Reading arrays and strings", Progress: a.Progress, WithRefs: true}, func() *elementReader {
		return &elementReader{reader: a.newReader(), duplicates: d}
	})
	for _, own := range readers {
		own.judgeReferences()
		a.unread.Merge(own.unread)
	}
	return err
}

func (r *elementReader) Consume(objects []heap.Object, refs []heap.Reference) {
	// Referrers leaves out an array that has only nulls, so the arrays are opened here, up to each that it gives.
	next := 0
	for o, refs := range r.referrers.In(objects, refs) {
		for ; next < len(objects) && o.Addr != r.latest; next++ {
			r.take(&objects[next])
		}
		switch {
		case o.Addr == r.open.Addr:
			if r.filled += len(refs); refs[0].Slot == 0 { // which is no element
				r.filled--
			}
		case r.layout(o.Class).Form == heap.SplitString:
			r.duplicates.link(o.Addr, refs[0].Target)
		}
	}
	for ; next < len(objects); next++ {
		r.take(&objects[next])
	}
}

func (r *elementReader) take(o *heap.Object) {
	r.latest = o.Addr
	switch l := r.layout(o.Class); {
	case l.Form == heap.References:
		r.judgeReferences()
		r.open, r.filled = *o, 0
	case l.Form.IsData() && r.data.Has(o.Addr) && !r.backing.Has(o.Addr):
		r.unread.Add(o.Addr, r.judgeData(o, l))
	}
}

// judgeReferences takes the open array.
func (r *elementReader) judgeReferences() {
	o := &r.open
	if o.Addr == 0 || r.backing.Has(o.Addr) {
		return
	}
	length, err := r.contents.Len(o)
	if r.unread.Add(o.Addr, err); length >= shortestSparse && r.filled*sparseRatio <= length && r.owners.Reaches(o.Addr) {
		r.ledger.add(finding{SparseArrays, o.Addr, o.Class, spare(length-r.filled, r.layout(o.Class).Width), r.filled, length})
	}
}

// seeds are random, so that no program can have made its data to collide.
var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// judgeData hashes a string or an array, unless that is sparse.
func (r *elementReader) judgeData(o *heap.Object, l *heap.Layout) error {
	// What equal bytes mean depends on the class of an array, and on how a string reads them.
	meaning, isText := uint64(o.Class)+2, true
	switch {
	case r.narrow.Has(o.Addr):
		meaning = 0
	case r.wide.Has(o.Addr):
		meaning = 1
	case l.Form != heap.InlineString:
		isText = false
	}
	hash, size, zeros := digest{meaning, meaning}, 0, 0
	for more := true; more; {
		data, err := r.contents.Read(o, size, heap.LargestRead)
		if err != nil {
			return err
		}
		for i, seed := range seeds {
			hash[i] = maphash.Comparable(seed, [2]uint64{hash[i], maphash.Bytes(seed, data)})
		}
		if size, more = size+len(data), len(data) == heap.LargestRead; !isText {
			zeros += zeroBytes(data)
		}
	}
	length := size / max(l.Width, 1)
	if used := length - zeros/max(l.Width, 1); length >= shortestSparse && used*sparseRatio <= length {
		r.ledger.add(finding{SparseArrays, o.Addr, o.Class, spare(length-used, l.Width), used, length})
	} else if isText || length > 0 || !r.belongsToClass(o.Addr) {
		r.duplicates.setDigest(o.Addr, hash)
	}
	return nil
}

// belongsToClass tells the empty array that a runtime keeps as the lock of each class.
func (r *elementReader) belongsToClass(array mem.Addr) bool {
	referrer, found := r.owners.Referrer(array)
	class, _ := r.owners.Shape(referrer)
	return found && r.classes[class].Kind == heap.Scope
}

// zeroBytes counts those in whole words of zeros. Single ones are the upper bytes of small numbers.
func zeroBytes(data []byte) (count int) {
	for ; len(data) >= heap.Unit; data = data[heap.Unit:] {
		if binary.LittleEndian.Uint64(data) == 0 {
			count += heap.Unit
		}
	}
	return count
}
