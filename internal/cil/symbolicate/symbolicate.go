// Package symbolicate adds files and lines to Mono's stack traces and crash reports.
package symbolicate

import (
	"slices"

	"corewalk/internal/cil/files"
	"corewalk/internal/cil/resolve"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// A Symbolicator resolves frames against the files of a set.
type Symbolicator struct {
	resolver *resolve.Resolver
	gaps     []model.Gap
}

// New returns a Symbolicator that searches the folders of set.
func New(set *files.Set) *Symbolicator { return &Symbolicator{resolver: resolve.New(set)} }

// Gaps returns what kept frames from their lines, other than files that are simply absent.
func (s *Symbolicator) Gaps() []model.Gap { return slices.Concat(s.resolver.Gaps(), s.gaps) }

func (s *Symbolicator) traceFrame(f resolve.Frame) report.TraceFrame {
	a := s.resolver.Resolve(f)
	return report.TraceFrame{
		Module: a.Module, MVID: a.MVID, Token: a.Token, Class: a.Class, Function: a.Function, Method: a.Method,
		Offset: a.Offset, File: a.File, Line: a.Line, Column: a.Column, Unresolved: a.Unresolved,
	}
}
