package live

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/cgroup"
	"corewalk/internal/guard"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process"
)

// target is the process.Backend of a running process.
type target struct {
	proc    procfs
	process *process.Process
	*pages
	finder *locate.Finder
	header elfimage.Header
	auxv   []byte
	pauses model.Pauses
	// namespaced says that the process knows its threads by other ids than we do.
	namespaced bool
	// mapsRead is when the mappings were last read, and mappedTasks the threads that existed by then.
	mapsRead    time.Time
	mappedTasks map[int]bool
	// files is the residency of the mapped files before corewalk read any, or nil.
	files *model.Residency
	// cgroup is read first of all, since corewalk may run in it, and so add to its use. It is nil if it has no limit.
	cgroup *model.Cgroup
}

// Open prepares to read the process. It does not stop it: only Pause does.
func Open(pid int, options process.Options) (*process.Process, error) {
	return openProcess(pid, options, false)
}

// OpenToMeasure is Open for a process whose Residency will be asked for, or captured. Reading a mapped file makes
// its pages resident, so it first notes which ones are.
func OpenToMeasure(pid int, options process.Options) (*process.Process, error) {
	return openProcess(pid, options, true)
}

func openProcess(pid int, options process.Options, measure bool) (*process.Process, error) {
	proc, status, err := findProcess(pid)
	if err != nil {
		return nil, err
	}
	t := &target{proc: proc, namespaced: status.ownID != proc.pid, finder: locate.New(options, proc.path("root"))}
	t.process = &process.Process{
		Kind: model.TargetProcess, PID: proc.pid, OwnPID: status.ownID, OS: "linux",
		Time: time.Now(), Started: proc.started(), Backend: t, Residency: t.residency,
	}
	t.cgroup = cgroup.Tightest(cgroup.Limits(os.DirFS("/"), strconv.Itoa(proc.reader)))
	footprint := sync.OnceValue(t.footprint)
	t.process.Footprint = func(bool) *model.Footprint { return footprint() }
	if stat, err := proc.stat(proc.reader); err == nil {
		t.process.Stopped = stat.state == 'T'
	}
	if first, err := proc.stat(proc.pid); err == nil {
		t.process.NotForked = !first.forked
	}
	if reader, err := proc.status(proc.reader); err == nil { // before any read, which can bring pages in
		t.process.Resident = reader.resident
	}
	space, err := openAddressSpace(proc)
	if err != nil {
		return nil, proc.explain(err)
	}
	t.pages = newPages(space, t.process)
	if measure {
		err = t.measureFiles()
	}
	if err == nil {
		err = t.load()
	}
	if err != nil {
		defer t.process.Close()
		return nil, t.explain(err)
	}
	guard.YieldMemory()
	return t.process, nil
}

func (t *target) load() (err error) {
	p := t.process
	if t.header, err = t.proc.executableHeader(); err != nil {
		return err
	}
	if p.CPU, err = arch.ForMachine(t.header.Machine, t.header.Class, t.header.Order); err != nil {
		return err
	}
	if t.auxv, err = t.proc.read("auxv"); err != nil {
		return err
	}
	p.Machine, p.Auxv = t.header.Machine, process.ParseAuxv(t.auxv, p.CPU)
	p.Memory = &mem.Memory{Source: t.pages, Order: p.CPU.Order, WordSize: p.CPU.WordSize}
	// Yama lets /proc be read where it forbids this.
	if _, err := t.space.read(make([]byte, 1), p.Entry()); err != nil && !errors.Is(err, syscall.EFAULT) {
		return err
	}
	p.SetOrigin(process.Origin{Held: p.Memory, Finder: t.finder, Handles: t.proc.handles, IsMapped: isMapped})
	tids, err := t.proc.tasks()
	if err != nil {
		return err
	}
	err = t.readMappings(tids)
	p.CPU = process.FittedCPU(p.CPU, p.Mappings)
	return err
}

// readMappings refreshes the mappings, which then cover the stacks of the given threads.
func (t *target) readMappings(tids []int) error {
	data, err := t.proc.read("maps")
	if err != nil {
		return err
	}
	t.mapsRead, t.mappedTasks = time.Now(), map[int]bool{}
	for _, tid := range tids {
		t.mappedTasks[tid] = true
	}
	t.process.Mappings = parseMaps(string(data))
	t.process.FindModules()
	return nil
}

// RefreshMappings implements process.Live.
func (t *target) RefreshMappings() error {
	tids, _ := t.proc.tasks()
	return t.readMappings(tids)
}

// CPUTimes implements process.Live.
func (t *target) CPUTimes() map[int]time.Duration {
	tids, _ := t.proc.tasks()
	times := make(map[int]time.Duration, len(tids))
	for _, tid := range tids {
		if used, ok := t.proc.cpuTime(tid); ok {
			times[t.ownID(tid)] = used
		}
	}
	return times
}

// ownID returns the id by which the process knows a thread.
func (t *target) ownID(tid int) int {
	if t.namespaced {
		if status, err := t.proc.status(tid); err == nil {
			return status.ownID
		}
	}
	return tid
}

// Ended implements process.Live.
func (t *target) Ended() bool { return t.space.readAfterExit.Load() }

func (t *target) Close() error { return t.space.handle.Close() }

// executableHeader tells the kind of processor: a program may be 32-bit on a 64-bit kernel.
func (p procfs) executableHeader() (elfimage.Header, error) {
	file, err := os.Open(p.path("exe"))
	if err != nil {
		return elfimage.Header{}, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 64))
	if err != nil {
		return elfimage.Header{}, err
	}
	return elfimage.ParseHeader(head)
}

// handles lists the links that lead to a mapped file even if it was deleted. Following the first
// takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE.
func (p procfs) handles(m process.Mapping) []string {
	if !m.Deleted {
		return nil
	}
	paths := []string{p.mapFile(m)}
	if exe, _ := os.Readlink(p.path("exe")); exe == m.Path+process.DeletedMark {
		paths = append(paths, p.path("exe"))
	}
	// A runtime often keeps its archives and assemblies open.
	descriptors, _ := os.ReadDir(p.path("fd"))
	for _, descriptor := range descriptors {
		link := p.path("fd/" + descriptor.Name())
		if name, _ := os.Readlink(link); name == m.Path+process.DeletedMark {
			paths = append(paths, link)
		}
	}
	return paths
}

func (p procfs) mapFile(m process.Mapping) string {
	return fmt.Sprintf("/proc/%d/map_files/%x-%x", p.reader, uint64(m.Start), uint64(m.End))
}

// pathsTo lists the paths that may lead to a mapped file. Only its inode proves that one does.
func (p procfs) pathsTo(m process.Mapping) []string {
	return append(p.handles(m), p.path("root")+m.Path)
}

func isMapped(m process.Mapping, file *locate.File) bool {
	stat, ok := file.Info.Sys().(*syscall.Stat_t)
	return ok && stat.Ino == m.Inode && uint64(stat.Dev) == m.Device //nolint:unconvert // the type differs by CPU
}
