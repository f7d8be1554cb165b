//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"corewalk/internal/testbed"
)

// ask measures a command of corewalk, or of another build of it, on one form of a heap.
func (f fixture) ask(t *testing.T, program string, in form, want string, runs int, args ...string) figure {
	t.Helper()
	return measure(t, command{argv: append(append([]string{program}, args...), f.file(t, in)), want: want, runs: runs, watched: true})
}

func (f fixture) leaks(t *testing.T, program string, in form) figure {
	t.Helper()
	return f.ask(t, program, in, f.holder, 3, "heap", "leaks")
}

func (f fixture) classes(t *testing.T, in form) figure {
	t.Helper()
	return f.ask(t, testbed.Corewalk(t), in, f.class, 5, "heap", "classes")
}

// visualVM measures one run of VisualVM's library, with none of the index that it keeps beside a dump.
func (f fixture) visualVM(t *testing.T, question, want string) figure {
	t.Helper()
	jdk, link := testbed.JDK(t, "17"), filepath.Join(t.TempDir(), "heap.hprof")
	library := filepath.Join(testbed.Unpacked(t, "visualvm"), "usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar")
	classes := jdk.Build(t, testbed.Scenario{Dir: "java/visualvm", CompilerFlags: []string{"-cp", library}})
	must(t, os.Symlink(f.file(t, asHPROF), link))
	return measure(t, command{argv: []string{jdk.Bin("java"), "-Xmx4g", "-cp", classes + ":" + library, "Analyze", question, link}, want: want, runs: 1, watched: true})
}

func TestRealHeaps(t *testing.T) {
	for _, f := range []fixture{mapHeap, compilerHeap} {
		t.Run(f.name, func(t *testing.T) {
			ours, name := testbed.Corewalk(t), func(work string) string { return work + ", " + f.name }
			old := named{"commit " + baselineCommit + ", core", f.leaks(t, baseline(t), asCore)}
			coreLeaks, dumpLeaks := named{name("`heap leaks`, core"), f.leaks(t, ours, asCore)}, named{name("`heap leaks`, HPROF"), f.leaks(t, ours, asHPROF)}
			coreClasses, dumpClasses := named{"the core", f.classes(t, asCore)}, named{name("`heap classes`, HPROF"), f.classes(t, asHPROF)}

			coreLeaks.timeAtMost(0.6, old)
			coreLeaks.goal(old, "times the memory", float64(coreLeaks.private)/float64(old.private), atMost(0.5))
			dumpLeaks.timeAtMost(1, old)
			if f.name == mapHeap.name {
				dumpLeaks.goal(named{}, "bytes an object", float64(dumpLeaks.private)/mapObjects, atMost(20))
			}
			named{name("`heap loaders`, core"), f.ask(t, ours, asCore, "No old copies", 3, "heap", "loaders")}.timeBeside(coreLeaks)
			dumpClasses.timeAtMost(2, coreClasses)
			dumpClasses.goal(named{}, "MB", float64(dumpClasses.private)/1e6, atMost(64))
			if !testing.Short() {
				dumpClasses.fasterAtLeast(12, named{"VisualVM", f.visualVM(t, "classes", f.class)})
				dumpLeaks.fasterAtLeast(40, named{"VisualVM", f.visualVM(t, "leaks", " retains ")})
			}

			named{name("`triage`, HPROF"), f.ask(t, ours, asHPROF, f.holder, 3, "triage")}.timeBeside(dumpLeaks)
			named{name("`stacks`, HPROF"), f.ask(t, ours, asHPROF, ".main ", 5, "stacks")}.timeBeside(dumpClasses)
			if f.name == mapHeap.name {
				gunzip := command{argv: []string{"gzip", "--test", "--verbose", f.file(t, asGzip)}, want: "OK", runs: 1, watched: true}
				named{name("`heap classes`, the JVM's gzip"), f.ask(t, ours, asGzip, f.class, 3, "heap", "classes")}.timeBeside(named{"`gzip --test`", measure(t, gunzip)})
			}
		})
	}
}

func TestShapes(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			small, large := shapeHeap(shape.name, shape.class, 1), shapeHeap(shape.name, shape.class, 10)
			for _, in := range []form{asCore, asHPROF} {
				tenth := named{"a tenth of it", small.leaks(t, testbed.Corewalk(t), in)}
				whole := named{fmt.Sprintf("`heap leaks`, %s, %s", in.title(), shape.name), large.leaks(t, testbed.Corewalk(t), in)}
				whole.timeAtMost(12, tenth)
				whole.goal(tenth, "times the memory", float64(whole.private)/float64(tenth.private), atMost(12))
			}
		})
	}
}

func TestHundredMillion(t *testing.T) {
	f, ours := hugeHeap, testbed.Corewalk(t)
	runOnce(t, command{argv: []string{"dd", "if=" + f.file(t, asHPROF), "of=/dev/null", "bs=1M"}, want: "copied"}) // warms the page cache
	named{"`heap classes`, HPROF, 100 million objects", f.ask(t, ours, asHPROF, f.class, 3, "heap", "classes")}.timeBeside(named{})
	free := named{"with no cap", f.ask(t, ours, asHPROF, f.holder, 1, "heap", "leaks")}
	capped := named{"`heap leaks --memory 512M`, HPROF, 100 million objects", f.ask(t, ours, asHPROF, f.holder, 1, "heap", "leaks", "--memory", "512M")}
	capped.timeAtMost(4, free)
	capped.goal(named{}, "MB", float64(capped.private)/1e6, atMost(512))
}
