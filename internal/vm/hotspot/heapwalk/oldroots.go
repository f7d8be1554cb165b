package heapwalk

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Up to about JDK 15 the VM keeps references in its own variables and tables. Later all these are in storages.

type variablesLayout struct {
	Mirrors      mem.Addr `vm:"Universe::_mirrors[0],optional"`
	MainGroup    mem.Addr `vm:"Universe::_main_thread_group,optional"`
	Exception    mem.Addr `vm:"Universe::_vm_exception,optional"`
	SystemLoader mem.Addr `vm:"SystemDictionary::_java_system_loader,optional"`
	LoaderLock   mem.Addr `vm:"SystemDictionary::_system_loader_lock_obj,optional"`
}

func (h *Heap) readVariables() error {
	const basicTypes = 15
	r, word := h.Process.Memory.Reader(), h.Objects.Memory.WordSize
	l := vmstructs.LayoutOf[variablesLayout](r, h.Tables)
	if l.MainGroup == 0 {
		return r.Err()
	}
	slots := []mem.Addr{l.SystemLoader, l.LoaderLock}
	for i := mem.Offset(0); i < basicTypes && l.Mirrors != 0; i++ {
		slots = append(slots, l.Mirrors.Add(i*word))
	}
	// Those that are not exported, such as the spare OutOfMemoryErrors, lie between two that are, or just beside.
	const beside, mostBetween = 2, 64
	first, last := min(l.MainGroup, l.Exception), max(l.MainGroup, l.Exception)
	if last.Sub(first) > mostBetween*word {
		r.Fail(model.Unsupported("they are not laid out as in OpenJDK", vmstructs.FixUnknownBuild))
		first, last = l.MainGroup, l.MainGroup
	}
	for slot := first.Add(-beside * word); slot <= last.Add(beside*word); slot = slot.Add(word) {
		slots = append(slots, slot)
	}
	for _, slot := range slots {
		h.addIfObject(slot, internalName)
	}
	return r.Err()
}

// addIfObject adds a root for a word that may hold something other than a reference.
func (h *Heap) addIfObject(slot mem.Addr, name string) {
	r := h.Process.Memory.Reader()
	if object := h.Objects.Root(r, slot); h.Collector.Reserved().Contains(object) && h.Objects.ClassOf(r, object) != nil {
		h.addRoot(Root{Object: object, Kind: Internal, Name: name})
	}
}

type monitorsLayout struct {
	Blocks  mem.Addr        `vm:"ObjectSynchronizer::gBlockList|ObjectSynchronizer::g_block_list"`
	Size    mem.Offset      `vm:"sizeof PaddedObjectMonitor|sizeof ObjectMonitor"`
	Next    mem.Offset      `vm:"ObjectMonitor::FreeNext|ObjectMonitor::_next_om"`
	Object  mem.Offset      `vm:"ObjectMonitor::_object"`
	Owner   mem.Offset      `vm:"ObjectMonitor::_owner"`
	Waiters vmstructs.Field `vm:"ObjectMonitor::_waiters"`
	// JDK 9 pads monitors to this, and does not export the padded type.
	CacheLine int64 `vm:"DEFAULT_CACHE_LINE_SIZE,optional"`
}

// readMonitors adds the objects of the monitors in use, such as one that JNI code has entered. They come in
// blocks, whose first only links to the next block. The collector frees the idle ones before it marks.
func (h *Heap) readMonitors() error {
	const monitorsInBlock, weakSince = 128, 16
	if h.Tables.Version.Feature >= weakSince {
		return nil
	}
	r := h.Process.Memory.Reader()
	l := vmstructs.LayoutOf[monitorsLayout](r, h.Tables)
	stride := mem.Offset(mem.Addr(l.Size).AlignUp(max(mem.Offset(l.CacheLine), 1)))
	for block := range vmstructs.Chain(r, r.Ptr(l.Blocks), l.Next) {
		for i := mem.Offset(1); i < monitorsInBlock; i++ {
			monitor := block.Add(i * stride)
			if r.Ptr(monitor.Add(l.Owner)) != 0 || l.Waiters.Int(r, monitor) != 0 {
				h.addRoot(Root{Object: h.Objects.Root(r, monitor.Add(l.Object)), Kind: Monitor, Name: "a monitor that is in use", Call: -1})
			}
		}
	}
	return r.Err()
}
