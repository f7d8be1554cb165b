package lines

import "corewalk/internal/model"

var (
	errDamaged   = model.Because("its DWARF is damaged", model.FixDamagedFile)
	errTooCostly = model.Because("its DWARF takes far more work to read than its size explains", model.FixOverLimit)
)

// budget bounds the work of a table, and remembers what kept it from an answer. Any number of entries
// can name one long range list, string or abbreviation, so bounding each of those would not do.
type budget struct {
	// steps are what is left. One is about a byte decoded.
	steps int64
	lost  error
}

const (
	// Reading all of a real file takes two or three steps for each of its bytes.
	stepsPerByte = 16
	firstSteps   = 1 << 22
	// stepsPerLookup keeps a table that answers for hours from running out.
	stepsPerLookup = 1 << 12
	// textPerStep is how many bytes of a string are scanned and copied in the time of one step.
	textPerStep = 32
	// rangeSteps makes a range that is kept cost about its size in memory.
	rangeSteps = 16
)

func (b *budget) allowFor(size int) { b.steps += stepsPerByte * int64(size) }

// spend reports whether the work may go on.
func (b *budget) spend(steps int) bool {
	b.steps -= int64(steps)
	if b.steps < 0 {
		b.lose(errTooCostly)
	}
	return b.steps >= 0
}

func (b *budget) lose(why error) {
	if b.lost == nil {
		b.lost = why
	}
}
