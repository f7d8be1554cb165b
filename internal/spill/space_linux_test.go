package spill

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"unsafe"

	"golang.org/x/sys/unix"

	"corewalk/internal/cgroup"
	"corewalk/internal/guard"
)

const mb = 1 << 20

func cachedBytes(t *testing.T, array []byte) (bytes int) {
	t.Helper()
	pages := make([]byte, len(array)/os.Getpagesize())
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, addressOf(array), uintptr(len(array)), uintptr(unsafe.Pointer(&pages[0]))); errno != 0 {
		t.Fatal(errno)
	}
	for _, page := range pages {
		bytes += int(page&1) * os.Getpagesize()
	}
	return bytes
}

func TestUntouchedPagesCostNothing(t *testing.T) {
	eachPlace(t, func(t *testing.T, space *Space) {
		array := Make[byte](space, 256*mb)
		if cached := cachedBytes(t, array); cached != 0 {
			t.Errorf("%d bytes before any is written", cached)
		}
		array[100*mb] = 1
		if cached := cachedBytes(t, array); cached == 0 || cached > 64*mb {
			t.Errorf("%d bytes after one is written", cached)
		}
		if Free(space, array[:0]); len(space.arrays) != 0 || space.inMemory != 0 {
			t.Errorf("%d arrays and %d bytes are left", len(space.arrays), space.inMemory)
		}
	})
}

// withMachine returns a space on a machine that has so much memory available.
func withMachine(t *testing.T, limit, available int64) *Space {
	t.Helper()
	space := New(0)
	t.Cleanup(space.Close)
	space.limit, space.root = limit, fstest.MapFS{"proc/meminfo": {Data: fmt.Appendf(nil, "MemAvailable: %d kB\n", available>>10)}}
	return space
}

func TestTheFirstArraysGoToFilesThatHaveNoName(t *testing.T) {
	for name, sizes := range map[string][2]int64{"limit": {1000 * mb, 1 << 40}, "machine": {0, 1000 * mb}} {
		folder := t.TempDir()
		t.Setenv("TMPDIR", folder)
		space := withMachine(t, sizes[0], sizes[1])
		if err := space.Expect(950 * mb); err != nil {
			t.Fatal(err)
		}
		var places string
		for range 6 {
			places += map[bool]string{false: "m", true: "f"}[space.arrays[&Make[byte](space, 250*mb)[0]].inFile]
		}
		if left, _ := os.ReadDir(folder); places != "fmmmff" || len(left) > 0 || !space.UsesFiles() {
			t.Errorf("%s: the arrays are in %s, and the folder has %v", name, places, left)
		}
	}
}

func TestWhatIsExpectedToFitStaysInMemory(t *testing.T) {
	space := withMachine(t, 0, 1000*mb)
	if err := space.Expect(500 * mb); err != nil {
		t.Fatal(err)
	}
	if Make[byte](space, 2000*mb); space.UsesFiles() {
		t.Error("an array that is longer than will be touched is in a file")
	}
}

func TestExpectSaysWhatIsNeededAndWhere(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	if err := withMachine(t, 0, 1000*mb).Expect(1 << 55); err == nil || !strings.Contains(err.Error(), "32.0 PB") || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("more than any disk holds: %v", err)
	}
	missing := filepath.Join(folder, "missing")
	t.Setenv("TMPDIR", missing)
	if err := withMachine(t, 0, 1000*mb).Expect(2000 * mb); err == nil || !strings.Contains(err.Error(), missing+" can't be written") {
		t.Errorf("no folder: %v", err)
	}
	if err := withMachine(t, 0, 1000*mb).Expect(850 * mb); err != nil {
		t.Errorf("no folder, for what just fits: %v", err)
	}
	err := guard.Run(func() error {
		Make[byte](withMachine(t, 0, mb), 10*mb)
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "cannot make a temporary file of 10.0 MB in "+missing) {
		t.Errorf("no folder, for an array that was not expected: %v", err)
	}
}

func TestAFolderInMemoryIsNoDisk(t *testing.T) {
	const folder = "/dev/shm"
	if _, isMemory, err := statFolder(folder); err != nil || !isMemory {
		t.Skip("no tmpfs to write to")
	}
	if err := (&disk{folder: folder}).check(1, false); err == nil || !strings.Contains(err.Error(), "held in memory") {
		t.Errorf("got %v", err)
	}
	t.Setenv("TMPDIR", folder)
	if _, isMemory, err := statFolder("/var/tmp"); err == nil && !isMemory && newDisk().folder != "/var/tmp" {
		t.Error("the files stay in memory, though there is a disk")
	}
}

func TestACopyOfAProcessIsKeptInMemoryOnlyWithClearRoom(t *testing.T) {
	const folder = "/dev/shm"
	if free, isMemory, err := statFolder(folder); err != nil || !isMemory || free < mb {
		t.Skip("no tmpfs to write to")
	}
	space := withMachine(t, 0, 4000*mb)
	space.disk = &disk{folder: folder}
	if _, err := space.NewCopy(2500 * mb); err == nil || !strings.Contains(err.Error(), "held in memory") {
		t.Errorf("got %v", err)
	}
	file, err := space.NewCopy(mb)
	if err != nil {
		t.Fatal(err)
	}
	_ = file.Close()
}

// A write to a hole on a full disk faults as one to a page that may not be written.
func TestAFaultInATemporaryFileNamesTheDisk(t *testing.T) {
	space := withMachine(t, 0, mb)
	write := func(array []byte) error {
		return guard.Run(func() error {
			defer Free(space, array)
			if err := unix.Mprotect(array, unix.PROT_READ); err != nil {
				return err
			}
			array[mb] = 1
			return nil
		})
	}
	inFile, other := Make[byte](space, 2*mb), Make[byte](withMachine(t, 0, 1000*mb), 2*mb)
	if err := write(inFile); err == nil || !strings.Contains(err.Error(), space.disk.folder+" is full") {
		t.Errorf("in a temporary file: %v", err)
	}
	if err := write(other); !errors.Is(err, guard.ErrCutShort) {
		t.Errorf("elsewhere: %v", err)
	}
}

func TestTrimUnmapsFilesAndKeepsTheirData(t *testing.T) {
	space := New(0)
	defer space.Close()
	space.limit = 1
	array := Make[byte](space, 32*mb)
	for i := 0; i < len(array); i += 4096 {
		array[i] = 7
	}
	resident := func() int64 {
		maps, _ := os.ReadFile("/proc/self/smaps")
		_, own, _ := strings.Cut(string(maps), fmt.Sprintf("\n%x-", addressOf(array)))
		own, _, _ = strings.Cut(own, "Pss:")
		return cgroup.Counters(fstest.MapFS{"own": {Data: []byte(own)}}, "own")["Rss"]
	}
	before := resident()
	space.trim()
	if after := resident(); before == 0 || after != 0 || array[20*mb] != 7 {
		t.Errorf("%d bytes were resident, and %d are; the array has %d", before, after, array[20*mb])
	}
}

func TestSpareMemory(t *testing.T) {
	const (
		v2     = "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
		v1     = "33 32 0:30 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n36 32 0:33 %s /sys/fs/cgroup/memory rw - cgroup cgroup rw,blkio,memory\n"
		mounts = "proc/self/mountinfo"
		groups = "proc/self/cgroup"
		top    = "sys/fs/cgroup/"
	)
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"nothing to read": {nil, unlimited},
		"the machine, and what is held already": {map[string]string{
			"proc/meminfo": "MemTotal: 9 kB\nMemAvailable:   4 kB\n", "proc/self/status": "Name:\tx\nRssAnon:\t 1 kB\n",
		}, 5120},
		"a container, whose cache can be reclaimed": {map[string]string{
			mounts: v2, groups: "0::/\n", top + "memory.max": "1000\n", top + "memory.high": "max\n", top + "memory.current": "900\n",
			top + "memory.stat": "anon 100\nfile 800\nshmem 100\ninactive_file 500\nactive_file 200\n",
		}, 800},
		"a fuller group above": {map[string]string{
			mounts: v2, groups: "0::/a/b:c\n", top + "a/b:c/memory.max": "1000\n", top + "a/memory.max": "5000\n", top + "a/memory.current": "4700\n",
			top + "other/memory.max": "1\n",
		}, 300},
		"throttled below the limit": {map[string]string{mounts: v2, groups: "0::/a\n", top + "a/memory.max": "1000\n", top + "a/memory.high": "600\n"}, 600},
		"over the limit":            {map[string]string{mounts: v2, groups: "0::/\n", top + "memory.high": "600\n", top + "memory.current": "700\n"}, 0},
		"version 1 on a host": {map[string]string{
			mounts: fmt.Sprintf(v1, "/"), groups: "4:blkio,memory:/a/b\n1:cpu:/z\n0::/\n",
			top + "memory/a/b/memory.limit_in_bytes": "9223372036854771712\n", top + "memory/a/memory.limit_in_bytes": "1000\n",
			top + "memory/a/memory.usage_in_bytes": "600\n", top + "memory/a/memory.stat": "inactive_file 1\ntotal_inactive_file 100\n",
		}, 500},
		"version 1 in a container": {map[string]string{
			mounts: fmt.Sprintf(v1, `/docker/x\040y`), groups: "4:blkio,memory:/docker/x y\n", top + "memory/memory.limit_in_bytes": "1000\n",
		}, 1000},
		"another's group is mounted": {map[string]string{
			mounts: fmt.Sprintf(v1, "/docker/x"), groups: "4:blkio,memory:/docker/xy\n", top + "memory/memory.limit_in_bytes": "1000\n",
		}, unlimited},
	} {
		root := fstest.MapFS{}
		for name, text := range c.files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := spareMemory(root, unlimited); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
	if got := spareMemory(fstest.MapFS{"proc/self/status": {Data: []byte("VmData: 3 kB\n")}}, 4096); got != 1024 {
		t.Errorf("under a limit on data: got %d", got)
	}
}
