package proc

import "corewalk/internal/vm"

// markSleepers notes how far the threads are with their waits. It belongs inside the pause.
func (read lockReading) markSleepers(pools []vm.Pool) {
	for stack, timeout := range read.native.LeastTimeouts() {
		read.threads[stack].LeastTimeout = timeout
	}
	workers := map[*vm.Stack]bool{}
	for _, pool := range pools {
		for _, worker := range pool.Workers {
			workers[worker] = true
		}
	}
	for _, stack := range read.native.Woken(workers) {
		read.threads[stack].Woken = true
	}
}
