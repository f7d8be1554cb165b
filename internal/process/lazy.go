package process

import (
	"sync"
	"sync/atomic"

	"corewalk/internal/locate"
)

// lazy is a value that is worked out on first use. One worked out while the finder was kept from
// the network serves only as long as that lasts.
type lazy[T any] struct {
	compute func() T
	finder  *locate.Finder

	final       atomic.Bool
	mutex       sync.Mutex
	provisional bool
	value       T
}

func newLazy[T any](finder *locate.Finder, compute func() T) *lazy[T] {
	return &lazy[T]{compute: compute, finder: finder}
}

func (l *lazy[T]) get() T {
	if l.final.Load() {
		return l.value
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	offline := l.finder.Offline()
	if !l.final.Load() && (!offline || !l.provisional) {
		l.value, l.provisional = l.compute(), offline
		l.final.Store(!offline)
	}
	return l.value
}

// peek returns the zero value if nobody has asked for it yet.
func (l *lazy[T]) peek() T {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.value
}
