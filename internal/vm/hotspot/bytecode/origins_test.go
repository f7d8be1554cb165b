package bytecode

import (
	"slices"
	"testing"

	"corewalk/internal/vm/hotspot/classfile"
)

func TestOperandIsTracedThroughCopiesAndLocals(t *testing.T) {
	const dup, aload2 = 89, 44
	flow, err := Analyze(method("(Ljava/lang/Object;)V", 3, []byte{
		opAload0, dup, astore1, opMonitorenter, // 0
		aload1, opCheckcast, 0, 0, astore2, aload2, opMonitorenter, // 4
		opReturn,
	}))
	if err != nil {
		t.Fatal(err)
	}
	for bci, want := range map[int][]int{3: {0}, 10: {2, 1, 0}} {
		var slots []int
		for origin := flow.Operand(bci, 0); origin != nil && origin.Source == FromLocal; origin = origin.Of {
			slots = append(slots, origin.Index)
		}
		if !slices.Equal(slots, want) {
			t.Errorf("the operand of %d comes through the slots %v, want %v", bci, slots, want)
		}
	}
}

func TestOperandOfTwoPathsHasNoOrigin(t *testing.T) {
	flow, err := Analyze(method("(Ljava/lang/Object;Ljava/lang/Object;)V", 2, []byte{
		iconst0, opIfeq, 0, 7, opAload0, opGoto, 0, 4, aload1, opMonitorenter, opReturn,
	}))
	if err != nil {
		t.Fatal(err)
	}
	if origin := flow.Operand(9, 0); origin != nil {
		t.Errorf("got %+v", origin)
	}
}

func TestStoreThatThrowsHasNotStored(t *testing.T) {
	flow, err := Analyze(method("(II)V", 2, []byte{iconst0, istore1, opReturn, pop, opReturn}, classfile.Handler{Start: 1, End: 2, Target: 3}))
	if err != nil {
		t.Fatal(err)
	}
	if after, caught := flow.Stores(2, 1), flow.Stores(4, 1); !slices.Equal(after, []int{1}) || !slices.Equal(caught, []int{Entry}) {
		t.Errorf("after the store: %v; in the handler: %v", after, caught)
	}
}
