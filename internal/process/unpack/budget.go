package unpack

import (
	"errors"
	"io"
)

// The costs of unpacking, in units of the time that it takes to write a byte to disk.
const (
	freeCost = 1 << 30
	// mostRatio is more than deflate can reach, so that a real heap of empty arrays opens under gzip at any size.
	mostRatio = 1200
	// decodedPerCost is how many bytes are decoded at a cost of one. Zeros cost no more than that, as they are not written.
	decodedPerCost = 16
	fileCost       = 4096
)

// ErrBomb is the end of a Budget. It continues a sentence that begins with the file's name.
var ErrBomb = errors.New("unpacks to far more than a file of its size should, like a decompression bomb: if you trust it, unpack it yourself")

// Budget keeps the work of unpacking in proportion to the bytes that were read of the input.
type Budget struct {
	spent, allowed int64
	exceeded       bool
}

// Allow makes room for content that has stated its own size.
func (b *Budget) Allow(size int64) { b.allowed += 2 * size }

// Spend accounts for bytes written to disk, and returns Err.
func (b *Budget) Spend(cost int) error {
	b.spent += int64(cost)
	b.exceeded = b.exceeded || b.spent > freeCost+b.allowed
	return b.Err()
}

// Err returns ErrBomb once the budget has been exceeded.
func (b *Budget) Err() error {
	if b.exceeded {
		return ErrBomb
	}
	return nil
}

// earner adds to a budget for what is read of the input.
type earner struct {
	input  io.Reader
	budget *Budget
}

func (e earner) Read(buffer []byte) (int, error) {
	n, err := e.input.Read(buffer)
	e.budget.allowed += int64(n) * mostRatio
	return n, err
}
