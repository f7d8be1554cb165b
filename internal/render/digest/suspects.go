package digest

import (
	"fmt"
	"strings"

	"corewalk/internal/report"
)

// Outliers returns such as "2 of 1,502 Cart hold 93% of it".
func Outliers(suspect report.Suspect) string {
	few, noun, verb := suspect.Outliers, "entries", "hold"
	if few.Display != "" {
		noun = few.Display
	}
	if few.Count == 1 {
		verb = "holds"
	}
	return fmt.Sprintf("%s of %s %s %s %d%% of it", Count(few.Count), Count(few.Of), noun, verb, 100*few.Retained/max(suspect.Retained, 1))
}

// OutlierSizes returns such as "11.6 MB at 0xfb0ac8e8, 7.7 MB at 0xfb6de9a8".
func OutlierSizes(few *report.Outliers) string {
	parts := report.Each(few.Largest, func(o report.Outlier) string { return fmt.Sprintf("%s at %v", ByteSize(o.Retained), o.Address) })
	if int64(len(parts)) < few.Count {
		parts = append(parts, "…")
	}
	return strings.Join(parts, ", ")
}

// OutlierCommand returns the command that names a suspect's outliers and looks into them. The operand is the target as the user would type it.
func OutlierCommand(suspect report.Suspect, operand string) string {
	address := suspect.Address
	if suspect.Count > 1 {
		address = suspect.Outliers.Largest[0].Address
	}
	return fmt.Sprintf("corewalk heap top %s %v", operand, address)
}

// NoSuspects returns what to say of a heap in which no suspect stands out, and else nothing.
func NoSuspects(leaks *report.HeapLeaks) string {
	switch leaks.Conclusion {
	case report.NothingStandsOut:
		return "No suspects: nothing stands out in what is strongly reachable."
	case report.HeapIsFull:
		return fmt.Sprintf("The heap is nearly full: %d%% of its limit is strongly reachable, spread over many holders.", 100*leaks.Reachable.Bytes/max(leaks.Heap.Max, 1))
	case report.TooMuchIsLost:
		return "No suspect is large, but one may be hidden by what could not be read."
	default:
		return ""
	}
}
