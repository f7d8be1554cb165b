package digest

import (
	"fmt"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Count is model.Count.
func Count[N int | int64](n N) string { return model.Count(n) }

// Counted is model.Counted.
func Counted[N int | int64](n N, noun string) string { return model.Counted(n, noun) }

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
