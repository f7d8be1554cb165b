package code

import (
	"errors"
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type blobLayout struct {
	HeaderSize    mem.Offset      `vm:"sizeof CodeBlob"`
	Name          mem.Offset      `vm:"CodeBlob::_name"`
	Size          vmstructs.Field `vm:"CodeBlob::_size"`
	FrameWords    vmstructs.Field `vm:"CodeBlob::_frame_size"`
	FrameComplete vmstructs.Field `vm:"CodeBlob::_frame_complete_offset"`
	CodeStart     vmstructs.Field `vm:"CodeBlob::_code_begin|CodeBlob::_code_offset"`
	CodeEnd       vmstructs.Field `vm:"CodeBlob::_code_end|CodeBlob::_data_offset"`
}

const maxBlobName = 256

// Blob is a piece of generated code: a compiled method, a stub, an adapter or the interpreter.
type Blob struct {
	Addr mem.Addr
	Name string
	Code mem.Range
	// FrameSize counts the bytes from the frame's sp to its caller's. It is zero if the code has
	// no frame, or frames of several sizes.
	FrameSize mem.Offset
	// FrameComplete is the end of the prologue, or zero if the VM did not record it.
	FrameComplete mem.Addr
	// Compiled is set for the code of a Java method, a native method's wrapper included.
	Compiled *Compiled
}

func (c *Cache) blobAt(addr mem.Addr) (*Blob, error) {
	if blob, ok := c.blobs[addr]; ok {
		return blob, nil
	}
	r := c.memory.Reader()
	blob := &Blob{
		Addr:      addr,
		Name:      r.CString(r.Ptr(addr.Add(c.blob.Name)), maxBlobName),
		Code:      mem.Range{Start: addressIn(r, c.blob.CodeStart, addr, addr), End: addressIn(r, c.blob.CodeEnd, addr, addr)},
		FrameSize: mem.Offset(max(0, c.blob.FrameWords.Int(r, addr))) * c.memory.WordSize,
	}
	if offset := c.blob.FrameComplete.Int(r, addr); offset > 0 {
		blob.FrameComplete = blob.Code.Start.Add(mem.Offset(offset))
	}
	size := mem.Offset(c.blob.Size.Int(r, addr))
	if size > maxBlobSize || blob.Code.Start < addr || blob.Code.End < blob.Code.Start || blob.Code.End > addr.Add(size) {
		r.Fail(errors.New("its bounds are damaged"))
	}
	if isMethodBlob(blob.Name) {
		blob.Compiled = c.readCompiled(r, blob)
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("blob at %v: %w", addr, err)
	}
	c.memory.KeepWhole(mem.Span(addr, c.blob.HeaderSize))
	c.blobs[addr] = blob
	return blob, nil
}

func isMethodBlob(name string) bool { return name == "nmethod" || name == "native nmethod" }

// addressIn reads a field that, by release, is an address or an offset from origin.
func addressIn(r *mem.Reader, field vmstructs.Field, blob, origin mem.Addr) mem.Addr {
	if field.Type == "address" {
		return field.Ptr(r, blob)
	}
	return origin.Add(mem.Offset(field.Int(r, blob)))
}
