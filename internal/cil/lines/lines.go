// Package lines tells where in the source a method's IL comes from.
package lines

import (
	"cmp"
	"errors"
	"fmt"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
	"corewalk/internal/cil/sym"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Whole stands for an IL offset when all of a method is wanted.
const Whole = -1

// Of describes methods: whole, or at one IL offset. An async method or iterator
// is described by the MoveNext that holds its statements.
func Of(a *files.Assembly, symbols *files.Symbols, methods []cil.Token, offset int) (report.Lines, error) {
	answer := report.Lines{Assembly: a.Path, SymbolFile: symbols.Path, SymbolFormat: string(symbols.Format())}
	var gaps []model.Gap
	var refusal error
	for _, method := range methods {
		lines, err := describe(a, symbols, method, offset)
		if why, ok := errors.AsType[noCodeError](err); ok {
			refusal = cmp.Or(refusal, error(why))
		} else if err != nil {
			gaps = append(gaps, files.Gap(a.Describe(method), err))
		} else {
			answer.Methods = append(answer.Methods, lines)
		}
	}
	switch {
	case len(answer.Methods) > 0:
		answer.Header = report.NewHeader(gaps)
		return answer, nil
	case len(gaps) > 0:
		return answer, fmt.Errorf("%s: %w", gaps[0].What, gaps[0].Why)
	}
	return answer, refusal
}

// A noCodeError rules out one of the overloads that a name stands for.
type noCodeError string

func (e noCodeError) Error() string { return string(e) }

func describe(a *files.Assembly, symbols sym.File, method cil.Token, offset int) (report.MethodLines, error) {
	name, err := a.MethodName(method, cil.GenericArgs{})
	if err != nil {
		return report.MethodLines{}, err
	}
	lines := report.MethodLines{Method: name.Qualified() + name.ParamList(true), Token: method.String()}
	points, err := symbols.Points(method)
	if moved, ok := a.MoveNext(method, cil.AsyncMethod, cil.IteratorMethod, cil.AsyncIteratorMethod); ok && err == nil && len(points) == 0 {
		method = moved
		points, err = symbols.Points(method)
		movedName, nameErr := a.MethodName(method, cil.GenericArgs{})
		name, lines.CompiledAs, err = movedName, movedName.String(), cmp.Or(err, nameErr)
	}
	scopes, scopesErr := symbols.Scopes(method)
	body, bodyErr := a.Body(method)
	switch err = cmp.Or(bodyErr, err, scopesErr); {
	case errors.Is(err, cil.ErrNoBody):
		return lines, noCodeError(name.String() + " has no IL: it is abstract, external or provided by the runtime")
	case err != nil:
		return lines, err
	case offset >= len(body.Code):
		return lines, noCodeError(fmt.Sprintf("%v has only %#x bytes of IL, so offset %#x is not in it", name, len(body.Code), offset))
	}

	lines.CodeSize = len(body.Code)
	r := a.BoundedReader()
	locals := localNamer{r, r.Locals(body.Locals), name.Generics}
	if offset == Whole {
		for _, p := range points {
			lines.Points = append(lines.Points, report.SourcePoint(p))
		}
		for _, s := range scopes {
			lines.Scopes = append(lines.Scopes, report.SourceScope{Start: s.Start, End: min(s.End, len(body.Code)), Locals: locals.name(s.Locals)})
		}
	} else {
		lines.At = &report.SourceAt{Offset: offset, Locals: locals.name(scopes.At(offset))}
		if p, ok := points.At(offset); ok {
			lines.At.Position = new(report.SourcePoint(p))
			lines.At.Hidden = len(points.UpTo(offset)) > len(points.UpTo(p.Offset)) // whatever follows p is hidden
		}
	}
	return lines, r.Err()
}

type localNamer struct {
	r        *cil.Reader
	types    []*cil.Type
	generics cil.GenericArgs
}

func (n localNamer) name(locals []sym.Local) (named []report.SourceLocal) {
	for _, local := range locals {
		if local.Slot >= len(n.types) {
			n.r.Failf("local %q is slot %d, of %d", local.Name, local.Slot, len(n.types))
			break
		}
		typeName := n.r.ShortTypeName(n.types[local.Slot], n.generics)
		if !n.r.Spend(len(typeName)) {
			break
		}
		named = append(named, report.SourceLocal{Slot: local.Slot, Name: local.Name, Type: typeName, Hidden: local.Hidden})
	}
	return named
}
