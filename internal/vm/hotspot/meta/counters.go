package meta

import (
	"cmp"

	"corewalk/internal/mem"
)

type counterLayout struct {
	Profile     mem.Offset `vm:"Method::_method_data"`
	Counters    mem.Offset `vm:"Method::_method_counters"`
	Invocations mem.Offset `vm:"MethodCounters::_invocation_counter"`
	Loops       mem.Offset `vm:"MethodCounters::_backedge_counter"`
	CountShift  int64      `vm:"InvocationCounter::count_shift,optional"`
}

// Cold reports whether a method has no profile, and has run far too little for any compiler to take it up.
func (m *Metadata) Cold(method *Method) bool {
	// The lowest of the default thresholds are 100 calls with 2,000 turns of a loop, or 200 calls.
	const fewCalls, fewTurns, jdk8CountShift = 50, 1000, 3
	l, r := &m.counter, m.memory.Reader()
	counters, shift := r.Ptr(method.Addr.Add(l.Counters)), cmp.Or(l.CountShift, jdk8CountShift)
	cold := r.Ptr(method.Addr.Add(l.Profile)) == 0 && counters != 0 &&
		r.U32(counters.Add(l.Invocations))>>shift < fewCalls && r.U32(counters.Add(l.Loops))>>shift < fewTurns
	return cold && r.Err() == nil && m.counterErr == nil
}
