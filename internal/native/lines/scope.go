package lines

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"sort"

	"corewalk/internal/mem"
)

// scope is one range of a function, or of a call inlined into one.
type scope struct {
	mem.Range
	// entry is the offset of the scope's entry, and function that of the function which holds it.
	entry, function int
}

// scopeIndex finds the scopes of a compilation unit by address.
type scopeIndex struct {
	// unit holds the entries. It is the split unit, if there is one.
	unit *unit
	// functions is sorted by address, and inlined holds each one's calls, outer before inner.
	functions []scope
	inlined   map[int][]scope
	// err says why functions are left out.
	err error
}

func (t *Table) scopeIndex(compiled *unit) *scopeIndex {
	if compiled.scopes != nil {
		return compiled.scopes
	}
	u, scopes, err := t.readScopes(compiled)
	index := &scopeIndex{unit: u, inlined: map[int][]scope{}, err: err}
	for _, s := range scopes {
		if s.entry == s.function {
			index.functions = append(index.functions, s)
		} else {
			index.inlined[s.function] = append(index.inlined[s.function], s)
		}
	}
	slices.SortStableFunc(index.functions, func(a, b scope) int { return cmp.Compare(a.Start, b.Start) })
	compiled.scopes = index
	return index
}

// at returns the entries of the function that holds pc and of the calls inlined there, the outermost first.
func (x *scopeIndex) at(pc mem.Addr) []int {
	after := sort.Search(len(x.functions), func(i int) bool { return x.functions[i].Start > pc })
	if after == 0 || !x.functions[after-1].Contains(pc) {
		return nil
	}
	chain := []int{x.functions[after-1].entry}
	const scopesPerStep = 16
	if !x.unit.budget.spend(len(x.inlined[chain[0]]) / scopesPerStep) {
		return nil
	}
	for _, s := range x.inlined[chain[0]] {
		if s.Contains(pc) && s.entry != chain[len(chain)-1] {
			chain = append(chain, s.entry)
		}
	}
	return chain
}

// readScopes returns the scopes of a compilation unit, and the unit that has their entries. With an
// error, functions are left out, but each that is there has all its inlined calls.
func (t *Table) readScopes(compiled *unit) (u *unit, scopes []scope, err error) {
	u = compiled
	if compiled.isSkeleton() {
		// Without the split unit, the skeleton may still have a summary: Clang's -fsplit-dwarf-inlining.
		var split *unit
		split, err = t.splits.unitFor(compiled)
		u = cmp.Or(split, compiled)
	}
	scopes, damage := u.listScopes()
	if damage != nil && !errors.Is(damage, errTooCostly) {
		damage = errDamaged
	}
	return u, scopes, cmp.Or(err, damage)
}

// listScopes returns scopes in the order of their entries. Damage costs the function that it is in, and all behind it.
func (u *unit) listScopes() (scopes []scope, err error) {
	var (
		function int
		outer    []int // the function at each enclosing level
		spans    []mem.Range
		whole    int // how many scopes belong to functions that have been read to their ends
	)
	c := u.cursor(u.info, u.first)
	for c.Left() > 0 {
		if function == 0 {
			whole = len(scopes)
		}
		offset := c.Pos()
		a := u.nextAbbrev(c)
		if a == nil {
			if last := len(outer) - 1; last >= 0 {
				function, outer = outer[last], outer[:last]
			}
			continue
		}
		owner := function
		if a.tag == dwarf.TagSubprogram {
			owner = offset
		}
		if a.children {
			function, outer = owner, append(outer, function)
		}
		if a.tag != dwarf.TagSubprogram && a.tag != dwarf.TagInlinedSubroutine {
			u.readFields(c, a, nil)
			continue
		}
		var e entry
		u.readFields(c, a, &e)
		if spans, err = u.ranges(&e, spans[:0]); err != nil {
			c.Fail(err)
		}
		for _, span := range spans {
			scopes = append(scopes, scope{span, offset, owner})
		}
	}
	u.charge(c, 1)
	if function != 0 { // the unit is cut off
		c.Fail(errDamaged)
	}
	if c.Err() != nil {
		return scopes[:whole], c.Err()
	}
	return scopes, nil
}
