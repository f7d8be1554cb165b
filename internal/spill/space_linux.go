package spill

import (
	"io/fs"
	"math"
	"os"
	"runtime/metrics"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"corewalk/internal/guard"
)

const (
	// smallArray is the size below which an array comes from Go's heap.
	smallArray = 64 << 10
	hugePage   = 2 << 20
	// One part in cacheShare of the memory is left to the page cache and the growth of Go's heap.
	cacheShare = 5
)

// Space hands out arrays. It is safe for concurrent use.
type Space struct {
	limit int64
	// root is where /proc and /sys are.
	root      fs.FS
	stopWatch func()
	usesFiles atomic.Bool

	mutex  sync.Mutex
	arrays map[*byte]mapping
	// inMemory sums up the arrays that are not in files, as if all their pages were written.
	inMemory int64
	// plan and disk are nil until they are needed.
	plan *plan
	disk *disk
}

type mapping struct {
	data   []byte
	inFile bool
}

// plan says where arrays go.
type plan struct {
	// memory is the most bytes to keep in memory.
	memory int64
	// files is how many more bytes go to files before memory is used. The first arrays are the ones to put there: they hold the
	// input, which is written once and in order, while later ones are written at random, and so to the disk again and again.
	files int64
}

// New returns a space that keeps corewalk within limit bytes of memory, unless that is zero, and within what the machine can spare.
func New(limit int64) *Space {
	s := &Space{limit: limit, root: os.DirFS("/"), arrays: map[*byte]mapping{}, stopWatch: func() {}}
	if limit > 0 {
		s.stopWatch = s.watchResidentSize()
	}
	return s
}

// room returns how much memory the arrays could get, and how much of that they should take.
func (s *Space) room() (most, share int64) {
	total := spareMemory(s.root, dataLimit())
	most = total - goMemory()
	if s.limit > 0 {
		total = min(total, s.limit)
	}
	return most, max(total-total/cacheShare-goMemory(), 0)
}

func goMemory() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

func dataLimit() int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_DATA, &limit) != nil {
		return unlimited
	}
	return int64(min(limit.Cur, unlimited))
}

// Fits says whether that many bytes of arrays would all be kept in memory.
func (s *Space) Fits(bytes int64) bool {
	_, share := s.room()
	return bytes <= share
}

// Expect is told the most bytes that the arrays will hold at once. It fails if neither memory nor the disk has the room.
func (s *Space) Expect(bytes int64) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	most, share := s.room()
	s.plan = &plan{memory: math.MaxInt64}
	if bytes <= share {
		return nil
	}
	err := s.findDisk().check(bytes-share, bytes <= most)
	if err == nil {
		s.plan = &plan{memory: share, files: bytes - share}
	} else if bytes <= most && (s.limit == 0 || bytes+goMemory() <= s.limit) {
		return nil // it fits, with less to spare
	}
	return err
}

func (s *Space) findDisk() *disk {
	if s.disk == nil {
		s.disk = newDisk()
	}
	return s.disk
}

// UsesFiles says whether any array has been put in a temporary file.
func (s *Space) UsesFiles() bool { return s.usesFiles.Load() }

// allocate returns nil for an array that is better taken from Go's heap.
func (s *Space) allocate(size int) []byte {
	if size < smallArray {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.plan == nil {
		_, share := s.room()
		s.plan = &plan{memory: share}
	}
	var array mapping
	if s.plan.files <= 0 && s.inMemory+int64(size) <= s.plan.memory {
		array.data = mapMemory(size)
	}
	if array.data == nil { // a mapped file is also exempt from RLIMIT_DATA and from strict overcommit
		array = mapping{s.findDisk().mapFile(size), true}
		s.plan.files -= int64(size)
		s.usesFiles.Store(true)
	}
	s.arrays[&array.data[0]] = array
	s.inMemory += array.memory()
	return array.data
}

func (m mapping) memory() int64 {
	if m.inFile {
		return 0
	}
	return int64(len(m.data))
}

// mapMemory returns nil if the system refuses.
func mapMemory(size int) []byte {
	// A huge page is resident as a whole, which would waste much of a smaller array.
	huge := size >= 2*hugePage
	if huge {
		size = (size + hugePage - 1) &^ (hugePage - 1) // Linux aligns such a mapping
	}
	data, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err == nil && huge {
		_ = unix.Madvise(data, unix.MADV_HUGEPAGE) // small pages are only slower
	}
	return data
}

func (s *Space) free(first *byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if array, mapped := s.arrays[first]; mapped {
		delete(s.arrays, first)
		s.inMemory -= array.memory()
		if err := unix.Munmap(array.data); err != nil {
			guard.FailForLackOfMemory() // the kernel could not split a mapping
		}
	}
}

// Close frees all arrays.
func (s *Space) Close() {
	s.stopWatch()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, array := range s.arrays {
		_ = unix.Munmap(array.data) // the work is done
	}
	clear(s.arrays)
	s.inMemory = 0
}
