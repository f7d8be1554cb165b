// Package pool reads Mono's thread pool.
package pool

import "corewalk/internal/vm"

// Reader implements vm.PoolReader.
type Reader struct{}

// Pools implements vm.PoolReader.
func (*Reader) Pools([]*vm.Stack) []vm.Pool { return nil }
