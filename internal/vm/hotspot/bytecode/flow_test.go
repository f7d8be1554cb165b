package bytecode

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/meta"
)

// method has a pool in which every field is a long, and every method takes an int and a double.
func method(descriptor string, maxLocals int, code []byte, handlers ...classfile.Handler) *Method {
	return &Method{
		Body: &meta.Body{Code: code, MaxLocals: maxLocals, Handlers: handlers}, Descriptor: descriptor, Static: true, Order: binary.LittleEndian,
		Rewritten: RewrittenAs([]string{"fast_lgetfield", "fast_aload_0", "fast_iload", "fast_novelty"}),
		Operand: func(operand meta.Operand, _ int) (string, error) {
			if operand == meta.FieldOperand || operand == meta.ConstantOperand {
				return "J", nil
			}
			return "(ID)Ljava/lang/Object;", nil
		},
	}
}

const (
	aconstNull, iconst0, lconst0, dconst0 = 1, 3, 9, 14
	iload0, iload1, aload1                = 26, 27, 43
	istore1, istore2, lstore1, astore1    = 60, 61, 64, 76
	astore2, pop, dupX2, nop              = 77, 87, 91, 0
	fastLgetfield, fastAload0, fastIload  = 203, 204, 205
)

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		name          string
		method        *Method
		bci           int
		locals, stack string
	}{
		{"arguments", method("(Z[JD)V", 5, []byte{opReturn}), 0, "ILD+-", ""},
		{"paths that differ", method("(I)V", 2, []byte{iload0, opIfeq, 0, 5, aconstNull, astore1, opReturn}), 6, "I-", ""},
		{"half of a long", method("(I)V", 3, []byte{lconst0, lstore1, iconst0, istore2, opReturn}), 4, "I-I", ""},
		{"shuffle", method("()V", 0, []byte{lconst0, aconstNull, dupX2, opReturn}), 3, "", "LJ+L"},
		{"call", method("()V", 0, []byte{lconst0, aconstNull, iconst0, dconst0, opInvokevirtual, 0, 0, opReturn}), 7, "", "J+L"},
		{"rewritten", method("(LA;I)V", 2, []byte{fastAload0, fastLgetfield, 0, 0, fastIload, 1, opReturn}), 6, "LI", "J+I"},
		{"wide", method("()V", 2, []byte{dconst0, opWide, opIstore + 3, 0, 0, opReturn}), 5, "D+", ""},
		{"handler", method("(II)V", 2, []byte{aconstNull, astore1, nop, opReturn, opAthrow}, classfile.Handler{End: 3, Target: 4}), 4, "I-", "L"},
		{"subroutine", method("(I)V", 3, []byte{opJsr, 0, 4, opReturn, astore2, iconst0, istore1, opRet, 2}), 3, "IIR", ""},
		{"switch", method("(I)V", 2, []byte{iload0, opTableswitch, 0, 0, 0, 0, 0, 19, 0, 0, 0, 7, 0, 0, 0, 7, 0, 0, 0, 20, opReturn, lconst0, opReturn}), 22, "I-", "J+"},
	} {
		flow, err := Analyze(c.method)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		if state, err := flow.At(c.bci); err != nil || !slices.Equal(state.Locals, []Kind(c.locals)) || !slices.Equal(state.Stack, []Kind(c.stack)) {
			t.Errorf("%s: state = %+v, %v, want %q and %q", c.name, state, err, c.locals, c.stack)
		}
	}
}

func TestOpcodeWithAnUnknownName(t *testing.T) {
	if _, err := Analyze(method("()V", 0, []byte{fastIload + 1, opReturn})); err == nil {
		t.Error("it was taken for another")
	}
}

func TestLive(t *testing.T) {
	// Slot 1 is read, overwritten, and then read only by the handler.
	flow, err := Analyze(method("(II)V", 2, []byte{iload1, pop, iconst0, istore1, nop, opReturn, iload1, opIreturn}, classfile.Handler{Start: 4, End: 5, Target: 6}))
	if err != nil {
		t.Fatal(err)
	}
	for bci, want := range []bool{true, false, false, false, true, false} {
		if got := flow.Live(bci, 1); got != want || flow.Live(bci, 0) {
			t.Errorf("at %d slot 1 is live: %v, want %v, and slot 0 never", bci, got, want)
		}
	}
	if flow.Assigned(0) || !flow.Assigned(1) {
		t.Error("only slot 1 is assigned")
	}
}

func TestDamagedBytecode(t *testing.T) {
	for want, code := range map[string][]byte{
		"unknown opcode":     {0xfe},
		"unexpected EOF":     {opGoto, 0},
		"no bytecode starts": {opGoto, 0, 1},
		"outside its frame":  {aload1, opReturn},
		"runs off its end":   {nop},
		"different numbers":  {iconst0, opGoto, 0xff, 0xff},
	} {
		if _, err := Analyze(method("()V", 1, code)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("% x: %v, want %q", code, err, want)
		}
	}
}

func TestTypeName(t *testing.T) {
	for descriptor, want := range map[string]string{
		"[[Z": "boolean[][]", "Ljava/util/Map$Entry;": "java.util.Map$Entry", "[La.B$$Lambda/0x00007f;": "a.B$$Lambda/0x00007f[]", "La.B$$Lambda$1/4711;": "a.B$$Lambda$1/4711",
	} {
		if got := TypeName(descriptor); got != want {
			t.Errorf("TypeName(%q) = %q, want %q", descriptor, got, want)
		}
	}
}

func FuzzAnalyze(f *testing.F) {
	f.Add("(I)V", []byte{opJsr, 0, 4, opReturn, astore2, iconst0, istore1, opRet, 2}, 0, 3, 3)
	f.Add("(J[LA;)V", []byte{opWide, opIinc, 0, 1, 0, 1, opLdc, 1, opInvokedynamic, 0, 0, 0, 0, opLookupswitch, 0, 0}, 0, 0, 0)
	f.Fuzz(func(_ *testing.T, descriptor string, code []byte, start, end, target int) {
		TypeName(descriptor)
		flow, err := Analyze(method(descriptor, 4, code, classfile.Handler{Start: start, End: end, Target: target}))
		for bci := 0; err == nil && bci < min(len(code), 64); bci++ {
			_, _ = flow.At(bci)
			flow.Live(bci, 1)
			flow.Operand(bci, 0)
			flow.Result(bci)
			flow.Returned()
		}
	})
}
