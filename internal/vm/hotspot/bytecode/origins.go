package bytecode

import "iter"

const opLconst0, opPop, opPop2, opDup2, opLcmp, opAreturn = 9, 87, 88, 92, 148, 176

// Source says what sort of bytecode made an operand.
type Source uint8

// The sources.
const (
	FromLocal Source = iota
	FromStatic
	FromField
	// FromCall and FromStaticCall are calls that take at most one slot.
	FromCall
	FromStaticCall
)

// Origin is the expression that gave an operand its value.
type Origin struct {
	Source Source
	BCI    int
	// Index is a local's slot, or that of a field or method in the constant pool's cache.
	Index int
	// Stores is what Flow.Stores says of a local.
	Stores []int
	// Of is a field's object, a call's argument, or what the only one of Stores stored. It is nil if that is not known.
	Of *Origin
}

// maxOriginDepth covers the chains of fields that programs spell out.
const maxOriginDepth = 8

// Target is a call of a named method, or a monitorenter.
type Target struct {
	BCI int
	// Descriptor is empty for a monitorenter. Index is the method's in the constant pool's cache.
	Descriptor string
	Index      int
	Static     bool
}

// Targets yields those bytecodes in order.
func (f *Flow) Targets() iter.Seq[Target] {
	return func(yield func(Target) bool) {
		for _, in := range f.code {
			if (in.hasReceiver || in.op == opInvokestatic || in.op == opMonitorenter) && !yield(Target{in.bci, in.descriptor, in.index, in.op == opInvokestatic}) {
				return
			}
		}
	}
}

// Operand returns the origin of a slot that the bytecode at bci takes, counting from the deepest. It may be nil.
func (f *Flow) Operand(bci, slot int) *Origin {
	index, ok := f.indexOf(bci)
	if !ok || slot >= f.code[index].pops {
		return nil
	}
	return f.origin(index, f.code[index].pops-1-slot, maxOriginDepth)
}

// Result says what becomes of the result of the call at bci: it is dropped, or stored in a slot by the bytecode at store.
func (f *Flow) Result(bci int) (dropped bool, store, slot int, stored bool) {
	index, ok := f.indexOf(bci)
	if !ok || index+1 == len(f.code) {
		return false, 0, 0, false
	}
	next := &f.code[index+1]
	dropped = f.code[index].pushes == "" || next.op == opPop || next.op == opPop2
	if next.op == opDup2 && index+2 < len(f.code) { // an assignment inside a test
		next = &f.code[index+2]
	}
	return dropped, next.bci, next.slot, !dropped && next.writes && !next.reads
}

// Returned is the origin of a method's result, if it does nothing but load and return a field.
func (f *Flow) Returned() *Origin {
	const longestGetter = 3
	if last := len(f.code) - 1; last < longestGetter && f.code[last].op == opAreturn {
		return f.origin(last, 0, maxOriginDepth)
	}
	return nil
}

// origin traces the operand that lies at a depth below the top before an instruction runs.
func (f *Flow) origin(index, depth, room int) *Origin {
	index, found := f.producer(index, depth)
	if !found || room == 0 {
		return nil
	}
	in := &f.code[index]
	origin := &Origin{BCI: in.bci, Index: in.index}
	switch {
	case in.reads:
		origin.Index, origin.Stores = in.slot, f.Stores(in.bci, in.slot)
		if len(origin.Stores) == 1 && origin.Stores[0] != Entry {
			store, _ := f.indexOf(origin.Stores[0])
			origin.Of = f.origin(store, 0, room-1)
		}
		return origin
	case in.op == opGetstatic:
		origin.Source = FromStatic
	case in.op == opGetfield:
		origin.Source = FromField
	case in.hasReceiver && in.pops == 1:
		origin.Source = FromCall
	case in.op == opInvokestatic && in.pops <= 1:
		origin.Source = FromStaticCall
	default:
		return nil
	}
	if in.pops == 1 {
		origin.Of = f.origin(index, 0, room-1)
	}
	return origin
}

// producer finds the instruction that pushed an operand, if no paths join on the way from it.
func (f *Flow) producer(index, depth int) (int, bool) {
	before, _ := f.edges()
	for range f.code {
		if len(before[index]) != 1 || before[index][0].thrown {
			break
		}
		index = before[index][0].index
		in := &f.code[index]
		if depth >= len(in.pushes) {
			depth += in.pops - len(in.pushes)
		} else if pushed := in.pushes[len(in.pushes)-1-depth]; pushed >= '0' && pushed <= '3' {
			depth = in.pops - 1 - int(pushed-'0')
		} else if in.op != opCheckcast {
			return index, true
		}
	}
	return 0, false
}
