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
		code.sites = l.sitesOf(method, true)
		for _, found := range code.sites {
			code.at[found.bci] = found
		}
		return code
	})
}

// sitesOf lists a method's sites. With helpers, those include its calls of methods that only pass a use of a lock on.
func (l *reading) sitesOf(method *meta.Method, helpers bool) (sites []*site) {
	r, flow := l.Memory.Metadata().Reader(), l.Frames.Flow(method)
	if flow == nil {
		return nil
	}
	for target := range flow.Targets() {
		if target.Descriptor == "" {
			sites = append(sites, &site{bci: target.BCI, lock: flow.Operand(target.BCI, 0)})
			continue
		}
		if !slices.Contains(lockDescriptors, target.Descriptor) {
			continue
		}
		var found *site
		member := l.Objects.Meta.Member(r, method, meta.MethodOperand, target.Index)
		if helpers && member.Class == method.Class {
			found = l.helperSite(method, member, flow, target)
		}
		if action, known := actions[member.Name]; found == nil && known && !target.Static {
			stamped := member.Name != "tryLock" && strings.Contains(target.Descriptor, "J") || action == releasesAny
			found = &site{action: action, stamped: stamped, lock: flow.Operand(target.BCI, 0), stampless: !stamped || action == releasesAny}
		}
		if found != nil {
			found.place(flow, target)
			sites = append(sites, found)
		}
		if r.Err() != nil || len(sites) > mostSites {
			return nil
		}
	}
	sites = sites[:min(len(sites), mostSites)]
	for _, found := range sites {
		found.key = l.keyOf(method, found.lock)
	}
	return sites
}

// place ties a site to its call, and to the locals that have its stamps.
func (s *site) place(flow *bytecode.Flow, call bytecode.Target) {
	s.bci, s.stamp, s.result = call.BCI, nil, nil
	argument := 1
	if call.Static {
		argument = 0
	}
	if stamp := flow.Operand(s.bci, argument); strings.HasPrefix(call.Descriptor, "(J)") && stamp != nil && stamp.Source == bytecode.FromLocal {
		s.stamp = stamp
	}
	if dropped, store, slot, stored := flow.Result(s.bci); strings.HasSuffix(call.Descriptor, "J") {
		if s.stampless = dropped; stored {
			s.result = &bytecode.Origin{Index: slot, Stores: []int{store}}
		}
	}
}

// helperSite returns the one use of a lock that a short method of the caller's class always makes, as the caller would spell it.
func (l *reading) helperSite(caller *meta.Method, member meta.Member, flow *bytecode.Flow, call bytecode.Target) *site {
	const longestHelper = 48
	fields, _ := l.Objects.Meta.Fields(caller.Class)
	if !slices.ContainsFunc(fields, func(field meta.Field) bool { return strings.HasSuffix(field.Descriptor, "Lock;") }) {
		return nil
	}
	helper := l.methodOf(member)
	if helper == nil || helper.Pool != caller.Pool || helper.Code.Size() > longestHelper {
		return nil
	}
	sites := l.sitesOf(helper, false)
	if len(sites) != 1 || sites[0].action != takes && sites[0].action != releases ||
		l.Frames.Flow(helper).After(0, func(bci int, _ bool) bool { return bci == sites[0].bci }) {
		return nil
	}
	var this *bytecode.Origin
	if !call.Static {
		this = flow.Operand(call.BCI, 0)
	}
	sites[0].lock = rebased(sites[0].lock, this)
	return sites[0]
}

// rebased returns an origin in a callee as one in its caller, which gave it a receiver with that origin.
func rebased(origin, receiver *bytecode.Origin) *bytecode.Origin {
	switch {
	case origin == nil:
		return nil
	case origin.Source != bytecode.FromLocal:
		return &bytecode.Origin{Source: origin.Source, Index: origin.Index, Of: rebased(origin.Of, receiver)}
	case origin.Index == 0 && slices.Equal(origin.Stores, []int{bytecode.Entry}):
		return receiver
	default:
		return rebased(origin.Of, receiver)
	}
}

// methodOf finds the method that a member stands for in its class. It may be nil.
func (l *reading) methodOf(member meta.Member) *meta.Method {
	return memo.Get(l.methods, member, func() *meta.Method { return l.Objects.Meta.FindMethod(l.Memory.Metadata().Reader(), member) })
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
