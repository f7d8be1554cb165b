//go:build linux

package memorytest

import (
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

var monoScenario = testbed.Scenario{Dir: "csharp/footprint"}

func TestMonoAddsUp(t *testing.T) {
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		program := mono.Start(t, monoScenario)
		Freeze(t, program)
		for _, answer := range LiveAndCaptured(t, program.Pid) {
			CheckHealthy(t, answer, 5)
			// The program keeps 150,000 arrays of 96 bytes, and 50 of 100 KB or more.
			for kind, least := range map[model.MemoryKind]int64{
				model.MemoryHeap: 150_000*96 + 50*100_000, model.MemoryCollector: 1, model.MemoryMetadata: 1, model.MemoryCode: 1, model.MemoryStacks: 1,
			} {
				if got := Part(answer, kind).Resident; got < least {
					t.Errorf("%s has only %d bytes", kind, got)
				}
			}
		}
	})
}

func TestMonoLeaksAreNamedFirst(t *testing.T) {
	for version, leak := range map[string]planted{
		"5.14": {"threads", model.MemoryStacks, `300 threads "poller-*"`, 300 * 200 << 10},
		"6.8":  {"malloc", model.MemoryMallocUsed, "2,000 chunks of 48.8 KB", 2000 * 50000},
		"6.12": {"assemblies", model.MemoryMetadata, "is class metadata", 100 * 1_000_000},
	} {
		run := func(t *testing.T, mono *testbed.Runtime) { leak.check(t, mono, monoScenario) }
		t.Run(leak.leak, func(t *testing.T) {
			if testbed.Thorough() {
				testbed.EachMono(t, run)
			} else {
				run(t, testbed.Mono(t, version))
			}
		})
	}
}
