// Package check finds metadata that breaks a runtime or its AOT compiler.
//
// It reports only what is certain: a rule that needs an assembly which is not
// at hand stays silent, and that assembly is listed.
package check

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/model"
)

// A Resolver returns the assembly that from refers to, or nil if it is not at hand.
type Resolver func(from *cil.Image, ref cil.Assembly) *cil.Image

// A Result is what the rules found in one assembly.
type Result struct {
	Problems []model.Problem
	// Missing names the assemblies that the resolver did not have.
	Missing []string
	// Stopped is set if the check ended early, and says why.
	Stopped error
}

// maxProblems ends the check of an assembly that is damaged throughout.
const maxProblems = 1000

type checker struct {
	img       *cil.Image
	r         *cil.Reader
	types     *typeSystem
	problems  []model.Problem
	wantsCode func(method cil.Token) bool
	// damaged holds the rows whose own columns or signature are reported, which other rules then pass over.
	damaged      map[cil.Token]bool
	ownerless    map[cil.Token]int // the problems that name no type yet, by their row
	instructions []cil.Instruction // reused from method to method

	// acyclic holds, for each relation, the types from which it leads into no cycle.
	acyclic       struct{ supertypes, fields, specs map[typeDef]bool }
	vtables       map[typeDef]vtable
	referenceOnly map[*cil.Image]bool // caches isReferenceAssembly
}

func newChecker(img *cil.Image, resolve Resolver) *checker {
	c := &checker{
		img: img, r: img.BoundedReader(), types: newTypeSystem(resolve),
		damaged: map[cil.Token]bool{}, ownerless: map[cil.Token]int{},
		vtables: map[typeDef]vtable{}, referenceOnly: map[*cil.Image]bool{},
	}
	c.wantsCode = func(cil.Token) bool { return true }
	c.acyclic.supertypes, c.acyclic.fields, c.acyclic.specs = map[typeDef]bool{}, map[typeDef]bool{}, map[typeDef]bool{}
	return c
}

// Image applies every rule to an assembly.
func Image(img *cil.Image, resolve Resolver) Result {
	c := newChecker(img, resolve)
	for _, err := range img.Damage {
		c.reportf(unreadable, 0, "%v", err)
	}
	if entry := img.EntryPoint; entry != 0 && img.Flags&cil.FlagNativeEntryPoint == 0 && !c.r.Expect(entry, cil.TableMethodDef, cil.TableFile) {
		c.reportf(indexRange, 0, "the entry point: %v", c.r.TakeErr())
	}
	for table := range cil.TableCount {
		c.each(img.Tokens(table), c.row)
	}
	c.each(img.Tokens(cil.TableTypeDef), c.typeDef)
	return c.result()
}

// Subject looks for what made a runtime fail on a TypeDef, or on one of its
// methods. The code of other methods cannot have, and is left alone.
func Subject(img *cil.Image, t, method cil.Token, resolve Resolver) Result {
	c := newChecker(img, resolve)
	c.wantsCode = func(m cil.Token) bool { return m == method }
	c.row(t)
	for _, members := range c.r.Members(t) {
		c.each(members.All(), c.row)
	}
	c.typeDef(t)
	return c.result()
}

func (c *checker) result() Result {
	result := Result{Problems: c.problems, Missing: slices.Sorted(maps.Keys(c.types.missing))}
	switch {
	case len(c.problems) >= maxProblems:
		result.Stopped = model.WithFix(fmt.Errorf("the check stops at %d problems", maxProblems), "mend the problems that are listed, and check it again")
	case c.stopped():
		result.Stopped = cil.ErrTooCostly
	}
	return result
}

func (c *checker) stopped() bool {
	return len(c.problems) >= maxProblems || c.r.Exhausted() || c.types.exhausted
}

func (c *checker) each(tokens iter.Seq[cil.Token], rule func(cil.Token)) {
	for t := range tokens {
		if c.stopped() {
			return
		}
		_ = c.r.TakeErr() // damage is reported once, at its own row
		rule(t)
	}
}

// reportf records a problem, unless the reader has met damage: what a rule
// concludes from a value that could not be read is not to be believed.
func (c *checker) reportf(rule Rule, t cil.Token, format string, args ...any) {
	leftOut := func(arg any) bool { // of a pack
		err, _ := arg.(error)
		return errors.Is(err, cil.ErrLeftOut)
	}
	if c.r.Err() != nil || c.stopped() || slices.ContainsFunc(args, leftOut) {
		return
	}
	problem := model.Problem{Rule: rule.Name, Message: fmt.Sprintf(format, args...), Remedy: rule.Remedy}
	if t != 0 {
		place := c.img.PlaceOf(t)
		problem.Token, problem.Type, problem.Member = t.String(), place.Type, place.Member
		if place.Type == "" {
			c.ownerless[t] = len(c.problems)
		}
	}
	c.problems = append(c.problems, problem)
}

// self returns a type of the assembly under check.
func (c *checker) self(t cil.Token) typeDef { return typeDef{c.img, t} }

// name spells a type of a signature for a message.
func (c *checker) name(t *cil.Type, member cil.Token) string {
	return c.r.TypeName(t, c.r.GenericScope(member))
}
