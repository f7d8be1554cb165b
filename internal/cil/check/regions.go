package check

import (
	"fmt"

	"corewalk/internal/cil"
)

// A region is a protected block, a filter or a handler.
type region struct {
	cil.Range
	kind   string
	clause int
}

func (r region) String() string {
	return fmt.Sprintf("the %s block IL_%04x to IL_%04x", r.kind, r.Start, r.End)
}

const tryBlock = "try"

func (m *code) regions() (regions []region) {
	for i, clause := range m.Clauses {
		try, handler := region{clause.Try, tryBlock, i}, region{clause.Handler, clause.Kind.Keyword(), i}
		if clause.Kind == cil.ClauseFilter {
			filter := region{cil.Range{Start: clause.FilterStart, End: clause.Handler.Start}, "filter", i}
			regions = append(regions, try, region{clause.Handler, "catch", i}, filter)
		} else {
			regions = append(regions, try, handler)
		}
	}
	return regions
}

// clauses applies ECMA-335 I.12.4.2.5 and I.12.4.2.7.
func (c *checker) clauses(m *code) {
	if why := c.clauseFault(m); why != "" {
		c.reportf(exceptionRegion, m.method, "%s", why)
	}
}

func (c *checker) clauseFault(m *code) string {
	for _, clause := range m.Clauses {
		if clause.Kind.Keyword() == "" {
			return fmt.Sprintf("%#x is not a kind of exception clause", uint32(clause.Kind))
		}
		if clause.Kind == cil.ClauseCatch && !c.r.Expect(clause.Catches, cil.TableTypeDef, cil.TableTypeRef, cil.TableTypeSpec) {
			return fmt.Sprintf("the type that IL_%04x catches: %v", clause.Handler.Start, c.r.TakeErr())
		}
	}
	regions := m.regions()
	for i, r := range regions {
		switch {
		case r.Start >= r.End || r.End > len(m.Code):
			return fmt.Sprintf("%v is empty, or outside the %#x bytes of code", r, len(m.Code))
		case !cil.StartsAt(m.instructions, r.Start) || r.End < len(m.Code) && !cil.StartsAt(m.instructions, r.End):
			return fmt.Sprintf("%v starts or ends inside an instruction", r)
		case !c.r.Spend(i / 4):
			return ""
		}
		for _, earlier := range regions[:i] {
			if why := conflict(earlier, r); why != "" {
				return why
			}
		}
	}
	return ""
}

func conflict(earlier, later region) string {
	switch bothTry := earlier.kind == tryBlock && later.kind == tryBlock; {
	case earlier.End <= later.Start || later.End <= earlier.Start, bothTry && earlier.Range == later.Range:
		return ""
	case earlier.clause == later.clause, earlier.Range == later.Range, !earlier.Covers(later.Range) && !later.Covers(earlier.Range):
		return fmt.Sprintf("%v overlaps %v", earlier, later)
	case bothTry && earlier.Covers(later.Range):
		return fmt.Sprintf("the clause for %v must be listed before that for %v, which encloses it", later, earlier)
	}
	return ""
}

// transfers applies I.12.4.2.8: how control may enter and leave a region.
func (c *checker) transfers(m *code) {
	regions := m.regions()
	for i := range m.instructions {
		in := &m.instructions[i]
		if in.Op == cil.OpRet || in.Op == cil.OpEndfinally || in.Op == cil.OpEndfilter || in.Op == cil.OpRethrow {
			if why := misplaced(in.Op, in.Offset, regions); c.r.Spend(len(regions)/4) && why != "" {
				c.reportf(exceptionRegion, m.method, "IL_%04x: %v %s", in.Offset, in.Op, why)
			}
		}
		for target := range in.Targets(m.Code) {
			if why := crossing(in, target, regions); c.r.Spend(len(regions)/4) && why != "" {
				c.reportf(branchTarget, m.method, "IL_%04x: %v to IL_%04x %s", in.Offset, in.Op, target, why)
			}
		}
		if c.stopped() {
			return
		}
	}
}

// requiredBlocks gives the kind of region in which an instruction must stand.
var requiredBlocks = map[cil.Opcode]string{cil.OpEndfinally: "finally", cil.OpEndfilter: "filter", cil.OpRethrow: "catch"}

func misplaced(op cil.Opcode, offset int, regions []region) string {
	required := requiredBlocks[op]
	for _, r := range regions {
		switch {
		case !r.Contains(offset):
		case op == cil.OpRet:
			return fmt.Sprintf("is inside %v, which only leave can exit", r)
		case r.kind == required, r.kind == "fault" && required == "finally":
			return ""
		}
	}
	if op == cil.OpRet {
		return ""
	}
	return "is in no " + required + " block"
}

func crossing(in *cil.Instruction, target int, regions []region) string {
	leaves := in.Op.Leaves()
	for _, r := range regions {
		switch from, to := r.Contains(in.Offset), r.Contains(target); {
		case from && !to && (!leaves || r.kind != tryBlock && r.kind != "catch"):
			return fmt.Sprintf("jumps out of %v", r)
		case !from && to && r.kind != tryBlock:
			return fmt.Sprintf("jumps into %v", r)
		case !from && to && target != r.Start && !leaves: // a catch may leave to anywhere in its own try
			return fmt.Sprintf("jumps into the middle of %v", r)
		}
	}
	return ""
}
