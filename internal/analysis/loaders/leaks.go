package loaders

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"corewalk/internal/model"
)

// Leak is loaders of the same code that should have gone.
type Leak struct {
	// Name is that of the application, or else of one of its classes. It is empty if they define none.
	Name     string
	Evidence Evidence
	Loaders  []*Loader
	// InUse are the other loaders of that code.
	InUse []*Loader
}

// Evidence says why loaders count as leaked.
type Evidence uint8

// The kinds of evidence.
const (
	// Stopped loaders were stopped or closed by the program.
	Stopped Evidence = iota
	// Repeated loaders have the same classes, and are held in the same way.
	Repeated
	// Piled loaders are very many, with numbered classes or with none, and are held in the same way.
	Piled
)

// How many loaders make a leak, where nothing marks them as stopped.
const (
	leastCopies = 3
	leastPiled  = 100
	// A system of modules has hundreds of loaders that have defined nothing yet.
	leastEmpty = 1000
)

// leaksAmong takes the live loaders of one kind.
func leaksAmong(alive []*Loader) (leaks []Leak) {
	if len(alive) == 0 || alive[0].Permanent || alive[0].Internal {
		return nil
	}
	add := func(leak Leak) {
		if len(leak.Loaders) == 0 {
			return
		}
		for _, loader := range leak.Loaders {
			loader.leaked = true
		}
		leaks = append(leaks, leak)
	}
	for _, copies := range sameCode(alive) {
		stopped, others := split(copies, func(l *Loader) bool { return l.State == model.LoaderStopped || l.State == model.LoaderClosed })
		unmarked, _ := split(others, func(l *Loader) bool { return l.State == model.LoaderUnmarked })
		repeated := heldAlike(unmarked, leastCopies)
		_, inUse := split(others, setOf(repeated))
		add(Leak{nameOf(stopped), Stopped, stopped, inUse})
		add(Leak{nameOf(repeated), Repeated, repeated, inUse})
	}
	byShape := map[string][]*Loader{}
	for _, loader := range alive {
		if !loader.leaked && loader.State != model.LoaderRunning {
			shape := serialNumber.ReplaceAllString(loader.outerClass(), "*")
			byShape[shape] = append(byShape[shape], loader)
		}
	}
	for _, shape := range slices.Sorted(maps.Keys(byShape)) {
		least := leastPiled
		if shape == "" {
			least = leastEmpty
		}
		add(Leak{Name: shape, Evidence: Piled, Loaders: heldAlike(byShape[shape], least)})
	}
	return leaks
}

// serialNumber matches the counter or hash in the name of a script or of a generated subclass.
var serialNumber = regexp.MustCompile(`[0-9a-f]{6,}|[0-9]+`)

// outerClass returns the shortest name, or nothing.
func (l *Loader) outerClass() string {
	if len(l.names) == 0 {
		return ""
	}
	return slices.MinFunc(l.names, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
}

// nameOf prefers a name that all the copies have.
func nameOf(copies []*Loader) string {
	if len(copies) == 0 {
		return ""
	}
	first := copies[0]
	if first.Application != "" && !slices.ContainsFunc(copies, func(l *Loader) bool { return l.Application != first.Application }) {
		return first.Application
	}
	return cmp.Or(first.outerClass(), first.Application)
}

// heldAlike returns the loaders that pile up somewhere, if there are at least so many. It leaves out the few that the
// program also holds in a way of their own, as it does the copy that it uses.
func heldAlike(loaders []*Loader, least int) []*Loader {
	if len(loaders) < least {
		return nil
	}
	counts := countWays(loaders)
	ownWays := func(l *Loader) (own int) {
		for _, entry := range l.Entries {
			if counts[entry.Way] == 1 {
				own++
			}
		}
		return own
	}
	alike, _ := split(loaders, func(l *Loader) bool { return ownWays(l) < len(l.Entries) })
	if special, others := split(alike, func(l *Loader) bool { return ownWays(l) > 0 }); len(special) < len(others) {
		alike = others
	} else if len(special) > 1 {
		// Many have some. The copy in use is then the one that has the most.
		most := ownWays(slices.MaxFunc(special, func(a, b *Loader) int { return cmp.Compare(ownWays(a), ownWays(b)) }))
		if top, rest := split(alike, func(l *Loader) bool { return ownWays(l) == most }); len(top) == 1 {
			alike = rest
		}
	}
	if len(alike) < least-1 {
		return nil
	}
	return alike
}

func split(loaders []*Loader, test func(*Loader) bool) (passed, failed []*Loader) {
	for _, loader := range loaders {
		if test(loader) {
			passed = append(passed, loader)
		} else {
			failed = append(failed, loader)
		}
	}
	return passed, failed
}

func setOf(loaders []*Loader) func(*Loader) bool {
	set := map[*Loader]bool{}
	for _, loader := range loaders {
		set[loader] = true
	}
	return func(l *Loader) bool { return set[l] }
}
