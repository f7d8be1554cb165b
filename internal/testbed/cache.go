package testbed

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// These are read at start, since a test may change its folder or environment.
var (
	checkout = findCheckout()
	cacheDir = cmp.Or(os.Getenv("COREWALK_CACHE"), defaultCacheDir())
	coresDir = cmp.Or(os.Getenv("COREWALK_CORES"), "/var/tmp/corewalk-"+strconv.Itoa(os.Getuid()))
)

// Root returns the top folder of the checkout.
func Root() string { return checkout }

// Thorough reports whether the long forms of tests are wanted, as under make test-all.
func Thorough() bool { return os.Getenv("COREWALK_THOROUGH") != "" }

func findCheckout() string {
	dir, _ := os.Getwd() // on failure the search ends at "."
	// The browser tests have a go.mod of their own, so that file does not mark the top.
	for !exists(filepath.Join(dir, "cmd", "corewalk")) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

func defaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		dir = os.TempDir()
	}
	return filepath.Join(dir, "corewalk")
}

// Cached returns a folder that fill has filled, once for all test processes. It is for inputs that are
// slow to make and are not a scenario's core. The name must change whenever the content should.
func Cached(t testing.TB, name string, fill func(dir string) error) string {
	t.Helper()
	dir := filepath.Join(coresDir, "made", name)
	check(t, once(dir, func() error {
		check(t, os.Mkdir(dir, 0o755))
		return fill(dir)
	}))
	return dir
}

// once has create make dir, unless some process has done so. Builds and cores record their own paths,
// so a folder is made in place, and a mark beside it tells a finished one from an interrupted one.
// The mark's time is that of the last use. Create may also fail by ending its test.
func once(dir string, create func() error) error {
	if err := ownCoresDir(); err != nil {
		return err
	}
	mark := dir + ".done"
	done := func() bool { return exists(dir) && os.Chtimes(mark, time.Time{}, time.Now()) == nil }
	if done() {
		return nil
	}
	unlock, err := lock(dir)
	if err != nil {
		return err
	}
	defer unlock()
	if done() {
		return nil
	}
	for _, stale := range []string{mark, dir} {
		if err := os.RemoveAll(stale); err != nil {
			return err
		}
	}
	if err := create(); err != nil {
		return err
	}
	return os.WriteFile(mark, nil, 0o644)
}

// ownCoresDir refuses a folder that another user made: it is in a shared place, and holds programs that we run.
func ownCoresDir() error {
	if err := os.MkdirAll(coresDir, 0o755); err != nil {
		return err
	}
	if !ownedByUser(coresDir) {
		return fmt.Errorf("%s belongs to another user: set COREWALK_CORES", coresDir)
	}
	return nil
}

// evict keeps a cache from growing with every edit. Of the folders that once made under parent, it keeps
// those used last, and any that a running test may still read. What it fails to remove does no harm.
func evict(parent string) {
	const (
		kept  = 80
		inUse = 30 * time.Minute
	)
	marks, _ := filepath.Glob(filepath.Join(parent, "*.done"))
	used := map[string]time.Time{}
	for _, mark := range marks {
		if info, err := os.Stat(mark); err == nil {
			used[mark] = info.ModTime()
		}
	}
	slices.SortFunc(marks, func(a, b string) int { return used[b].Compare(used[a]) })
	for _, mark := range marks[min(kept, len(marks)):] {
		if time.Since(used[mark]) > inUse && os.Remove(mark) == nil {
			_ = os.RemoveAll(strings.TrimSuffix(mark, ".done"))
		}
	}
}

func lock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return lockedfile.MutexAt(path + ".lock").Lock()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// digest is a short name for a list of strings.
func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:6])
}

// digestTree is a short name for the paths and contents of the wanted files under dir.
func digestTree(t testing.TB, dir string, wanted func(path string) bool) string {
	var parts []string
	for _, path := range filesUnder(dir, "") {
		if wanted(path) {
			content, err := os.ReadFile(filepath.Join(dir, path))
			check(t, err)
			parts = append(parts, path, digest(string(content)))
		}
	}
	return digest(parts...)
}

// output runs a command and returns all that it printed. So does the error, if it fails.
func output(cmd *exec.Cmd) (string, error) {
	text, err := cmd.CombinedOutput()
	if err != nil {
		return string(text), fmt.Errorf("%v: %w\n%s", cmd, err, text)
	}
	return string(text), nil
}

// execute runs a program for its effect.
func execute(program string, args ...string) error { return executeIn("", program, args...) }

func executeIn(dir, program string, args ...string) error {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir = dir
	_, err := output(cmd)
	return err
}
