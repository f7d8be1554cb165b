package disasm

import (
	"cmp"
	"slices"

	"corewalk/internal/cil"
)

// A mark opens or closes a block of an exception clause, before the instruction at its offset.
type mark struct {
	offset int
	role   role
	clause *cil.Clause
}

type role uint8

const (
	closeBlock role = iota
	openTry
	repeatTry
	openFilter
	openHandler
)

// A group is a protected block with the handlers that follow it, as braces can show them.
type group struct {
	cil.Range
	try     cil.Range
	clauses []cil.Clause
	order   int
}

// nest turns clauses into marks. It fails unless braces would assemble to the
// same clauses: each handler must directly follow its protected block or the
// handler before it, and an inner clause must precede those around it.
func nest(clauses []cil.Clause, code []cil.Instruction, size int) (marks []mark, ok bool) {
	var groups []group
	for i, c := range clauses {
		if n := len(groups); n == 0 || groups[n-1].try != c.Try {
			groups = append(groups, group{Range: c.Try, try: c.Try, clauses: clauses[i:i], order: i})
		}
		g := &groups[len(groups)-1]
		start := c.Handler.Start
		if c.Kind == cil.ClauseFilter {
			start = c.FilterStart
		}
		ordered := c.Try.Start < c.Try.End && start == g.End && c.Handler.Start < c.Handler.End &&
			(c.Kind != cil.ClauseFilter || start < c.Handler.Start)
		aligned := cil.StartsAt(code, c.Try.Start) && cil.StartsAt(code, start) && cil.StartsAt(code, c.Handler.Start) &&
			(c.Handler.End == size || cil.StartsAt(code, c.Handler.End))
		if !ordered || !aligned || c.Kind.Keyword() == "" {
			return nil, false
		}
		g.End, g.clauses = c.Handler.End, g.clauses[:len(g.clauses)+1]
	}
	slices.SortFunc(groups, func(a, b group) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	n := nester{groups: groups, ok: true}
	n.fill(cil.Range{End: size}, len(clauses), 0)
	if !n.ok || len(n.groups) > 0 {
		return nil, false
	}
	return n.marks, true
}

type nester struct {
	groups []group // not yet placed, by start
	marks  []mark
	ok     bool
}

const maxBlockDepth = 1000

// fill places the groups that start in a block, which belongs to the clause numbered order.
func (n *nester) fill(block cil.Range, order, depth int) {
	for n.ok && len(n.groups) > 0 && n.groups[0].Start < block.End {
		g := n.groups[0]
		n.groups = n.groups[1:]
		if n.ok = block.Covers(g.Range) && g.order < order && depth < maxBlockDepth; !n.ok {
			return
		}
		n.block(g.try, openTry, nil, g.order, depth)
		for i := range g.clauses {
			c := &g.clauses[i]
			if i > 0 && c.Kind != g.clauses[i-1].Kind {
				// Mono's assembler gives all handlers of one .try the same kind.
				n.marks = append(n.marks, mark{g.clauses[i-1].Handler.End, repeatTry, c})
			}
			if c.Kind == cil.ClauseFilter {
				n.block(cil.Range{Start: c.FilterStart, End: c.Handler.Start}, openFilter, c, g.order+i, depth)
			}
			n.block(c.Handler, openHandler, c, g.order+i, depth)
		}
	}
}

func (n *nester) block(r cil.Range, opening role, c *cil.Clause, order, depth int) {
	n.marks = append(n.marks, mark{r.Start, opening, c})
	n.fill(r, order, depth+1)
	n.marks = append(n.marks, mark{r.End, closeBlock, c})
}

// blockMarks prints the marks up to an offset, and returns the rest.
func (p *printer) blockMarks(marks []mark, offset int) []mark {
	for ; len(marks) > 0 && marks[0].offset <= offset; marks = marks[1:] {
		switch m := marks[0]; {
		case m.role == closeBlock:
			p.close()
			continue
		case m.role == repeatTry:
			p.linef(".try IL_%04x to IL_%04x", m.clause.Try.Start, m.clause.Try.End)
			continue
		case m.role == openTry:
			p.line(".try")
		case m.role == openFilter || m.clause.Kind != cil.ClauseFilter:
			p.start(m.clause.Kind.Keyword())
			if m.clause.Kind == cil.ClauseCatch {
				p.text(" ").typeOperand(m.clause.Catches)
			}
			p.trim().end()
		}
		p.open()
	}
	return marks
}

// flatClauses prints clauses by their labels, after the code.
func (p *printer) flatClauses(body cil.Body) {
	boundary := func(before string, offset int) {
		p.text(before).label(offset)
		if offset != len(body.Code) && !cil.StartsAt(p.instructions, offset) {
			p.r.Failf("no instruction starts at offset %#x, which bounds an exception clause", offset)
		}
	}
	p.start("").label(len(body.Code)).text(":").end()
	for _, c := range body.Clauses {
		p.start("")
		boundary(".try ", c.Try.Start)
		boundary(" to ", c.Try.End)
		p.text(" ").text(c.Kind.Keyword())
		switch c.Kind {
		case cil.ClauseCatch:
			p.text(" ").typeOperand(c.Catches)
		case cil.ClauseFilter:
			boundary(" ", c.FilterStart)
		case cil.ClauseFinally, cil.ClauseFault:
		default:
			p.r.Failf("%#x is not a kind of exception clause", uint32(c.Kind))
			p.text(unreadable)
		}
		boundary(" handler ", c.Handler.Start)
		boundary(" to ", c.Handler.End)
		p.end()
	}
}
