package soft

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/model"
)

// A breakpoint is planned when its assembly loads, and planted when its class is about to run.
// Planting sooner would make Mono load the class, and what it refers to, before the program has
// installed its own ways of finding assemblies; Mono never retries such a failure.

// binding is what a breakpoint has come to mean in one run of the program.
type binding struct {
	// planned holds the sites in each catalog that has been searched.
	planned map[*catalog][]site
	// planted and plantedRows hold the classes that have been seen to.
	planted     map[sdb.TypeID]bool
	plantedRows map[plantedClass]bool
	requests    []sdb.Request
	spots       map[spot]bool

	sites   []site
	places  []model.Frame
	problem string
}

// spot is an instruction, in whichever AppDomain and generic instance.
type spot struct {
	mvid   string
	method cil.Token
	offset int
}

func newBinding() binding {
	return binding{
		planned: map[*catalog][]site{}, spots: map[spot]bool{},
		planted: map[sdb.TypeID]bool{}, plantedRows: map[plantedClass]bool{},
	}
}

func (b *binding) addPlace(s site, place model.Frame) {
	if !slices.ContainsFunc(b.places, func(known model.Frame) bool { return known.Signature == place.Signature && known.Line == place.Line }) {
		b.sites, b.places, b.problem = append(b.sites, s), append(b.places, place), ""
	}
}

func (s *Session) unbind(b *breakpoint) error {
	requests := b.requests
	b.binding = newBinding()
	if s.over() {
		return nil
	}
	return s.conn.Clear(requests...)
}

// bindEverywhere catches a breakpoint up with the assemblies and classes that are there.
func (s *Session) bindEverywhere(b *breakpoint) error {
	if s.program != nil {
		b.plan(s.program, false)
	}
	if s.over() {
		return nil
	}
	for _, a := range s.loaded {
		if err := s.bindAssembly(b, a); err != nil {
			return err
		}
	}
	for _, class := range s.classes {
		if err := s.bindClass(b, class); err != nil {
			return err
		}
	}
	return nil
}

// covers reports whether a catalog has all that is needed to find a location.
func (c *catalog) covers(l Location) bool { return c != nil && (l.file == "" || c.symbols != nil) }

func (b *breakpoint) plan(c *catalog, framework bool) []site {
	sites, done := b.planned[c]
	if done || !c.covers(b.location) || framework && !b.location.mayMeanFramework() {
		return sites
	}
	candidates := c.candidates(b.location)
	sites = b.location.sites(candidates)
	b.planned[c] = sites
	for _, s := range sites {
		b.addPlace(s, c.place(s))
	}
	if len(b.places) == 0 && len(candidates) > 0 && !framework {
		b.problem = whyNone(b.location, candidates, c.name)
	}
	return sites
}

func whyNone(l Location, candidates []*candidate, assembly string) string {
	switch {
	case l.file == "" && candidates[0].code.Size == 0:
		return fmt.Sprintf("%s.%s has no managed code", candidates[0].owner, candidates[0].name)
	case l.file == "":
		return fmt.Sprintf("no overload in %s takes these types", assembly)
	}
	for _, fits := range l.closestFiles(candidates) {
		if fits {
			return fmt.Sprintf("%s has no code at or after line %d", assembly, l.line)
		}
	}
	return fmt.Sprintf("%s was built from another %s", assembly, debugger.BaseName(l.file))
}

func (s *Session) bindAssembly(b *breakpoint, a *assembly) error {
	sites := b.plan(a.catalog, s.inFramework(a))
	if !a.isCorlib() {
		return nil
	}
	// Some of its classes ran before the agent reported any.
	var classes []string
	for _, site := range sites {
		classes = append(classes, site.owner.String())
	}
	if a.catalog == nil && len(b.location.owner) > 0 {
		classes = append(classes, strings.Join(b.location.owner, "."))
	}
	for _, name := range slices.Compact(classes) {
		class, err := s.conn.LoadType(a.id, name)
		if err == nil && class != 0 {
			err = s.bindClass(b, class)
		}
		if unlessRefused(err) != nil {
			return err
		}
	}
	return nil
}

func (s *Session) bindClass(b *breakpoint, class sdb.TypeID) error {
	return unlessRefused(s.plantIn(b, class)) // after a refusal, most likely its AppDomain is gone
}

func (s *Session) plantIn(b *breakpoint, class sdb.TypeID) error {
	class, t, err := s.definition(class)
	if err != nil || b.planted[class] || t.Token.IsNull() || t.Element != 0 {
		return err
	}
	b.planted[class], b.plantedRows[plantedClass{t.Assembly, t.Token}] = true, true
	a, err := s.assemblyInfo(t.Assembly)
	if err != nil {
		return err
	}
	var methods []*method
	var sites []site
	if a.catalog.covers(b.location) {
		sites, methods, err = s.plannedSites(b, a, class, t.Token)
	} else if s.mustAsk(b.location, a) {
		sites, methods, err = s.askedSites(b, class)
	}
	if err != nil || b.terms.Disabled {
		return err
	}
	for i, site := range sites {
		request, err := s.conn.SuspendOn(sdb.Breakpoint, sdb.At(methods[i].id, site.point.Offset))
		if refused(err) {
			b.problem = fmt.Sprintf("%s: %v", methods[i].FullName(), err)
			continue
		} else if err != nil {
			return err
		}
		b.requests = append(b.requests, request)
		b.spots[spot{a.mvid, methods[i].Token, site.point.Offset}] = true
	}
	return nil
}

// plannedSites finds the methods of a class that hold sites from its catalog.
func (s *Session) plannedSites(b *breakpoint, a *assembly, class sdb.TypeID, token cil.Token) (sites []site, methods []*method, err error) {
	r := a.catalog.image.Reader()
	for _, planned := range b.plan(a.catalog, s.inFramework(a)) {
		if planned.class != token {
			continue
		}
		ids, err := s.methodsOf(class)
		if err != nil {
			return nil, nil, err
		}
		// Mono lists a class's methods in the order of their rows.
		index := slices.Index(slices.Collect(r.Methods(token).All()), planned.token)
		if index < 0 || index >= len(ids) {
			continue
		}
		m, err := s.methodInfo(ids[index])
		if err != nil {
			return nil, nil, err
		}
		if m.Token == planned.token {
			sites, methods = append(sites, planned), append(methods, m)
		}
	}
	return sites, methods, nil
}

// headerLines is how far above a class's first line of code a breakpoint still belongs to that class.
const headerLines = 3

// askedSites finds sites in a class that has no catalog, such as one on another machine or loaded from bytes.
func (s *Session) askedSites(b *breakpoint, class sdb.TypeID) (sites []site, methods []*method, err error) {
	l := b.location
	if l.file != "" {
		files, err := s.sourceFiles(class)
		// A class whose only code is in state machines has no files of its own; those are seen to as they run.
		if !slices.ContainsFunc(files, func(file string) bool { return l.fit(file) > 0 }) {
			return nil, nil, err
		}
	}
	candidates, err := s.askedCandidates(l, class, 0)
	if err != nil {
		return nil, nil, err
	}
	reaches := l.file == "" || slices.ContainsFunc(candidates, func(c *candidate) bool {
		return slices.ContainsFunc(c.code.Points, func(p sdb.Point) bool { return p.Line <= l.line+headerLines && l.fit(p.File) > 0 })
	})
	for _, found := range l.sites(candidates) {
		// A class that loads later must not move the breakpoint to a further line of the same file.
		later := slices.ContainsFunc(b.sites, func(known site) bool {
			return l.file != "" && known.point.File == found.point.File && known.point.Line < found.point.Line
		})
		if !reaches || later {
			continue
		}
		m, err := s.methodInfo(found.id)
		if err != nil {
			return nil, nil, err
		}
		b.addPlace(found, m.frame(found.point))
		sites, methods = append(sites, found), append(methods, m)
	}
	return sites, methods, nil
}

// askedCandidates lists the methods of a class and of those nested in it, which hold its lambdas and state machines.
func (s *Session) askedCandidates(l Location, class sdb.TypeID, depth int) ([]*candidate, error) {
	t, err := s.typeInfo(class)
	if err != nil {
		return nil, err
	}
	owner := typePath(t)
	if names := ownerNames(owner); depth > maxNesting || l.file == "" && !endsWith(names, l.owner) {
		return nil, nil
	}
	ids, err := s.methodsOf(class)
	if err != nil {
		return nil, err
	}
	var candidates []*candidate
	for _, id := range ids {
		c := &candidate{owner: owner, id: id, params: func() []string { return s.shortParams(id) }}
		if c.name, err = s.methodName(id); err == nil && (l.file != "" || l.names(owner, c.name)) {
			c.code, err = s.codeOf(id)
			candidates = append(candidates, c)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, nested := range t.Nested {
		more, err := s.askedCandidates(l, nested, depth+1)
		if unlessRefused(err) != nil {
			return nil, err
		}
		candidates = append(candidates, more...)
	}
	return candidates, nil
}

// maxNesting bounds classes within classes.
const maxNesting = 8

func (s *Session) shortParams(id sdb.MethodID) []string {
	types, _ := s.paramTypes(id) // a lost connection shows at the next call
	short := make([]string, len(types))
	for i, t := range types {
		short[i] = t.Short()
	}
	return short
}
