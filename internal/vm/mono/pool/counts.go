package pool

import (
	"math"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/layout"
)

// counts is the runtime's account of the workers.
type counts struct{ working, parked, least, limit int }

// The runtime keeps them in one variable, a ThreadPoolWorker. It is known by the settings of the heuristic that
// sizes the pool, which lie in its middle and are followed by two arrays of samples.
const (
	workerAlignment = 64
	workerWorking   = 68
	workerParked    = 70
	// workerHeuristic is up to a word more where mutexes are larger.
	workerHeuristic = 200

	heuristicSamples = 136
	heuristicSize    = 168
)

func isHeuristic(memory *mem.Memory, addr mem.Addr) bool {
	const wavePeriod, samplesToMeasure, throughputRatio = 4, 32, 0.15
	r := memory.Reader()
	return r.U32(addr) == wavePeriod && r.U32(addr+4) == samplesToMeasure && math.Float64frombits(r.U64(addr+8)) == throughputRatio
}

func (pr *Reader) readCounts() (_ counts, found bool) {
	globals := pr.globals
	heuristic, found := pr.findHeuristic(globals)
	if !found && pr.Process.Kind == model.TargetProcess { // the pool may have started since the process was opened
		heuristic, found = pr.findHeuristic(layout.ScanGlobals(pr.Memory, globals.Image, globals.Data))
	}
	if !found {
		return counts{}, false
	}
	r, worker := pr.Memory.Metadata().Reader(), heuristic.Add(-workerHeuristic).AlignDown(workerAlignment)
	read := counts{working: int(r.U16(worker.Add(workerWorking))), parked: int(r.U16(worker.Add(workerParked)))}
	read.least, read.limit = pr.limitsAfter(heuristic)
	return read, r.Err() == nil
}

func (pr *Reader) findHeuristic(globals *layout.Globals) (mem.Addr, bool) {
	for i := 1; i < len(globals.Pointers); i++ {
		first, second := globals.Pointers[i-1], globals.Pointers[i]
		heuristic := first.Addr.Add(-heuristicSamples)
		if second.Addr == first.Addr.Add(word) && isHeuristic(pr.Memory.Search(), heuristic) && isHeuristic(pr.Memory.Metadata(), heuristic) {
			pr.Memory.KeepWhole(mem.Span(first.Addr, 2*word))
			return heuristic, true
		}
	}
	return 0, false
}

// limitsAfter returns the least and the most workers, or zeros. They follow the heuristic and a mutex, whose
// sizes vary, and precede a pointer to the record of CPU use.
func (pr *Reader) limitsAfter(heuristic mem.Addr) (least, most int) {
	const smallestMutex, slack = 40, 3 * word
	r, first := pr.Memory.Metadata().Reader(), heuristic.Add(heuristicSize+smallestMutex)
	for limits := first; limits <= first.Add(slack); limits = limits.Add(word) {
		least, most = int(r.I32(limits)), int(r.I32(limits+4))
		if _, mapped := pr.Process.MappingAt(r.Ptr(limits.Add(word))); mapped && 0 < least && least <= most {
			return least, most
		}
	}
	return 0, 0
}
