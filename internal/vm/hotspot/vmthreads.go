package hotspot

import (
	"regexp"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

const (
	// threadBlockSize covers the C library's record of a thread, on either side of the thread pointer.
	threadBlockSize = 2304
	// virtualMethodsSearched covers those of the class Thread.
	virtualMethodsSearched = 40
	maxVMThreadName        = 64
)

var vmThreadName = regexp.MustCompile(`^[A-Z][ -~]{4,}$`)

// vmThread describes a thread of the VM that runs no Java code, such as a collector's. The VM exports
// no list of them. But the C library keeps the argument that a thread was started with, which is its
// Thread, and that can be told from other pointers since it leads back to the thread's id.
func (s *snapshot) vmThread(thread *process.Thread) (model.Thread, bool) {
	if thread.ThreadPointer == 0 {
		return model.Thread{}, false
	}
	search := s.memory.Search()
	for slot, candidate := range search.Words(mem.Span(thread.ThreadPointer-threadBlockSize, 2*threadBlockSize)) {
		if _, mapped := s.process.MappingAt(candidate); !mapped || s.tidOf(search.Reader(), candidate) != thread.TID {
			continue
		}
		r := s.memory.Reader()
		addr := r.Ptr(slot)
		// A pointer into the thread's stack can lead to its id by chance, but to no name.
		if name := s.vmThreadName(addr); s.tidOf(r, addr) == thread.TID && name != "" {
			return model.Thread{TID: thread.TID, Name: name, Address: addr, State: model.StateRuntime, Internal: true}, true
		}
	}
	return model.Thread{}, false
}

// vmThreadName returns the name that a NamedThread holds. The few other classes, such as that of the
// periodic task thread, have a virtual method that returns a constant.
func (s *snapshot) vmThreadName(thread mem.Addr) string {
	r, field := s.memory.Reader(), thread.Add(s.thread.Name)
	// In those the field lies past the object's end.
	if s.nameAt(s.memory.Search().Reader().Ptr(field)) != "" {
		return s.nameAt(r.Ptr(field))
	}
	virtualTable := r.Ptr(thread)
	for i := range mem.Offset(virtualMethodsSearched) {
		constant, ok := s.frames.ReturnedConstant(r.Ptr(virtualTable.Add(i * s.memory.WordSize)))
		if !ok {
			continue
		}
		// Another method returns the name of the class, which has no space.
		if name := s.nameAt(constant); strings.Contains(name, " ") && name != "Unknown thread" {
			return name
		}
	}
	return ""
}

// nameAt returns the text at addr if it looks like the name of a VM thread.
func (s *snapshot) nameAt(addr mem.Addr) string {
	if !vmThreadName.MatchString(s.memory.Search().Reader().CString(addr, maxVMThreadName)) {
		return ""
	}
	return s.memory.Reader().CString(addr, maxVMThreadName)
}
