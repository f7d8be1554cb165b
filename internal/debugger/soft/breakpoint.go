package soft

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/debugger/sdb"
	"corewalk/internal/lang/expr"
	"corewalk/internal/model"
)

// Terms say when a breakpoint stops the program.
type Terms struct {
	// Condition is an expression. A pass counts as a hit only if it is true.
	Condition string
	// HitCondition is a number with one of == (the default), >, >=, <, <= or % before it.
	HitCondition string
	// Temporary removes the breakpoint at its first stop.
	Temporary bool
	Disabled  bool
}

type breakpoint struct {
	id       int
	location Location
	terms    Terms
	test     *expr.Expression
	stopsAt  func(hits int) bool
	hits     int
	binding
}

var hitCondition = regexp.MustCompile(`^\s*(==?|[<>]=?|%)?\s*(\d{1,15})\s*$`)

func parseHitCondition(text string) (func(hits int) bool, error) {
	if strings.TrimSpace(text) == "" {
		return func(int) bool { return true }, nil
	}
	match := hitCondition.FindStringSubmatch(text)
	if match == nil {
		return nil, fmt.Errorf("%q is no hit count: write 3, >= 3 or %% 3", text)
	}
	n, err := strconv.Atoi(match[2])
	if err != nil || n == 0 && !strings.HasPrefix(match[1], ">") {
		return nil, fmt.Errorf("%q would never stop: hits count from 1", text)
	}
	return func(hits int) bool {
		switch op := match[1]; {
		case op == "%":
			return hits%n == 0
		case hits == n:
			return op != "<" && op != ">"
		default:
			return strings.HasPrefix(op, ">") && hits > n || strings.HasPrefix(op, "<") && hits < n
		}
	}, nil
}

func (b *breakpoint) setTerms(terms Terms) error {
	stopsAt, err := parseHitCondition(terms.HitCondition)
	if err != nil {
		return err
	}
	var test *expr.Expression
	if terms.Condition = strings.TrimSpace(terms.Condition); terms.Condition != "" {
		if test, err = expr.Parse(terms.Condition); err != nil {
			return err
		}
	}
	b.terms, b.test, b.stopsAt = terms, test, stopsAt
	return nil
}

func (b *breakpoint) describe() model.Breakpoint {
	described := model.Breakpoint{
		ID: b.id, Location: b.location.String(), Hits: b.hits, Places: slices.Clone(b.places), Problem: b.problem,
		Condition: b.terms.Condition, HitCondition: b.terms.HitCondition, Temporary: b.terms.Temporary, Disabled: b.terms.Disabled,
	}
	if len(b.places) == 0 && b.problem == "" {
		described.Problem = "no assembly loaded so far has such a method"
		if b.location.file != "" {
			described.Problem = "no assembly loaded so far has symbols for this file"
		}
	}
	return described
}

// Break sets a breakpoint. It stays pending until the code that it names is loaded.
func (s *Session) Break(location Location, terms Terms) (model.Breakpoint, error) {
	b := &breakpoint{id: s.lastBreakpoint + 1, location: location, binding: newBinding()}
	if err := b.setTerms(terms); err != nil {
		return model.Breakpoint{}, err
	}
	if err := s.whileSuspended(func() error { return s.bindEverywhere(b) }); err != nil {
		return model.Breakpoint{}, cmp.Or(err, s.unbind(b))
	}
	s.lastBreakpoint++
	s.breakpoints = append(s.breakpoints, b)
	return b.describe(), nil
}

func (s *Session) breakpoint(id int) (*breakpoint, error) {
	for _, b := range s.breakpoints {
		if b.id == id {
			return b, nil
		}
	}
	return nil, fmt.Errorf("there is no breakpoint %d", id)
}

// Change alters a breakpoint's terms. The function is also told the hits so far.
func (s *Session) Change(id int, alter func(terms *Terms, hits int)) (model.Breakpoint, error) {
	b, err := s.breakpoint(id)
	if err != nil {
		return model.Breakpoint{}, err
	}
	terms, wasDisabled := b.terms, b.terms.Disabled
	alter(&terms, b.hits)
	if err := b.setTerms(terms); err != nil {
		return model.Breakpoint{}, err
	}
	if terms.Disabled != wasDisabled {
		err = s.whileSuspended(func() error { return cmp.Or(s.unbind(b), s.bindEverywhere(b)) })
	}
	return b.describe(), err
}

// Remove removes a breakpoint.
func (s *Session) Remove(id int) error {
	b, err := s.breakpoint(id)
	if err != nil {
		return err
	}
	s.breakpoints = slices.DeleteFunc(s.breakpoints, func(other *breakpoint) bool { return other == b })
	return s.whileSuspended(func() error { return s.unbind(b) })
}

// Breakpoint describes one breakpoint.
func (s *Session) Breakpoint(id int) (model.Breakpoint, error) {
	b, err := s.breakpoint(id)
	if err != nil {
		return model.Breakpoint{}, err
	}
	return b.describe(), nil
}

// Breakpoints lists the breakpoints.
func (s *Session) Breakpoints() []model.Breakpoint {
	list := make([]model.Breakpoint, len(s.breakpoints))
	for i, b := range s.breakpoints {
		list[i] = b.describe()
	}
	return list
}

// BreakpointsAt lists the breakpoints in a method, or on a line, however they were set.
func (s *Session) BreakpointsAt(l Location) []model.Breakpoint {
	var list []model.Breakpoint
	for _, b := range s.breakpoints {
		asSet := b.location.line == l.line && b.location.method == l.method && endsWith(b.location.owner, l.owner) &&
			(l.file == "" || l.fit(b.location.file) > 0) && (l.params == nil || slices.Equal(l.params, b.location.params))
		if asSet || slices.ContainsFunc(b.sites, l.holds) {
			list = append(list, b.describe())
		}
	}
	return list
}

func (l Location) holds(s site) bool {
	if l.file != "" {
		return l.line == s.point.Line && l.fit(s.point.File) > 0
	}
	return len(l.sites([]*candidate{s.candidate})) > 0
}

// countHits counts a thread's arrival at some breakpoints, and returns a stop if any of them asks for one.
func (s *Session) countHits(breakpoints []*breakpoint, thread sdb.ObjectID) (*model.Stop, error) {
	stop := &model.Stop{Reason: model.StopBreakpoint}
	for _, b := range breakpoints {
		holds, err := s.conditionHolds(b, thread)
		if err != nil {
			// Running on would hide the mistake behind a breakpoint that is never hit.
			stop.Problem = fmt.Sprintf("The condition of breakpoint %d can't be tested: %v", b.id, err)
			stop.Breakpoints = append(stop.Breakpoints, b.id)
		}
		if !holds {
			continue
		}
		if b.hits++; !b.stopsAt(b.hits) {
			continue
		}
		stop.Breakpoints = append(stop.Breakpoints, b.id)
		if b.terms.Temporary {
			s.breakpoints = slices.DeleteFunc(s.breakpoints, func(other *breakpoint) bool { return other == b })
			if err := s.unbind(b); err != nil {
				return nil, err
			}
		}
	}
	if len(stop.Breakpoints) == 0 {
		return nil, nil
	}
	return stop, nil
}

func (s *Session) conditionHolds(b *breakpoint, thread sdb.ObjectID) (bool, error) {
	if b.test == nil {
		return true, nil
	}
	scope, err := s.scope(thread, 0)
	if err != nil {
		return false, err
	}
	return b.test.Holds(scope)
}
