package digest

import "corewalk/internal/report"

var strengthWords = map[report.Strength]struct{ reachable, until string }{
	report.Soft:    {"Softly reachable", "until memory runs short"},
	report.Weak:    {"Weakly reachable", "until the next collection that covers it"},
	report.Final:   {"Reachable only for finalization", "until its finalizers have run"},
	report.Phantom: {"Phantom reachable", "dead, but not yet cleaned up after"},
}

// Reachability names the objects of a strength, and says how long they stay.
func Reachability(strength report.Strength) (name, until string) {
	words := strengthWords[strength]
	return words.reachable, words.until
}

// Garbage names the objects to which no path was found. With gaps, that does not prove them dead.
func Garbage(gaps []report.Gap) string {
	if len(gaps) > 0 {
		return "Garbage, or held by what could not be read"
	}
	return "Garbage"
}

// WeakHolderName says what the references of a holder are.
func WeakHolderName(holder report.WeakHolder) string {
	if holder.Display == "" {
		return Counted(holder.References, "handle")
	}
	return Count(holder.References) + " × " + holder.Display
}
