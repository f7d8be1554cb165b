// Package pools reads the executors whose workers are all at a task.
package pools

import "corewalk/internal/vm"

// Reader implements vm.PoolReader.
type Reader struct{}

// Pools implements vm.PoolReader.
func (*Reader) Pools([]*vm.Stack) []vm.Pool { return nil }
