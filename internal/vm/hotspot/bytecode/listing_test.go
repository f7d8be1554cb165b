package bytecode

import (
	"bytes"
	"encoding/binary"
	"testing"

	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/meta"
)

func TestOpcodeNames(t *testing.T) {
	names := opcodeNames()
	for op, want := range map[int]string{
		opLdc: "ldc", opAload3: "aload_3", opSaload: "saload", opAstore3: "astore_3", opLrem: "lrem", opIinc: "iinc", opIfeq: "ifeq",
		opLookupswitch: "lookupswitch", opReturn: "return", opInvokedynamic: "invokedynamic", opJsrW: "jsr_w",
	} {
		if names[op] != want || len(names) != opJsrW+1 {
			t.Errorf("opcode %d of %d is %s, want %s", op, len(names), names[op], want)
		}
	}
}

// FuzzRestore holds that code which lists has no opcode of the VM's own, and that Restore ends on any bytes.
func FuzzRestore(f *testing.F) {
	f.Add([]byte{203, 1, 0, 204, 0, opWide, opIinc, 0, 1, 0, 2, opReturn})
	f.Add([]byte{opTableswitch, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff})
	pool := &classfile.Pool{Constants: []classfile.Constant{{}, {Tag: classfile.Fieldref}, {Tag: classfile.String}}}
	opcodes := RewrittenAs([]string{"fast_igetfield", "fast_aldc"})
	poolIndex := func(operand meta.Operand, _ int) (classfile.Index, error) {
		return 2 - classfile.Index(min(operand, 1)), nil
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		code = bytes.Clone(code)
		if opcodes.Restore(code, binary.LittleEndian, poolIndex) != nil {
			return
		}
		listed, _ := List(code, pool)
		for _, in := range listed {
			if code[in.BCI] > opJsrW {
				t.Errorf("opcode %d is left at %d", code[in.BCI], in.BCI)
			}
		}
	})
}
