package sgen

import (
	"math"

	"corewalk/internal/mem"
	"corewalk/internal/vm/mono/layout"
)

// ReadyQueue is a queue of objects that await their finalizers. Those with critical finalizers have one of their own.
type ReadyQueue struct {
	// Entries is the array, and Counter the variable that holds Count.
	Entries, Counter mem.Addr
	Count            int
}

// ReadyQueues finds those that have ever been used. Each is an array, its capacity, the number of slots in use,
// and a tag that says what the array was allocated for. isObject proves the first entry.
func ReadyQueues(memory *mem.Memory, globals *layout.Globals, isObject func(mem.Addr) bool) (queues []ReadyQueue) {
	const capacity, used, tag, finalizeReady = word, 2 * word, 3 * word, 6
	read := func(memory *mem.Memory, variable mem.Addr) (ReadyQueue, bool) {
		r := memory.Reader()
		if r.U32(variable.Add(tag)) != finalizeReady {
			return ReadyQueue{}, false
		}
		room, count := r.Word(variable.Add(capacity)), r.Word(variable.Add(used))
		queue := ReadyQueue{Entries: r.Ptr(variable), Counter: variable.Add(used), Count: int(count)}
		first := r.Ptr(queue.Entries)
		return queue, r.Err() == nil && count <= room && isQueueCapacity(room) && (count == 0 || first == 0 || isObject(first))
	}
	for _, global := range globals.Pointers {
		if _, ok := read(memory.Search(), global.Addr); !ok {
			continue
		}
		if queue, ok := read(memory.Metadata(), global.Addr); ok {
			queues = append(queues, queue)
		}
	}
	return queues
}

// isQueueCapacity tells a queue from counters that happen to end in its tag: it begins with 1,024 slots, and grows by half.
func isQueueCapacity(slots uint64) bool {
	size := uint64(1024)
	for size < min(slots, math.MaxUint32) {
		size += size / 2
	}
	return size == slots
}
