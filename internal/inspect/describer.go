package inspect

import (
	"encoding/binary"
	"reflect"

	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
)

// describer names each distinct frame once, and gives threads with equal stacks one slice of frames.
// Most threads of a large process belong to a few pools.
type describer struct {
	walker *unwind.Walker
	// descriptions holds the calls of each distinct frame. The maps lead to its indices.
	descriptions [][]report.Frame
	bySite       map[site]int32
	byGist       map[gist]int32
	stacks       map[string]*thread

	key     []byte
	scratch []report.Frame
}

// site is all that the description of a frame depends on.
type site struct {
	pc, lookupPC mem.Addr
	foundBy      report.FoundBy
	code         unwind.Code
}

// gist is enough of a description to find the one other that may equal it.
type gist struct {
	pc              report.Addr
	class, function string
	line            int
}

func newDescriber(walker *unwind.Walker) *describer {
	return &describer{walker: walker, bySite: map[site]int32{}, byGist: map[gist]int32{}, stacks: map[string]*thread{}}
}

// describe sets a thread's Frames and calls.
func (d *describer) describe(th *thread) {
	th.Frames = []report.Frame{} // never null in JSON
	if th.stack == nil {
		return
	}
	d.key = d.key[:0]
	total := 0
	for i := range th.stack.Frames {
		number := d.number(&th.stack.Frames[i])
		d.key, total = binary.LittleEndian.AppendUint32(d.key, uint32(number)), total+len(d.descriptions[number])
	}
	if twin := d.stacks[string(d.key)]; twin != nil {
		th.Frames, th.calls, th.shared, twin.shared = twin.Frames, twin.calls, true, true
		return
	}
	d.stacks[string(d.key)] = th
	th.Frames, th.calls = make([]report.Frame, 0, total), make([]int32, 1, len(th.stack.Frames)+1)
	for key := d.key; len(key) > 0; key = key[4:] {
		th.Frames = append(th.Frames, d.descriptions[binary.LittleEndian.Uint32(key)]...)
		th.calls = append(th.calls, int32(len(th.Frames)))
	}
}

// number returns the index of a frame's description.
func (d *describer) number(frame *unwind.Frame) int32 {
	// Other kinds of Code may not be comparable.
	if frame.Signal != nil || frame.Code != nil && reflect.TypeOf(frame.Code).Kind() != reflect.Pointer {
		return d.numberByContent(frame)
	}
	at := site{frame.Regs.PC, frame.LookupPC(), frame.FoundBy, frame.Code}
	number, ok := d.bySite[at]
	if !ok {
		number = d.numberByContent(frame)
		d.bySite[at] = number
	}
	return number
}

func (d *describer) numberByContent(frame *unwind.Frame) int32 {
	d.scratch = d.walker.AppendCalls(d.scratch[:0], frame)
	var short gist
	if len(d.scratch) > 0 {
		first := &d.scratch[0]
		short = gist{first.PC, first.Class, first.Function, first.Line}
	}
	number, ok := d.byGist[short]
	if !ok || !reflect.DeepEqual(d.descriptions[number], d.scratch) {
		number = int32(len(d.descriptions))
		d.descriptions, d.byGist[short] = append(d.descriptions, append([]report.Frame{}, d.scratch...)), number
	}
	return number
}
