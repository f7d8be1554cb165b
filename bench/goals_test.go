//go:build bench

package bench

import (
	"fmt"
	"strings"
)

// named is a figure, and what it is of. The zero value stands for no comparison.
type named struct {
	name string
	figure
}

// A bound is what a measure should keep to. The zero value is none.
type bound struct{ least, most float64 }

func atMost(most float64) bound { return bound{most: most} }

func (b bound) holds(value float64) bool { return value >= b.least && (b.most == 0 || value <= b.most) }

func (b bound) String() string {
	if b.most == 0 {
		return "at least " + threeDigits(b.least)
	}
	return "at most " + threeDigits(b.most)
}

// goals collects the table of heaps, whose targets are numbers.
var goals struct {
	lines        []string
	held, missed int
}

// judge counts a target as held or missed, and returns its cell.
func judge(value float64, target bound) string {
	switch {
	case target == bound{}:
		return ""
	case target.holds(value):
		goals.held++
		return target.String() + ": holds"
	default:
		goals.missed++
		return target.String() + ": **missed**"
	}
}

func (n named) goal(other named, unit string, value float64, target bound) {
	cells := []string{n.name, n.String(), "", "", "", judge(value, target)}
	if other.name != "" {
		cells[2], cells[3] = other.name, other.String()
	}
	if unit != "" {
		cells[4] = threeDigits(value) + " " + unit
	}
	line := "| " + strings.Join(cells, " | ") + " |"
	goals.lines = append(goals.lines, line)
	fmt.Println(line)
}

func (n named) timeAtMost(most float64, other named) {
	n.goal(other, "times the time", n.wall.Seconds()/other.wall.Seconds(), atMost(most))
}

func (n named) timeBeside(other named) {
	if other.name == "" {
		n.goal(other, "", 0, bound{})
	} else {
		n.timeAtMost(0, other)
	}
}

func (n named) fasterAtLeast(least float64, other named) {
	n.goal(other, "times faster", other.wall.Seconds()/n.wall.Seconds(), bound{least: least})
}

func printGoals() {
	if len(goals.lines) == 0 {
		return
	}
	fmt.Printf("\n| work | corewalk | beside | its cost | measured | target |\n|---|--:|---|--:|--:|---|\n%s\n", strings.Join(goals.lines, "\n"))
	fmt.Printf("\nOf the %d targets that were measured, %d hold.\n", goals.held+goals.missed, goals.held)
}
