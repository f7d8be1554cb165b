// Package counters reads the list in which Mono counts what it does.
package counters

import (
	"math"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

const word = eglib.Word

// The fields of a MonoCounter, which is a link of a list.
const (
	counterNext mem.Offset = iota * word
	counterName
	counterValue
	counterType
)

// The parts of a counter's type, from the public header mono-counters.h.
const (
	counterInt, counterUint, counterWord, counterLong, counterUlong, counterDouble, counterInterval = 0, 1, 2, 3, 4, 5, 7

	counterKindMask, counterCallback, counterUnitShift = 0xf, 128, 24
)

const (
	mostCounters   = 10_000
	maxCounterName = 256
	// firstCounter is the one that Mono registers before all others.
	firstCounter = "User Time"
)

// each visits the links of the list. A failure that visit leaves in the reader ends it.
func each(l *loader.Loader, globals *layout.Globals, visit func(r *mem.Reader, name string, link mem.Addr)) error {
	list, found := globals.Find(func(memory *mem.Memory, counter mem.Addr) bool {
		r := memory.Reader()
		return r.CString(r.Ptr(counter.Add(counterName)), len(firstCounter)+1) == firstCounter
	})
	if !found {
		return l.NotFound(model.Because("their list was not found among the runtime's variables", layout.FixUnknownBuild))
	}
	r, seen := l.Memory.Metadata().Reader(), 0
	for link := list.Value; link != 0 && r.Err() == nil; link = r.Ptr(link.Add(counterNext)) {
		if seen++; seen > mostCounters {
			return model.Because("their list has no end", model.FixOverLimit)
		}
		visit(r, strings.TrimSpace(r.CString(r.Ptr(link.Add(counterName)), maxCounterName)), link)
	}
	return r.Err()
}

// All leaves out those that a function would have to work out.
func All(l *loader.Loader, globals *layout.Globals) (counters []model.Counter, err error) {
	err = each(l, globals, func(r *mem.Reader, name string, link mem.Addr) {
		counter, kind, addr := model.Counter{Name: name}, r.U32(link.Add(counterType)), r.Ptr(link.Add(counterValue))
		counter.Unit = map[uint32]string{1: "bytes", 2: "ticks of 100 ns"}[kind>>counterUnitShift&0xf]
		switch kind & (counterKindMask | counterCallback) {
		case counterInt:
			counter.Value = new(r.Int(addr, 4))
		case counterUint:
			counter.Value = new(int64(r.U32(addr)))
		case counterWord, counterLong, counterUlong:
			counter.Value = new(r.I64(addr))
		case counterInterval:
			counter.Value, counter.Unit = new(r.I64(addr)), "microseconds"
		case counterDouble:
			if ratio := math.Float64frombits(r.U64(addr)); !math.IsNaN(ratio) && !math.IsInf(ratio, 0) {
				counter.Ratio = &ratio
			}
		}
		if r.Err() == nil && (counter.Value != nil || counter.Ratio != nil) {
			counters = append(counters, counter)
		}
	})
	return counters, err
}
