package arch

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"

	"corewalk/internal/mem"
)

// LoadedAddresses lists the addresses that a function computes from its own, as for a pointer to another. It knows x86-64.
func (c *CPU) LoadedAddresses(memory *mem.Memory, function mem.Range) (addrs []mem.Addr) {
	const endbr64 = "\xf3\x0f\x1e\xfa"
	if c.Name != "amd64" {
		return nil
	}
	code, _ := memory.Bytes(function.Start, int(function.Size()))
	for code = bytes.TrimPrefix(code, []byte(endbr64)); len(code) > 0; {
		in, err := x86asm.Decode(code, 64)
		if err != nil {
			break
		}
		code = code[in.Len:]
		if source, ok := in.Args[1].(x86asm.Mem); ok && in.Op == x86asm.LEA && source.Base == x86asm.RIP {
			addrs = append(addrs, function.End.Add(mem.Offset(int32(source.Disp))-mem.Offset(len(code))))
		}
	}
	return addrs
}
