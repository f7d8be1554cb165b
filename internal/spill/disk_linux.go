package spill

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"corewalk/internal/guard"
	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
	"corewalk/internal/process/unpack"
)

// disk is the folder of the temporary files.
type disk struct {
	folder string

	mutex sync.Mutex
	// mapped has the end of each file's mapping, by its start. It outlasts the mapping, which a
	// deferred call may free between a fault and its report.
	mapped map[uintptr]uintptr
}

func newDisk() *disk {
	const usualDisk = "/var/tmp"
	d := &disk{folder: unpack.ScratchFolder(), mapped: map[uintptr]uintptr{}}
	if _, isMemory, _ := statFolder(d.folder); isMemory {
		if _, isMemory, err := statFolder(usualDisk); err == nil && !isMemory {
			d.folder = usualDisk
		}
	}
	guard.ExplainFaults(d.explainFault)
	return d
}

func statFolder(folder string) (free int64, isMemory bool, err error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(folder, &stat); err != nil {
		return 0, false, err
	}
	kind := uint32(stat.Type)
	return int64(stat.Bavail) * int64(stat.Frsize), kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC, unix.Access(folder, unix.W_OK) //nolint:unconvert // 32 bits on some CPUs
}

// lack says why the folder can't take that many bytes. fitsInMemory says whether a folder that is held in memory will do.
func (d *disk) lack(bytes int64, fitsInMemory bool) error {
	switch free, isMemory, err := statFolder(d.folder); {
	case err != nil:
		return fmt.Errorf("can't be written: %w", err)
	case isMemory && !fitsInMemory:
		return errors.New("is itself held in memory")
	case free < bytes:
		return fmt.Errorf("has only %s free", model.ByteSize(free))
	default:
		return nil
	}
}

// check is lack for the arrays of an analysis.
func (d *disk) check(bytes int64, fitsInMemory bool) error {
	if err := d.lack(bytes, fitsInMemory); err != nil {
		return fmt.Errorf("the analysis needs up to %s of temporary files beyond its memory, and %s %w; %s", model.ByteSize(bytes), d.folder, err, fix)
	}
	return nil
}

const fix = "set TMPDIR to a folder on a disk with room, or give corewalk more memory"

// mapFile maps a new sparse file that has no name. The file goes with the mapping.
func (d *disk) mapFile(size int) []byte {
	data, err := d.tryMapFile(size)
	if errors.Is(err, unix.ENOMEM) {
		guard.FailForLackOfMemory()
	} else if err != nil {
		guard.Fail(fmt.Errorf("cannot make a temporary file of %s in %s: %w; %s", model.ByteSize(int64(size)), d.folder, filemap.WithoutPath(err), fix))
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	start := addressOf(data)
	d.mapped[start] = max(d.mapped[start], start+uintptr(size))
	return data
}

func (d *disk) tryMapFile(size int) ([]byte, error) {
	file, err := unpack.NewScratchIn(d.folder)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(int64(size)); err != nil {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// explainFault knows the fault of a write to a hole for which the disk has no block.
func (d *disk) explainFault(addr uintptr) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for start, end := range d.mapped {
		if start <= addr && addr < end {
			return fmt.Errorf("the disk of the temporary files in %s is full, or has failed; %s", d.folder, fix)
		}
	}
	return nil
}

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
