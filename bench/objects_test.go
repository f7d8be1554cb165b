//go:build bench

package bench

import (
	"testing"

	"corewalk/internal/testbed"
)

func TestObjects(t *testing.T) {
	f, ours := mapHeap, testbed.Corewalk(t)
	for _, in := range []form{asCore, asHPROF} {
		classes := named{"`heap classes`", f.classes(t, in)}
		objects := func(what, want string, args ...string) named {
			argv := append([]string{ours, "heap", "objects", f.file(t, in), orderClass}, args...)
			return named{"`heap objects`, " + what + ", " + in.title(), measure(t, command{argv: argv, want: want, watched: true})}
		}
		objects("by a number", "1 of 4,000,000", "--where", "customer == 3100").timeAtMost(3, classes)
		objects("by a part of a string", "1 of 4,000,000", "--where", `note.contains(".1234567")`).timeAtMost(3, classes)
		objects("by arithmetic, sorted", "3,999,684 of", "--where", "price * id > 1000", "--sort", "customer").timeAtMost(3, classes)
		objects("sorted by retained size", "4,000,000 objects", "--sort", "retained").timeBeside(named{"`heap leaks`", f.leaks(t, ours, in)})
	}
}
