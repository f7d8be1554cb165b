package locks

import (
	"slices"

	"corewalk/internal/memo"
	"corewalk/internal/vm/hotspot/bytecode"
)

// proof says how sure a position makes it that a call holds a lock. The later ones are surer.
type proof uint8

const (
	// possible is a hold on some path.
	possible proof = iota
	// unreleased is one on every path, which the method does not go on to release.
	unreleased
	// bracketed is one on every path, which it releases on every path.
	bracketed
)

// claim is a hold that a position implies.
type claim struct {
	*site
	proof proof
}

// claimsAt lists the locks that a method has taken at a position and not released, one claim for each.
func (c *lockCode) claimsAt(bci int) []claim {
	if len(c.sites) == 0 {
		return nil
	}
	return memo.Get(c.claims, bci, func() (claims []claim) {
		for _, taken := range c.sites {
			if taken.acquires() && !slices.ContainsFunc(claims, func(other claim) bool { return other.key == taken.key }) {
				if found, ok := c.claimOf(taken.key, bci); ok {
					claims = append(claims, found)
				}
			}
		}
		return claims
	})
}

func (c *lockCode) claimOf(key string, bci int) (_ claim, ok bool) {
	var taken []*site
	released := false
	untaken := c.flow.Before(bci, func(bci int, thrown bool) bool {
		switch met := c.at[bci]; {
		case c.releases(bci, key):
			released = true
		case met != nil && met.key == key && met.acquires() && !thrown:
			taken = append(taken, met)
		default:
			return false
		}
		return true
	})
	switch {
	case len(taken) == 0:
		return claim{}, false
	case untaken || released || c.releases(bci, key):
		return claim{taken[0], possible}, true
	case c.releasesAfter(bci, key):
		return claim{taken[0], bracketed}, true
	case !slices.ContainsFunc(taken, func(s *site) bool { return !c.keepsStamp(s) || s.action == tries }):
		return claim{taken[0], unreleased}, true
	default:
		return claim{taken[0], possible}, true
	}
}

func (c *lockCode) releases(bci int, key string) bool {
	met := c.at[bci]
	return met != nil && (met.action == releasesAny || met.key == key && (met.action == releases || met.action == converts))
}

// releasesAfter reports whether a method releases a lock before it ends or takes the lock again.
func (c *lockCode) releasesAfter(bci int, key string) bool {
	released, taken := false, false
	ends := c.flow.After(bci, func(bci int, _ bool) bool {
		met, releases := c.at[bci], c.releases(bci, key)
		released, taken = released || releases, taken || met != nil && met.key == key && met.acquires()
		return releases
	})
	return released && !taken && !ends
}

// givesUp reports whether a site may have released, by a position, a hold that the method had not taken itself.
func (c *lockCode) givesUp(used *site, bci int) bool {
	if !c.releases(used.bci, used.key) {
		return false
	}
	passed := used.bci == bci
	c.flow.Before(bci, func(bci int, _ bool) bool {
		passed = passed || bci == used.bci
		return passed
	})
	return passed && c.flow.Before(used.bci, func(bci int, _ bool) bool {
		met := c.at[bci]
		return met != nil && met.key == used.key && met.acquires()
	})
}

// keepsStamp reports whether no other method gets the stamp of a hold, with which it might release the lock.
func (c *lockCode) keepsStamp(taken *site) bool {
	if taken.result == nil {
		return taken.stampless
	}
	return !slices.ContainsFunc(c.flow.Loads(taken.result.Index), func(load int) bool {
		return c.userOf(load) == nil && slices.Contains(c.flow.Stores(load, taken.result.Index), taken.result.Stores[0])
	})
}

// userOf returns the site whose stamp a bytecode loads, or nil.
func (c *lockCode) userOf(load int) *site {
	if index := slices.IndexFunc(c.sites, func(s *site) bool { return s.stamp != nil && s.stamp.BCI == load }); index >= 0 {
		return c.sites[index]
	}
	return nil
}

// carries reports whether the local that a site uses for its stamp has, at a position, that value and a use for it.
func (c *lockCode) carries(stamp *bytecode.Origin, bci int) bool {
	return stamp != nil && c.flow.Live(bci, stamp.Index) &&
		slices.ContainsFunc(c.flow.Stores(bci, stamp.Index), func(store int) bool { return slices.Contains(stamp.Stores, store) })
}

// maySpend reports whether the stamp in a slot may have been used to release its lock before a position.
func (c *lockCode) maySpend(slot, bci int) (spent bool) {
	loads := c.flow.Loads(slot)
	c.flow.Before(bci, func(bci int, thrown bool) bool {
		if slices.Contains(loads, bci) {
			user := c.userOf(bci)
			spent = spent || user == nil || user.action == releases
		}
		return !thrown && c.flow.StoresTo(bci, slot)
	})
	return spent
}
