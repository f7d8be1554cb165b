package code

import (
	"slices"

	"corewalk/internal/mem"
)

// Locking is what a compiled method may have locked at any of its instructions. Each monitor that the
// code takes is in some site's record, if only in that of the call which takes it when it is contended.
type Locking struct {
	// Most counts the monitors that one frame can hold at a time.
	Most int
	// Constants lists where the method keeps the references to those that are always the same object.
	Constants []mem.Addr
}

// Locking sums up the monitors of all a compiled method's sites.
func (c *Cache) Locking(blob *Blob) (*Locking, error) {
	n := blob.Compiled
	if n.locking != nil {
		return n.locking, nil
	}
	locking := &Locking{}
	if n.Method.Synchronized && n.Method.Native {
		locking.Most = 1
	}
	for site := range c.Sites(blob) {
		monitors, err := c.monitorsAt(blob, site)
		if err != nil {
			return nil, err
		}
		locking.Most = max(locking.Most, len(monitors))
		for _, monitor := range monitors {
			if root := monitor.Owner.Root; root != 0 && !slices.Contains(locking.Constants, root) {
				locking.Constants = append(locking.Constants, root)
			}
		}
	}
	n.locking = locking
	return locking, nil
}

// monitorsAt returns the monitors that are really held at a site. It reads none of the site's methods.
func (c *Cache) monitorsAt(blob *Blob, site Site) ([]Monitor, error) {
	var locked []Scope
	err := c.eachScope(blob, site, func(scope Scope, _ mem.Addr) error {
		if scope.Monitors != 0 {
			locked = append(locked, Scope{Monitors: scope.Monitors})
		}
		return nil
	})
	if err != nil || len(locked) == 0 {
		return nil, err
	}
	states, err := c.States(blob, site, locked)
	var monitors []Monitor
	for _, state := range states {
		monitors = append(monitors, state.Monitors...)
	}
	return slices.DeleteFunc(monitors, func(monitor Monitor) bool { return monitor.Eliminated }), err
}
