package threads

import (
	"regexp"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/hotspot/stack"
)

const (
	// threadBlockSize covers the C library's record of a thread, on either side of the thread pointer.
	threadBlockSize = 2304
	// virtualMethodsSearched covers those of the class Thread.
	virtualMethodsSearched = 40
	maxVMThreadName        = 64
)

var vmThreadName = regexp.MustCompile(`^[A-Z][ -~]{4,}$`)

// Reader implements vm.ThreadReader.
type Reader struct {
	*List
	OSThreads []process.Thread
	Process   *process.Process
	Frames    *stack.Frames
	// Release is that of the JDK.
	Release int
	Gaps    *model.Gaps
}

// Threads implements vm.ThreadReader.
func (t *Reader) Threads() []model.Thread {
	threads := make([]model.Thread, 0, len(t.OSThreads))
	for _, thread := range t.Java {
		threads = append(threads, thread.Described)
	}
	for i := range t.OSThreads {
		if osThread := &t.OSThreads[i]; t.ByTID[osThread.TID] == nil {
			if thread, ok := t.describeInternal(osThread); ok {
				threads = append(threads, thread)
			}
		}
	}
	return threads
}

// Guide implements vm.ThreadReader.
func (t *Reader) Guide(thread *process.Thread) unwind.Guide {
	var addr mem.Addr
	if known := t.ByTID[thread.TID]; known != nil {
		addr = known.Addr
	}
	return t.Frames.Guide(addr)
}

// VMThreadName is that of the thread that runs the VM's operations, at safepoints.
const VMThreadName = "VM Thread"

// IsVMThread reports whether a thread is that one.
func (t *Reader) IsVMThread(thread *process.Thread) bool {
	return t.InternalName(thread) == VMThreadName
}

// InternalName returns the name of a thread of the VM that runs no Java code, or else "".
func (t *Reader) InternalName(thread *process.Thread) string {
	if t.ByTID[thread.TID] != nil {
		return ""
	}
	described, _ := t.describeInternal(thread)
	return described.Name
}

// describeInternal describes a thread of the VM that runs no Java code, such as a collector's. The VM exports
// no list of them. But the C library keeps the argument that a thread was started with, which is its
// Thread, and that can be told from other pointers since it leads back to the thread's id.
func (t *Reader) describeInternal(thread *process.Thread) (model.Thread, bool) {
	if thread.ThreadPointer == 0 {
		return model.Thread{}, false
	}
	search := t.memory.Search()
	for slot, candidate := range search.Words(mem.Span(thread.ThreadPointer-threadBlockSize, 2*threadBlockSize)) {
		if _, mapped := t.Process.MappingAt(candidate); !mapped || t.TIDOf(search.Reader(), candidate) != thread.TID {
			continue
		}
		r := t.memory.Metadata().Reader()
		addr := r.Ptr(slot)
		// A pointer into the thread's stack can lead to its id by chance, but to no name.
		if name := t.internalName(addr); t.TIDOf(r, addr) == thread.TID && name != "" {
			return model.Thread{TID: thread.TID, Name: name, Address: addr, State: model.StateRuntime, Internal: true}, true
		}
	}
	return model.Thread{}, false
}

// internalName returns the name that a NamedThread holds. The few other classes, such as that of the
// periodic task thread, have a virtual method that returns a constant.
func (t *Reader) internalName(thread mem.Addr) string {
	r, field := t.memory.Reader(), thread.Add(t.Layout.Name)
	// In those the field lies past the object's end.
	if t.nameAt(t.memory.Search().Reader().Ptr(field)) != "" {
		return t.nameAt(r.Ptr(field))
	}
	virtualTable := r.Ptr(thread)
	for i := range mem.Offset(virtualMethodsSearched) {
		constant, ok := t.Frames.ReturnedConstant(r.Ptr(virtualTable.Add(i * t.memory.WordSize)))
		if !ok {
			continue
		}
		// Another method returns the name of the class, which has no space.
		if name := t.nameAt(constant); strings.Contains(name, " ") && name != "Unknown thread" {
			return name
		}
	}
	return ""
}

// nameAt returns the text at addr if it looks like the name of a VM thread.
func (t *Reader) nameAt(addr mem.Addr) string {
	if !vmThreadName.MatchString(t.memory.Search().Reader().CString(addr, maxVMThreadName)) {
		return ""
	}
	return t.memory.Metadata().Reader().CString(addr, maxVMThreadName)
}
