package digest

import "corewalk/internal/report"

const (
	// maxCycle is the most frames that one turn of a recursion may have and still be folded.
	maxCycle = 128
	// minFolded is the fewest frames that are worth a line saying that they are left out.
	minFolded = 4
)

// Run is Length frames from Start, which occur Times times in a row.
type Run struct {
	Start, Length, Times int
}

// End returns the index after the run's last frame.
func (r Run) End() int { return r.Start + r.Length*r.Times }

// Runs cuts a stack into runs, so that recursion can be shown once. It takes time linear in the depth.
func Runs(frames []report.Frame) []Run {
	seen, numbers := placeNumbers{}, make([]int32, len(frames))
	for i := range frames {
		if numbers[i] = seen.number(&frames[i]); hasOwnValues(&frames[i]) || blocksOthers(&frames[i]) {
			numbers[i] = int32(-1 - i)
		}
	}
	return runsOf(numbers)
}

func runsOf(numbers []int32) []Run {
	var runs []Run
	// For each cycle length, how far every frame is known to equal the one a cycle later. These only grow.
	var matched [maxCycle + 1]int
	for at := 0; at < len(numbers); {
		best := Run{Start: at, Length: 1, Times: 1}
		for length := 1; length <= min(maxCycle, (len(numbers)-at)/2); length++ {
			end := max(matched[length], at)
			for end+length < len(numbers) && numbers[end] == numbers[end+length] {
				end++
			}
			matched[length] = end
			run := Run{Start: at, Length: length, Times: 1 + (end-at)/length}
			if run.Times >= 3 && length*(run.Times-1) >= minFolded && run.End() > best.End() {
				best = run
			}
		}
		if last := len(runs) - 1; best.Times == 1 && last >= 0 && runs[last].Times == 1 {
			runs[last].Length++
		} else {
			runs = append(runs, best)
		}
		at = best.End()
	}
	return runs
}
