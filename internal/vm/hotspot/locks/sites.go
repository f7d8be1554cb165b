package locks

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/memo"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/meta"
)

// action is what a bytecode does with a lock.
type action uint8

const (
	enters action = iota // a monitor
	takes
	tries
	converts
	releases
	// releasesAny lets go of a hold that may be another's.
	releasesAny
	validates
)

// actions has the methods of Lock and StampedLock.
var actions = map[string]action{
	"lock": takes, "lockInterruptibly": takes, "readLock": takes, "readLockInterruptibly": takes, "writeLock": takes, "writeLockInterruptibly": takes,
	"tryLock": tries, "tryReadLock": tries, "tryWriteLock": tries, "tryConvertToReadLock": converts, "tryConvertToWriteLock": converts,
	"unlock": releases, "unlockRead": releases, "unlockWrite": releases, "tryConvertToOptimisticRead": releases,
	"tryUnlockRead": releasesAny, "tryUnlockWrite": releasesAny, "validate": validates,
}

// lockDescriptors has their types, which spares reading the names of most other calls.
var lockDescriptors = []string{"()V", "()Z", "()J", "(J)V", "(J)Z", "(J)J", "(JLjava/util/concurrent/TimeUnit;)Z", "(JLjava/util/concurrent/TimeUnit;)J"}

// viewGetters has the methods that return another face of the same lock.
var viewGetters = []string{"readLock", "writeLock", "asReadLock", "asWriteLock", "asReadWriteLock"}

// site is a bytecode that uses what may be a lock.
type site struct {
	bci    int
	action action
	lock   *bytecode.Origin
	// key is equal for the sites of a method that spell their lock alike.
	key string
	// stamp is the local that the call is given, or nil. result is the one in which it leaves a stamp.
	stamp, result *bytecode.Origin
	// stampless says that the call returns no stamp, or that nothing keeps it.
	stampless bool
	// stamped says that the method is StampedLock's own, and none of Lock's.
	stamped bool
}

func (s *site) acquires() bool { return s.action == takes || s.action == tries }

// isVariable reports whether the site's lock is a parameter or a local that was not loaded from a field.
func (s *site) isVariable() bool { return s.key != "" && !strings.Contains(s.key, ".") }

// lockCode is what a method's bytecode does with locks.
type lockCode struct {
	flow  *bytecode.Flow
	sites []*site
	at    map[int]*site
	// claims is keyed by a position's bytecode index.
	claims map[int][]claim
}

// mostSites bounds the work for one method, each of whose sites takes walks over all its code.
const mostSites = 64

// codeOf returns a method's use of locks. One that can't be read has no sites.
func (l *reading) codeOf(method *meta.Method) *lockCode {
	return memo.Get(l.code, method, func() *lockCode {
		code := &lockCode{flow: l.Frames.Flow(method), at: map[int]*site{}, claims: map[int][]claim{}}
		if code.flow == nil {
			return code
		}
		for target := range code.flow.Targets() {
			found, ok := l.siteOf(method, code.flow, target)
			if !ok || len(code.sites) > mostSites {
				return &lockCode{}
			}
			if found != nil {
				code.sites, code.at[found.bci] = append(code.sites, found), found
			}
		}
		return code
	})
}

// siteOf returns nil for a call that has nothing to do with locks.
func (l *reading) siteOf(method *meta.Method, flow *bytecode.Flow, target bytecode.Target) (_ *site, readable bool) {
	r, found := l.Memory.Metadata().Reader(), &site{bci: target.BCI}
	if target.Descriptor != "" {
		if !slices.Contains(lockDescriptors, target.Descriptor) {
			return nil, true
		}
		name := l.Objects.Meta.Member(r, method, meta.MethodOperand, target.Index).Name
		action, known := actions[name]
		if !known {
			return nil, r.Err() == nil
		}
		found.action, found.stamped = action, name != "tryLock" && strings.Contains(target.Descriptor, "J") || action == releasesAny
	}
	found.lock = flow.Operand(found.bci, 0)
	found.key = l.keyOf(method, found.lock)
	if stamp := flow.Operand(found.bci, 1); strings.HasPrefix(target.Descriptor, "(J)") && stamp != nil && stamp.Source == bytecode.FromLocal {
		found.stamp = stamp
	}
	dropped, store, slot, stored := flow.Result(found.bci)
	if found.stampless = dropped || !strings.HasSuffix(target.Descriptor, "J"); stored && !found.stampless {
		found.result = &bytecode.Origin{Index: slot, Stores: []int{store}}
	}
	return found, true
}

// keyOf spells an origin, without the views and the copies in locals that lead from a lock. It is empty for an unknown one.
func (l *reading) keyOf(method *meta.Method, origin *bytecode.Origin) string {
	if origin == nil {
		return ""
	}
	of := l.keyOf(method, origin.Of)
	switch {
	case origin.Source == bytecode.FromLocal && of == "":
		return fmt.Sprint(origin.Index, origin.Stores)
	case origin.Source == bytecode.FromLocal, l.isView(method, origin):
		return of
	default:
		return fmt.Sprint(of, ".", origin.Source, origin.Index)
	}
}

func (l *reading) isView(method *meta.Method, origin *bytecode.Origin) bool {
	if origin.Source != bytecode.FromCall {
		return false
	}
	member := l.Objects.Meta.Member(l.Memory.Metadata().Reader(), method, meta.MethodOperand, origin.Index)
	return slices.Contains(viewGetters, member.Name) && member.Class != nil && strings.HasPrefix(member.Class.Name, locksPackage)
}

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
	case !slices.ContainsFunc(taken, func(s *site) bool { return !c.keepsStamp(s) }) && c.releasesAfter(bci, key):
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

// releasesAfter reports whether a method can't end without releasing a lock, and can release it.
func (c *lockCode) releasesAfter(bci int, key string) bool {
	found := false
	ends := c.flow.After(bci, func(bci int, _ bool) bool {
		found = found || c.releases(bci, key)
		return c.releases(bci, key)
	})
	return found && !ends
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
