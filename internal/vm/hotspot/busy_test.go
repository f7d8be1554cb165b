package hotspot_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"corewalk/internal/testbed"
)

// sourceTree returns a folder with some 290 real source files: a library that JDK 8 ships, moved to
// a package that no JDK has.
func sourceTree(t *testing.T) string {
	t.Helper()
	archive := filepath.Join(testbed.JDK(t, "8").Home, "src.zip")
	return testbed.Cached(t, "java-source-tree", func(dir string) error {
		sources, err := zip.OpenReader(archive)
		if err != nil {
			return err
		}
		defer sources.Close()
		const library = "com/sun/org/apache/bcel/internal"
		detach := strings.NewReplacer(strings.ReplaceAll(library, "/", "."), "sample",
			"import com.sun.org.apache.xalan.internal.utils.SecuritySupport;", "", "SecuritySupport.getSystemProperty", "System.getProperty")
		return fs.WalkDir(sources, library, func(name string, entry fs.DirEntry, err error) error {
			target := filepath.Join(dir, "sample", strings.TrimPrefix(name, library))
			if err != nil || entry.IsDir() {
				return errors.Join(err, os.MkdirAll(target, 0o755))
			}
			text, err := fs.ReadFile(sources, name)
			return errors.Join(err, os.WriteFile(target, []byte(detach.Replace(string(text))), 0o644))
		})
	})
}

// tally counts complete stacks.
type tally struct {
	complete, all int
}

func (c *tally) add(th thread) {
	if th.Complete && len(th.Frames) == 0 { // it has yet to start, or has just ended, and so shows nothing
		return
	}
	c.all++
	if th.Complete {
		c.complete++
	}
}

// fewestStacks is the least from which a tally tells anything.
const fewestStacks = 25

// check fails if there are too few stacks, or more are incomplete than the share allows. A short run may lose two.
func (c *tally) check(t *testing.T, what string, share float64) {
	t.Helper()
	t.Logf("%d of %d stacks of %s are complete", c.complete, c.all, what)
	allowed := int((1 - share) * float64(c.all))
	if !testbed.Thorough() {
		allowed = max(allowed, 2)
	}
	if c.all < fewestStacks || c.all-c.complete > allowed {
		t.Errorf("want %v%% of at least %d", 100*share, fewestStacks)
	}
}

func TestJavacAtRandomInstants(t *testing.T) {
	instants := 30
	if testbed.Thorough() {
		instants = 200
	}
	s := testbed.Scenario{Dir: "java/busy", Flags: []string{"-Xmx256m"}, Args: []string{sourceTree(t)}}
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17")
		live := jdk.Start(t, s)
		random := rand.New(rand.NewPCG(uint64(jdk.Major), 0))
		var all, runningJava tally
		var threads []thread
		// The main thread can be in the VM or the kernel at any number of instants.
		for n := 0; n < instants || runningJava.all < fewestStacks && n < 20*instants; n++ {
			time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
			got := ask(t, "stacks", "--pid", fmt.Sprint(live.Pid))
			if main := got.thread(t, "main"); main.ID == 0 || len(main.Frames) == 0 {
				t.Fatalf("the main thread has no id or no frames: %v", main)
			}
			for _, th := range got.Threads {
				all.add(th)
				if th.State == "running" {
					runningJava.add(th)
				}
				checkEnd(t, th)
				threads = append(threads, th)
			}
		}
		live.Kill()
		all.check(t, "all threads", 0.995)
		runningJava.check(t, "threads running Java code", 0.98)
		checkCallers(t, disassemble(t, jdk, live.Dir, threads), threads)
	})
}

// checkEnd holds that a complete stack ends where its thread began.
func checkEnd(t *testing.T, th thread) {
	t.Helper()
	if !th.Complete {
		t.Logf("incomplete: %v", th)
		return
	}
	if len(th.Frames) == 0 { // the VM lists a thread that has yet to start, or has just ended
		return
	}
	first := th.Frames[len(th.Frames)-1]
	if !slices.Contains([]string{"clone", "clone3", "_start"}, strings.TrimPrefix(first.Function, "__")) && first.Module != "java" &&
		(first.Function != "" || !strings.HasPrefix(first.Module, "libc.")) {
		t.Errorf("a complete stack ends at %+v: %v", first, th)
	}
	if th.Name == "main" {
		th.find(t, "Busy.main", "call_stub")
	}
}
