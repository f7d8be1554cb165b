//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"corewalk/internal/testbed"
)

// A command is one side of a comparison.
type command struct {
	name string // for the table; corewalk's own command needs none
	argv []string
	env  []string // added to a bare environment
	// want is text that the output must hold, since a command that gives up early looks fast.
	want string
	// creates is a file that the command writes. It is removed before each run.
	creates string
	// mayFail accepts any exit code, for a peer that fails after it has answered.
	mayFail bool
	// runs is how many are timed, by default five. A single one has no run before it to warm the page cache.
	runs int
	// watched asks for CPU time and private memory, in place of the peak that includes mapped files.
	watched bool
}

// corewalk is a run of corewalk whose output must hold want.
func corewalk(t *testing.T, want string, args ...string) command {
	t.Helper()
	return command{argv: append([]string{testbed.Corewalk(t)}, args...), want: want}
}

// A figure is what some work cost.
type figure struct {
	wall    time.Duration
	peakKiB int // of resident memory, mapped files included; 0 if it was not measured
	// cpu and private, the peak in bytes, are those of a watched command.
	cpu     time.Duration
	private int
}

// compare measures both commands, and adds a row to the table. The target is the ratio aimed for, in words.
func compare(t *testing.T, work string, ours, peer command, target string) {
	t.Helper()
	theirs := measure(t, peer)
	record(row{work: work, ours: measure(t, ours), peerName: peer.name, peer: theirs, target: target})
}

// measure returns the median of a few runs, after one that warms the page cache. A slow command's
// first run is its only one.
func measure(t *testing.T, c command) figure {
	t.Helper()
	const slow = 15 * time.Second
	runs := cmp.Or(c.runs, 5)
	if first := runOnce(t, c); first.wall > slow || runs == 1 {
		return first
	}
	return median(runs, func() figure { return runOnce(t, c) })
}

// median takes several figures, and returns the middle one by time, with the most private memory of any:
// that is sampled, so a run can miss its peak.
func median(runs int, take func() figure) figure {
	figures := make([]figure, runs)
	private := 0
	for i := range figures {
		figures[i] = take()
		private = max(private, figures[i].private)
	}
	slices.SortFunc(figures, func(a, b figure) int { return cmp.Compare(a.wall, b.wall) })
	middle := figures[runs/2]
	middle.private = private
	return middle
}

// runOnce runs a command with its output in a file, and checks the answer.
func runOnce(t *testing.T, c command) figure {
	t.Helper()
	dir := t.TempDir()
	defer os.RemoveAll(dir) // now, since outputs can be large
	must(t, os.RemoveAll(c.creates))
	output, err := os.Create(filepath.Join(dir, "output"))
	must(t, err)
	defer output.Close()

	// A child's peak starts at its parent's, so a small parent, GNU time, has to take it.
	peakFile := filepath.Join(dir, "peak")
	args := append([]string{"--quiet", "--format=%M", "--output=" + peakFile}, c.argv...)
	cmd := exec.CommandContext(t.Context(), testbed.Tool(t, "time", "/usr/bin/time"), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append([]string{"PATH=/usr/bin:/bin"}, c.env...), output, output
	start := time.Now()
	must(t, cmd.Start())
	ended, private := make(chan struct{}), make(chan int, 1)
	if c.watched {
		go func() { private <- watchChild(cmd.Process.Pid, ended) }()
	}
	err = cmd.Wait()
	wall := time.Since(start)
	close(ended)

	if (err != nil && !c.mayFail) || !holds(t, output, c.want) {
		head, _ := io.ReadAll(io.NewSectionReader(output, 0, 2000)) // whatever can be read helps
		t.Fatalf("%q (%v) should succeed and print %q. It began:\n%s", c.argv, cmd.ProcessState, c.want, head)
	}
	if c.watched {
		cost := figure{wall: wall, cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), private: <-private}
		if cost.private == 0 {
			t.Fatalf("the memory of %q was never seen", c.argv)
		}
		return cost
	}
	peak, err := os.ReadFile(peakFile)
	must(t, err)
	kib, err := strconv.Atoi(strings.TrimSpace(string(peak)))
	must(t, err)
	return figure{wall: wall, peakKiB: kib}
}

// watchChild returns the most private memory that a process's child was seen to have, in bytes. The peak that
// the kernel keeps includes the pages of mapped files.
func watchChild(parent int, ended <-chan struct{}) (peak int) {
	private := regexp.MustCompile(`Rss(?:Anon|Shmem):\s+(\d+) kB`)
	var child []byte
	for ticks := time.Tick(2 * time.Millisecond); ; {
		if len(child) == 0 {
			child, _ = os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", parent)) // it may not have started yet
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%s/status", bytes.TrimSpace(child))) // or have ended
		total := 0
		for _, found := range private.FindAllSubmatch(status, -1) {
			kib, _ := strconv.Atoi(string(found[1]))
			total += kib << 10
		}
		peak = max(peak, total)
		select {
		case <-ended:
			return peak
		case <-ticks:
		}
	}
}

// holds reports whether a line of the file holds text.
func holds(t *testing.T, file *os.File, text string) bool {
	t.Helper()
	_, err := file.Seek(0, io.SeekStart)
	must(t, err)
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadString('\n')
		if strings.Contains(line, text) {
			return true
		}
		if errors.Is(err, io.EOF) {
			return false
		}
		must(t, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
