//go:build bench

package bench

import (
	"testing"

	"corewalk/internal/testbed"
)

func TestFindAndWaste(t *testing.T) {
	f, ours := mapHeap, testbed.Corewalk(t)
	for _, in := range []form{asCore, asHPROF} {
		classes := named{"`heap classes`", f.classes(t, in)}
		find := func(what, want string, args ...string) named {
			argv := append([]string{ours, "heap", "find", f.file(t, in)}, args...)
			return named{"`heap find`, " + what + ", " + in.title(), measure(t, command{argv: argv, want: want, watched: true})}
		}
		find("one string", "held by "+orderClass+".note", ".1234567").timeAtMost(3, classes)
		find("no string, in any case", "No string or array holds", "--ignore-case", "No such text").timeAtMost(3, classes)
		find("4 million strings", "held by "+orderClass+".note", "........").timeAtMost(3, classes)
		named{"`heap waste`, " + in.title(), f.ask(t, ours, in, "could be saved", 3, "heap", "waste")}.timeBeside(named{"`heap leaks`", f.leaks(t, ours, in)})
	}
}
