package javaheap

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/heapwalk"
)

// NamedRoots lists the variables of the threads' frames and the JNI global references, as far as they can be read.
// It needs no walk of the heap.
func (h *Reader) NamedRoots(stacks []vm.Stack) []heapwalk.Root {
	list := &rootList{rootFinder: h.newRootFinder(vm.HeapRequest{Stacks: stacks}, true), running: map[mem.Addr]bool{}, added: map[*code.Blob]bool{}}
	for _, walked := range stacks {
		thread := h.Threads.ByTID[walked.Thread.TID]
		if thread == nil {
			continue
		}
		list.begin(thread.Object, thread.Described.Label())
		for index := range walked.Frames {
			if walked.Frames[index].Code != nil {
				_ = list.readMapped(walked.Frames, index, -1) // a root that is missed only goes unnamed
			}
		}
	}
	return slices.Concat(list.roots, heapwalk.JNIGlobals(h.Tables, h.Objects))
}
