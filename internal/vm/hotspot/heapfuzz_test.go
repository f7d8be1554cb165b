package hotspot_test

import (
	"context"
	"encoding/binary"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/spill"
	"corewalk/internal/testbed"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot"
	"corewalk/internal/vm/hotspot/heaptest"
)

// patchedMemory shows other bytes at one place. While seen is not nil, it notes where reads begin.
type patchedMemory struct {
	mem.Source
	at    mem.Range
	patch []byte

	mutex sync.Mutex
	seen  map[mem.Addr]bool
}

func (m *patchedMemory) View(addr mem.Addr, size int) ([]byte, error) {
	if m.seen != nil {
		m.mutex.Lock()
		m.seen[addr] = true
		m.mutex.Unlock()
	}
	if m.at.Contains(addr) {
		return m.patch[addr-m.at.Start:][:min(size, int(m.at.End-addr))], nil
	}
	if addr < m.at.Start {
		size = int(min(mem.Addr(size), m.at.Start-addr))
	}
	return m.Source.View(addr, size)
}

// askEverything does the work of leaks and dump. Errors are answers too.
func askEverything(ctx context.Context, p *process.Process, runtime vm.Runtime) (objects int64) {
	request := vm.HeapRequest{Walker: unwind.New(p, nil)}
	_, _ = runtime.Snapshot(nil, &model.Gaps{}).DumpHeap(ctx, request, io.Discard)
	h, err := runtime.Snapshot(nil, &model.Gaps{}).Heap(ctx, request)
	if err != nil {
		return 0
	}
	graph, err := heapgraph.Build(ctx, h, spill.New(0), nil)
	if err != nil {
		return 0
	}
	_, _ = graph.Leaks(ctx, heapgraph.MaxSuspects, nil)
	return graph.Summary.Objects
}

// FuzzDamagedHeap overwrites a word that the walk reads, or one near it. The walk must end, and not panic.
func FuzzDamagedHeap(f *testing.F) {
	type target struct {
		process *process.Process
		runtime vm.Runtime
		memory  *patchedMemory
		reads   []mem.Addr
	}
	var targets []target
	for _, choice := range [][2]string{{"8", "g1"}, {"25", "z"}} {
		path, _ := heapCore(f, testbed.JDK(f, choice[0]), heaptest.Named(f, choice[1]))
		p, err := core.Open(path, process.Options{})
		if err != nil {
			f.Fatal(err)
		}
		f.Cleanup(func() { _ = p.Close() })
		runtime, err := hotspot.Open(p)
		if err != nil {
			f.Fatal(err)
		}
		memory := &patchedMemory{Source: p.Memory.Source, seen: map[mem.Addr]bool{}}
		p.Memory.Source = memory
		if objects := askEverything(f.Context(), p, runtime); objects < cachedOrders {
			f.Fatalf("the undamaged heap has %d objects", objects)
		}
		targets, memory.seen = append(targets, target{p, runtime, memory, slices.Sorted(maps.Keys(memory.seen))}), nil
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 12 {
		f.Add(random.Uint32(), uint16(0), random.Uint64()>>random.IntN(64))
	}
	f.Fuzz(func(t *testing.T, read uint32, past uint16, value uint64) {
		chosen := targets[int(read)%len(targets)]
		addr := chosen.reads[int(read)/len(targets)%len(chosen.reads)] + mem.Addr(past)*4
		chosen.memory.at, chosen.memory.patch = mem.Span(addr, 8), binary.LittleEndian.AppendUint64(nil, value)
		askEverything(t.Context(), chosen.process, chosen.runtime)
	})
}
