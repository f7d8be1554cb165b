package digest

import (
	"fmt"
	"strconv"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Count spells a number with thousands separators.
func Count[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Counted spells a number with a noun whose plural ends in "s": "1 thread", "2,000 threads".
func Counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// ByteSize is model.ByteSize.
func ByteSize(bytes int64) string { return model.ByteSize(bytes) }

// Duration is model.Duration for seconds.
func Duration(seconds float64) string {
	return model.Duration(time.Duration(seconds * float64(time.Second)))
}

// Total adds up the objects of classes.
func Total(classes []report.ClassCount) (total report.Amount) {
	for _, class := range classes {
		total.Count, total.Bytes = total.Count+class.Count, total.Bytes+class.Bytes
	}
	return total
}

// KeepsLoaders begins the sentence on the class loaders that a suspect retains. Their class's name ends it.
func KeepsLoaders(loaders report.ClassCount) string {
	return "It keeps " + Counted(loaders.Count, "class loader") + " alive, and so their classes: "
}

// Usage spells bytes in use against their limit, if there is one.
func Usage(used, limit int64) string {
	if limit <= 0 {
		return ByteSize(used)
	}
	return fmt.Sprintf("%s of %s (%.0f%%)", ByteSize(used), ByteSize(limit), 100*float64(used)/float64(limit))
}
