// Package sym reads the symbols of an assembly: Mono's .mdb files, portable PDB
// files, and portable PDBs embedded in the assembly. Like package cil it works
// lazily, in place, on untrusted bytes.
package sym

import (
	"slices"
	"sort"

	"corewalk/internal/cil"
)

// A Format is a kind of symbol file.
type Format string

// The formats that can be read.
const (
	MDB         Format = "mdb"
	PortablePDB Format = "portable PDB"
	EmbeddedPDB Format = "embedded PDB"
)

// A File maps an assembly's methods to their source. It is safe for concurrent use.
// A method that it knows nothing about has no points and no scopes, which is not an error.
type File interface {
	Format() Format
	// ID is the assembly's MVID for an .mdb file, and the PDB's own id otherwise.
	ID() cil.PDBID
	// Points returns a MethodDef's sequence points, hidden ones too, by rising IL offset.
	Points(method cil.Token) (Points, error)
	// Scopes returns a MethodDef's scopes, each before those that it encloses.
	Scopes(method cil.Token) (Scopes, error)
}

// A Point ties the IL from Offset up to the next point to a span of source.
// Lines and columns count from 1, and are 0 where they were not recorded.
type Point struct {
	Offset             int
	File               string
	Line, Column       int
	EndLine, EndColumn int
	// Hidden marks code that the compiler made up, which belongs to no statement.
	Hidden bool
}

// Points are the sequence points of a method.
type Points []Point

// UpTo returns the points at or before an IL offset.
func (points Points) UpTo(offset int) Points {
	return points[:sort.Search(len(points), func(i int) bool { return points[i].Offset > offset })]
}

// At returns the source position of an IL offset: the last visible point at or
// before it, as stack traces have it. Code before the first has no position.
func (points Points) At(offset int) (Point, bool) {
	for _, p := range slices.Backward(points.UpTo(offset)) {
		if !p.Hidden {
			return p, true
		}
	}
	return Point{}, false
}

// First returns the position of a method's first statement.
func (points Points) First() (Point, bool) {
	if i := slices.IndexFunc(points, func(p Point) bool { return !p.Hidden }); i >= 0 {
		return points[i], true
	}
	return Point{}, false
}

// ToEnd is the end of a scope that lasts as long as its method: an .mdb file
// does not record a method's length.
const ToEnd = 1<<31 - 1

// A Scope is a range of IL in which some locals have names.
type Scope struct {
	cil.Range
	Locals []Local
}

// A Local names a slot of the method's local signature.
type Local struct {
	Slot int
	Name string
	// Hidden marks a local that the compiler made, and debuggers should not show.
	Hidden bool
}

// Scopes are the scopes of a method.
type Scopes []Scope

// At returns the locals that are in scope at an IL offset, outermost first.
func (scopes Scopes) At(offset int) (locals []Local) {
	for _, s := range scopes {
		if s.Contains(offset) {
			locals = append(locals, s.Locals...)
		}
	}
	return locals
}
