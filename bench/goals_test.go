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

func (b bound) judge(value float64) string {
	text, met := "at most "+threeDigits(b.most), value <= b.most
	if b == (bound{}) {
		return ""
	} else if b.most == 0 {
		text, met = "at least "+threeDigits(b.least), value >= b.least
	}
	if !met {
		return text + ": **missed**"
	}
	return text
}

// goals collects the lines of the table of heaps, whose targets are numbers.
var goals []string

func (n named) goal(other named, unit string, value float64, target bound) {
	cells := []string{n.name, n.String(), "", "", "", target.judge(value)}
	if other.name != "" {
		cells[2], cells[3] = other.name, other.String()
	}
	if unit != "" {
		cells[4] = threeDigits(value) + " " + unit
	}
	goals = append(goals, "| "+strings.Join(cells, " | ")+" |")
	fmt.Println(goals[len(goals)-1])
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
	if len(goals) > 0 {
		fmt.Printf("\n| work | corewalk | beside | its cost | measured | target |\n|---|--:|---|--:|--:|---|\n%s\n", strings.Join(goals, "\n"))
	}
}
