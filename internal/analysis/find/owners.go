package find

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// Ownership says what holds a match.
type Ownership struct {
	// Owners has the nearest few, with fields first. More says that there are others.
	Owners []heapgraph.Owner
	More   bool
	// Strength is that of the firmest reference that is not strong, if there is one and no owner.
	Strength heap.Strength
}

// IsGarbage reports whether nothing holds the match.
func (o Ownership) IsGarbage() bool { return len(o.Owners) == 0 && o.Strength == heap.Strong }

func (o Ownership) rank() int {
	switch {
	case len(o.Owners) > 0:
		return 0
	case o.IsGarbage():
		return 2
	default:
		return 1
	}
}

const (
	mostOwners = 3
	// mostReferrers bounds those that are followed from one object.
	mostReferrers = 16
	// Past these, the heap's graph is quicker: steps and objects on the way from one match, and walks of the heap in all.
	mostSteps, mostPassed, mostWalks = 32, 1024, 6
)

// trail is an object on the way from an owner to a match.
type trail struct {
	heap.Object
	// slot leads to next, which is nil for the match.
	slot heap.Slot
	next *trail
}

// ownerKind orders owners by what they explain.
type ownerKind uint8

const (
	byField ownerKind = iota
	byLastingRoot
	byLocalRoot
	ownerKinds
)

// climb follows the references to one match backwards, breadth first, until it comes to a field.
type climb struct {
	// strength and more are as in Ownership.
	strength heap.Strength
	more     bool
	level    []*trail
	passed   map[mem.Addr]bool
	owners   [ownerKinds][]heapgraph.Owner
	// partial says that it has left some referrers out.
	partial bool
}

// ownerFinder takes a step of all climbs with one walk.
type ownerFinder struct {
	*search
	classes []heap.Class
	// roots is sorted by object.
	roots []heap.Root
}

func (s *search) findOwners(ctx context.Context, classes []heap.Class, matches []heap.Object) ([]Ownership, error) {
	if len(matches) == 0 {
		return nil, nil
	}
	s.Progress.Update("Finding owners", 0, 0)
	f := &ownerFinder{s, classes, slices.Clone(s.Roots())}
	slices.SortStableFunc(f.roots, func(a, b heap.Root) int { return cmp.Compare(a.Object, b.Object) })
	climbs := make([]climb, len(matches))
	for i, match := range matches {
		climbs[i] = climb{level: []*trail{{Object: match}}, passed: map[mem.Addr]bool{match.Addr: true}}
	}
	for step := 0; step < mostSteps && s.index.reread <= mostWalks*s.index.size; step++ {
		targets := map[mem.Addr]bool{}
		for i := range climbs {
			f.takeRoots(&climbs[i])
			for _, t := range climbs[i].level {
				targets[t.Addr] = true
			}
		}
		if len(targets) == 0 {
			break
		}
		referrers, err := f.referrersOf(ctx, targets)
		if err != nil {
			return nil, err
		}
		for i := range climbs {
			f.takeReferrers(&climbs[i], referrers)
		}
	}
	lost := map[mem.Addr]*climb{}
	for i := range climbs {
		if climbs[i].isLost() {
			lost[matches[i].Addr] = &climbs[i]
		}
	}
	if len(lost) > 0 {
		if err := f.askGraph(ctx, lost); err != nil {
			return nil, err
		}
	}
	all := make([]Ownership, len(climbs))
	for i := range climbs {
		all[i] = climbs[i].result()
	}
	return all, nil
}

// takeRoots notes the roots of a climb's level. Past the match itself, it goes no further from what a lasting root holds.
func (f *ownerFinder) takeRoots(c *climb) {
	c.level = slices.DeleteFunc(c.level, func(t *trail) (isHeld bool) {
		i, _ := slices.BinarySearchFunc(f.roots, t.Addr, func(root heap.Root, addr mem.Addr) int { return cmp.Compare(root.Object, addr) })
		for ; i < len(f.roots) && f.roots[i].Object < t.Addr.Add(t.Size); i++ {
			root := &f.roots[i]
			name := heap.Spelling{Name: root.Name, Display: cmp.Or(root.Display, root.Name)}
			switch {
			case root.Object != t.Addr && !root.Guess:
			case root.Strength != heap.Strong:
				c.noteWeak(root.Strength)
			case root.Local || root.Guess:
				c.add(byLocalRoot, f.ownerOf(name, t))
			default:
				c.add(lastingKind(name), f.ownerOf(name, t))
				isHeld = t.next != nil
			}
		}
		return isHeld
	})
}

// lastingKind takes the name of a root, or of a reference from a class or a loader.
func lastingKind(name heap.Spelling) ownerKind {
	if strings.HasPrefix(name.Name, "static ") {
		return byField
	}
	return byLastingRoot
}

// takeReferrers moves a climb to its next level, or ends it.
func (f *ownerFinder) takeReferrers(c *climb, referrers map[mem.Addr][]referrer) {
	var next []*trail
	for _, t := range c.level {
		all := referrers[t.Addr]
		if len(all) > mostReferrers {
			c.partial, c.more = true, c.more || all[mostReferrers].canOwn
		}
		for _, r := range all[:min(len(all), mostReferrers)] {
			switch class := &f.classes[r.Class]; {
			case r.strength != heap.Strong:
				c.noteWeak(r.strength)
			case r.canOwn:
				owner := f.ownerOf(f.SlotName(r.Addr, r.Class, r.slot), t)
				if class.Kind == heap.Scope {
					c.add(lastingKind(owner.Root), owner)
				} else {
					owner.Class, owner.Address = class.Spelling, r.Addr
					c.add(byField, owner)
				}
			case len(c.passed) == mostPassed:
				c.partial = true
			case !c.passed[r.Addr]:
				c.passed[r.Addr], next = true, append(next, &trail{r.Object, r.slot, t})
			}
		}
	}
	if c.level = next; len(c.owners[byField]) > 0 {
		c.level = nil
	}
}

// ownerOf returns the owner whose reference leads to the start of a trail.
func (f *ownerFinder) ownerOf(reference heap.Spelling, t *trail) heapgraph.Owner {
	path := heapgraph.Path{Root: reference}
	for ; t.next != nil; t = t.next {
		name := f.SlotName(t.Addr, t.Class, t.slot)
		if last := len(path.Steps) - 1; last >= 0 && path.Steps[last].Spelling == name {
			path.Steps[last].Repeats++
		} else {
			path.Steps = append(path.Steps, heapgraph.Step{Spelling: name, Repeats: 1})
		}
	}
	return heapgraph.Owner{Path: path}
}

// add keeps the nearest of the owners that are the same reference, and one more of a kind than can be shown.
func (c *climb) add(kind ownerKind, owner heapgraph.Owner) {
	if len(c.owners[kind]) <= mostOwners && !slices.ContainsFunc(slices.Concat(c.owners[:]...), func(o heapgraph.Owner) bool {
		return o.Root == owner.Root && o.Address == owner.Address
	}) {
		c.owners[kind] = append(c.owners[kind], owner)
	}
}

func (c *climb) noteWeak(strength heap.Strength) {
	c.strength = min(cmp.Or(c.strength, strength), strength)
}

// isLost reports whether a climb was given up before it came to anything that lasts.
func (c *climb) isLost() bool {
	return (c.partial || len(c.level) > 0) && len(c.owners[byField])+len(c.owners[byLastingRoot]) == 0
}

// askGraph finishes lost climbs, which are keyed by their match.
func (f *ownerFinder) askGraph(ctx context.Context, lost map[mem.Addr]*climb) error {
	graph, err := f.Graph(ctx)
	if err != nil {
		return err
	}
	owners, err := graph.Owners(ctx)
	if err != nil {
		return err
	}
	defer owners.Free()
	var unreached []mem.Addr
	for match, c := range lost {
		if owners.Reaches(match) {
			c.add(byField, owners.OwnerOf(match))
		} else {
			unreached = append(unreached, match)
		}
	}
	if unreached == nil {
		return nil
	}
	strengths, err := owners.WeakStrengths(ctx, unreached)
	for _, match := range unreached {
		lost[match].strength = strengths[match]
	}
	return err
}

func (c *climb) result() Ownership {
	all := slices.Concat(c.owners[:]...)
	if len(all) == 0 {
		return Ownership{Strength: c.strength}
	}
	return Ownership{Owners: all[:min(len(all), mostOwners)], More: c.more || len(all) > mostOwners}
}

// referrer is an object with one of its references.
type referrer struct {
	heap.Object
	slot     heap.Slot
	strength heap.Strength
	canOwn   bool
}

// compareReferrers puts those first that tell the most.
func compareReferrers(a, b referrer) int {
	if a.canOwn != b.canOwn && a.strength == b.strength {
		if a.canOwn {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.strength, b.strength), cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.slot, b.slot))
}

// referrerList gathers the first referrers of each target, and one more than are followed.
type referrerList struct {
	classes []heap.Class
	targets map[mem.Addr]bool
	found   map[mem.Addr][]referrer
}

func (l *referrerList) visit(from *heap.Object, ref *heap.Reference) {
	if l.targets[ref.Target] {
		l.add(ref.Target, referrer{*from, ref.Slot, ref.Strength, heapgraph.CanOwn(&l.classes[from.Class])})
	}
}

func (l *referrerList) add(target mem.Addr, r referrer) {
	list := l.found[target]
	if len(list) > mostReferrers && compareReferrers(r, list[mostReferrers]) > 0 {
		return
	}
	if i, known := slices.BinarySearchFunc(list, r, compareReferrers); !known {
		l.found[target] = slices.Insert(list[:min(len(list), mostReferrers)], i, r)
	}
}

func (f *ownerFinder) referrersOf(ctx context.Context, targets map[mem.Addr]bool) (map[mem.Addr][]referrer, error) {
	newList := func() *referrerList { return &referrerList{f.classes, targets, map[mem.Addr][]referrer{}} }
	lists, err := visitReferrers(ctx, f.index, f.index.regionsOf(maps.Keys(targets)), true, newList)
	all := newList()
	for _, own := range lists {
		for target, referrers := range own.found {
			for _, r := range referrers {
				all.add(target, r)
			}
		}
	}
	return all.found, err
}
