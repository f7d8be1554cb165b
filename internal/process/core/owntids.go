package core

import (
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// useOwnTIDs gives the threads the ids by which the process knows them. A debugger outside a container
// records the host's, while runtimes and mutexes name their threads by the container's.
func useOwnTIDs(p *process.Process, threads []process.Thread) {
	// A single block can be stale, in the child of a fork that the C library did not make.
	const leastBlocks = 2
	owners := map[mem.Addr]*process.Thread{}
	for i := range threads {
		thread := &threads[i]
		if owner := owners[thread.ThreadPointer]; owner == nil || !ownsBlock(p, owner) && ownsBlock(p, thread) {
			owners[thread.ThreadPointer] = thread
		}
	}
	own := map[*process.Thread]int{}
	for i := range threads {
		if thread := &threads[i]; owners[thread.ThreadPointer] == thread {
			tid, recorded := p.RecordedTID(thread)
			if recorded && tid == thread.TID {
				return
			}
			if recorded {
				own[thread] = tid
			}
		}
	}
	if len(own) < leastBlocks || !staysUnique(threads, own) {
		return
	}
	for thread, tid := range own {
		if thread.TID == p.PID {
			p.OwnPID = tid
		}
		thread.TID, thread.HostTID = tid, thread.TID
	}
}

// ownsBlock reports whether the C library started a thread, and so put its control block at the top of its stack.
// The first thread's lies elsewhere.
func ownsBlock(p *process.Process, thread *process.Thread) bool {
	sp, _ := p.CPU.StackPointer(&thread.Regs)
	stack, _ := p.MappingAt(sp)
	return thread.TID == p.PID || stack.Contains(thread.ThreadPointer)
}

// staysUnique reports whether no two threads would have one id.
func staysUnique(threads []process.Thread, own map[*process.Thread]int) bool {
	taken := map[int]bool{}
	for i := range threads {
		tid, changes := own[&threads[i]]
		if !changes {
			tid = threads[i].TID
		}
		if taken[tid] {
			return false
		}
		taken[tid] = true
	}
	return true
}
