// Package resolve finds the names and lines of the managed frames that Mono prints, in the files that have their identity.
package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
	"corewalk/internal/cil/query"
	"corewalk/internal/cil/sym"
	"corewalk/internal/model"
)

// A Resolver resolves frames against the files of a set.
type Resolver struct {
	set      *files.Set
	modules  map[cil.GUID]*module
	resolved map[Frame]Answer // logs repeat their frames
	gaps     []model.Gap
}

// New returns a Resolver that searches the folders of set.
func New(set *files.Set) *Resolver {
	return &Resolver{set: set, modules: map[cil.GUID]*module{}, resolved: map[Frame]Answer{}}
}

// Gaps returns what kept frames from their lines, other than files that are simply absent.
func (s *Resolver) Gaps() []model.Gap { return s.gaps }

// A Frame is what the input says about a managed frame.
type Frame struct {
	MVID, AOTID cil.GUID
	// A trace names the method, and a crash report gives its token.
	Signature string
	Token     cil.Token

	Offset int // in IL, unless Native is set; -1 if it is unknown
	Native bool
	Index  int // of an AOT compilation

	// Caller is false for the youngest frame of a stack.
	Caller bool
	// Starting says that the callee is an async method builder's Start, so that
	// the name means the async method itself, and not its MoveNext.
	Starting bool
}

// An Answer is what the files add to a frame.
type Answer struct {
	Module, MVID, Token string
	// Method is the whole name, as C# writes it.
	Class, Function, Method string
	Offset                  *int
	File                    string
	Line, Column            int
	// Unresolved says why there is no line, and which identity is missing.
	Unresolved string
}

const (
	maxCached = 1 << 16
	maxGaps   = 100
)

// Resolve answers as much of a frame as the files at hand allow.
func (s *Resolver) Resolve(f Frame) Answer {
	if known, ok := s.resolved[f]; ok {
		return known
	}
	answer, err := s.locate(f)
	answer.MVID = f.MVID.Compact()
	if err != nil {
		answer.Unresolved = err.Error()
		if _, absent := errors.AsType[absentError](err); !absent {
			s.addGap(files.Gap("lines for MVID "+answer.MVID, err))
		}
	}
	if len(s.resolved) == maxCached { // a log may go on for ever, and bring ever new MVIDs
		clear(s.resolved)
		clear(s.modules)
	}
	s.resolved[f] = answer
	return answer
}

func (s *Resolver) addGap(gap model.Gap) {
	same := func(other model.Gap) bool { return other.What == gap.What && other.Why.Error() == gap.Why.Error() }
	if len(s.gaps) < maxGaps && !slices.ContainsFunc(s.gaps, same) {
		s.gaps = append(s.gaps, gap)
	}
}

// The fixes for a frame that does not fit the files at hand.
const (
	fixTrace    model.Fix = "give the trace as Mono printed it, and the files of the build that ran"
	fixAOTBuild model.Fix = "offer the whole .msym folder of the build that ran"
)

// errElsewhere rules out an overload.
var errElsewhere = model.Because("the frame's offset is not at one of its instructions", fixTrace)

func (s *Resolver) locate(f Frame) (Answer, error) {
	m := s.module(f.MVID)
	if f.Signature == "" {
		return s.locateIn(m, f, f.Token)
	}
	if m.assembly == nil {
		return Answer{}, m.err
	}
	name, params, _ := query.CutParams(f.Signature)
	var found []Answer
	failure := model.WithFix(fmt.Errorf("%s has no method %s", m.assembly.Path, f.Signature), fixTrace)
	for _, method := range m.findMethods(strings.TrimSpace(name), params) {
		if moved, ok := m.assembly.MoveNext(method, cil.AsyncMethod, cil.AsyncIteratorMethod); ok && !f.Starting {
			method = moved // Mono 6 prints the async method's name with an offset in its MoveNext
		}
		switch answer, err := s.locateIn(m, f, method); {
		case errors.Is(err, errElsewhere):
			failure = fmt.Errorf("%s: %w", answer.Method, err)
		case err != nil:
			return answer, err
		default:
			found = append(found, answer)
		}
	}
	if len(found) == 0 {
		return Answer{}, failure
	}
	if i := slices.IndexFunc(found, func(other Answer) bool { return other.File != found[0].File || other.Line != found[0].Line }); i > 0 {
		err := fmt.Errorf("overloads print alike: it is %s:%d or %s:%d", found[0].File, found[0].Line, found[i].File, found[i].Line)
		return Answer{}, model.WithFix(err, "no option tells them apart; see which of the two the calling line uses")
	}
	return found[0], nil
}

func (s *Resolver) locateIn(m *module, f Frame, method cil.Token) (Answer, error) {
	answer := Answer{Token: method.String()}
	if m.assembly != nil {
		name, err := m.assembly.MethodName(method, cil.GenericArgs{})
		if err != nil {
			return answer, err
		}
		answer.Module, answer.Class, answer.Function, answer.Method = filepath.Base(m.assembly.Path), name.Class, name.Name, name.String()
	}
	if f.Native && m.symbols != nil {
		aot, err := s.aotMap(m, f.AOTID)
		if err != nil {
			return answer, err
		}
		if f.Offset, err = aot.ilOffset(method, f.Index, f.Offset); err != nil {
			return answer, fmt.Errorf("%w in the AOT map: %w", errElsewhere, err)
		}
		f.Native = false
	}
	if !f.Native && f.Offset >= 0 {
		answer.Offset = &f.Offset
	}
	switch {
	case m.symbols == nil:
		return answer, m.err
	case f.Offset < 0:
		return answer, absentError("the runtime recorded no IL offset")
	}
	p, err := m.position(f, method)
	answer.File, answer.Line, answer.Column = p.File, p.Line, p.Column
	return answer, err
}

func (m *module) position(f Frame, method cil.Token) (sym.Point, error) {
	if m.assembly == nil {
		points, err := m.symbols.Points(method)
		p, ok := points.At(f.Offset)
		if err == nil && !ok {
			err = m.err
		}
		return p, err
	}
	switch body, code, err := m.assembly.Decode(method); {
	case errors.Is(err, cil.ErrNoBody):
		return sym.Point{}, absentError("the method has no IL")
	case err != nil:
		return sym.Point{}, err
	case !cil.StartsAt(code, f.Offset) && f.Offset != len(body.Code):
		return sym.Point{}, errElsewhere
	}
	points, err := m.symbols.Points(method)
	if p, ok := points.At(points.Executing(m.assembly.Image, method, f.Offset, f.Caller)); ok || err != nil {
		return p, err
	}
	return m.firstStatement(method)
}

// firstStatement places a frame that has not reached a statement yet.
func (m *module) firstStatement(method cil.Token) (sym.Point, error) {
	if moved, ok := m.assembly.MoveNext(method, cil.AsyncMethod, cil.IteratorMethod, cil.AsyncIteratorMethod); ok {
		method = moved
	}
	points, err := m.symbols.Points(method)
	if p, ok := points.First(); ok {
		return p, nil
	}
	return sym.Point{}, cmp.Or(err, error(absentError("the compiler made this method up, and gave it no lines")))
}
