package digest

import "corewalk/internal/report"

var strengthWords = map[report.Strength]struct{ reachable, until string }{
	report.Soft:    {"Softly reachable", "freed when memory runs short"},
	report.Weak:    {"Weakly reachable", "freed by the next collection that covers it"},
	report.Final:   {"Reachable only for finalization", "freed once its finalizers have run"},
	report.Phantom: {"Phantom reachable", "dead, but not yet cleaned up after"},
}

// Reachability names the objects of a strength, and says how long they stay.
func Reachability(strength report.Strength) (name, until string) {
	words := strengthWords[strength]
	return words.reachable, words.until
}

// WeakHolderName says what the references of a holder are.
func WeakHolderName(holder report.WeakHolder) string {
	if holder.Display == "" {
		return Counted(holder.References, "handle")
	}
	return Count(holder.References) + " × " + holder.Display
}
