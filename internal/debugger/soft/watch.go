package soft

import (
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/debugger/sdb"
)

// classWatch holds the program when a class is about to run, so that breakpoints can be planted in it.
// It is kept narrow, since each hold suspends every thread.
type classWatch struct {
	request sdb.Request
	all     bool
	names   []string
}

// plantedClass is a class of one loaded assembly.
type plantedClass struct {
	assembly sdb.AssemblyID
	token    cil.Token
}

// adjustWatch must come before the program resumes.
func (s *Session) adjustWatch() error {
	names, all := s.awaitedClasses()
	if all == s.watch.all && slices.Equal(names, s.watch.names) {
		return nil
	}
	err := s.conn.Clear(s.watch.request)
	s.watch = classWatch{all: all, names: names}
	if err == nil && all {
		s.watch.request, err = s.conn.SuspendOn(sdb.TypeLoad)
	} else if err == nil && len(names) > 0 {
		s.watch.request, err = s.conn.SuspendOn(sdb.TypeLoad, sdb.Named(names))
	}
	return err
}

// awaitedClasses names the classes in which a breakpoint has yet to be planted, or says that it could be any.
func (s *Session) awaitedClasses() (names []string, all bool) {
	for _, b := range s.breakpoints {
		for _, a := range s.loaded {
			if s.mustAsk(b.location, a) {
				return nil, true
			}
			for _, site := range b.planned[a.catalog] {
				if a.isCorlib() || b.plantedRows[plantedClass{a.id, site.class}] {
					continue
				}
				// The name of a generic instance holds its arguments.
				name := site.owner.Join("/")
				if strings.Contains(name, "`") || len(a.catalog.image.Reader().GenericParamNames(site.class)) > 0 {
					return nil, true
				}
				names = append(names, name)
			}
		}
	}
	return names, false
}

// mustAsk reports whether only the agent can tell if a location lies in an assembly.
func (s *Session) mustAsk(l Location, a *assembly) bool {
	switch {
	case a.catalog.covers(l):
		return false
	case s.inFramework(a):
		return a.catalog == nil && l.mayMeanFramework()
	default:
		return a.catalog == nil || s.child == nil // on another machine there may be symbols beside it
	}
}
