package arch

import (
	"encoding/binary"

	"corewalk/internal/mem"
)

// CPU describes one kind of processor.
type CPU struct {
	// Name is spelled as in GOARCH: "amd64".
	Name     string
	WordSize mem.Offset
	Order    binary.ByteOrder
	SP, FP   Reg
}
