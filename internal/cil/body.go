package cil

import (
	"errors"
	"fmt"
)

// ErrNoBody is returned for a method that is abstract, external or native.
var ErrNoBody = errors.New("the method has no IL body")

// A Body is a method's code with its header and exception clauses (II.25.4).
type Body struct {
	MaxStack   int
	InitLocals bool
	Locals     Token // for Reader.Locals; null if there are none
	Code       []byte
	Clauses    []Clause
}

// A ClauseKind says what an exception clause's handler is.
type ClauseKind uint32

// The kinds of clause.
const (
	ClauseCatch   ClauseKind = 0
	ClauseFilter  ClauseKind = 1
	ClauseFinally ClauseKind = 2
	ClauseFault   ClauseKind = 4
)

var clauseKeywords = map[ClauseKind]string{ClauseCatch: "catch", ClauseFilter: "filter", ClauseFinally: "finally", ClauseFault: "fault"}

// Keyword returns ILAsm's word for the kind, or nothing if there is no such kind.
func (k ClauseKind) Keyword() string { return clauseKeywords[k] }

// A Range is the IL offsets from Start up to, but without, End.
type Range struct{ Start, End int }

// Contains reports whether offset lies in the range.
func (r Range) Contains(offset int) bool { return r.Start <= offset && offset < r.End }

// Covers reports whether all of inner lies in the range.
func (r Range) Covers(inner Range) bool { return r.Start <= inner.Start && inner.End <= r.End }

// A Clause is a protected region with one handler. Its offsets are as stored, unchecked.
type Clause struct {
	Kind         ClauseKind
	Try, Handler Range
	Catches      Token // for ClauseCatch
	FilterStart  int   // for ClauseFilter; the filter ends where the handler starts
}

const (
	formatMask     = 0x3
	formatTiny     = 0x2
	formatFat      = 0x3
	fatHeaderSize  = 12
	headerMore     = 0x08
	headerInit     = 0x10
	tinyMaxStack   = 8
	sectionClauses = 0x01
	sectionFat     = 0x40
	sectionMore    = 0x80
)

// Body reads the body of a MethodDef.
func (img *Image) Body(method Token) (Body, error) {
	r := img.Reader()
	def := r.MethodDef(method)
	if err := r.Err(); err != nil {
		return Body{}, err
	}
	if !def.HasIL() {
		return Body{}, ErrNoBody
	}
	return img.BodyAt(def.RVA)
}

// BodyAt reads the method body at an address. If only the exception clauses are
// damaged, it returns the code along with the error.
func (img *Image) BodyAt(address RVA) (body Body, err error) {
	data, err := img.From(address)
	if err != nil {
		return body, fmt.Errorf("method body: %w", err)
	}
	c := NewCursor(data, 0)
	switch first := c.U8(); first & formatMask {
	case formatTiny:
		body = Body{MaxStack: tinyMaxStack, Code: c.Bytes(uint32(first >> 2))}
	case formatFat:
		headerSize, maxStack, codeSize, locals := uint32(c.U8()>>4)*4, c.U16(), c.U32(), c.U32()
		if headerSize < fatHeaderSize {
			c.Failf("its header claims %d bytes", headerSize)
		}
		c.Bytes(headerSize - fatHeaderSize)
		body = Body{MaxStack: int(maxStack), InitLocals: first&headerInit != 0, Locals: Token(locals), Code: c.Bytes(codeSize)}
		for more := first&headerMore != 0; more && c.Err() == nil; {
			c.Bytes(-(uint32(address) + uint32(c.Pos())) & 3)
			more = body.readSection(&c)
		}
	default:
		c.Failf("%#02x starts neither a tiny nor a fat header", first)
	}
	if c.Err() == nil && !img.Guard.Allows(data[:c.Pos()]) || !img.Guard.Allows(data[:1]) {
		return Body{}, fmt.Errorf("method body: %w", ErrLeftOut)
	}
	if err := c.Err(); err != nil {
		return body, fmt.Errorf("method body at RVA %#x: %w", uint32(address), err)
	}
	return body, nil
}

func (b *Body) readSection(c *Cursor) (more bool) {
	header := c.U32()
	fat := header&sectionFat != 0
	size, clauseSize := header>>8&0xff, uint32(12)
	if fat {
		size, clauseSize = header>>8, 24
	}
	if header&sectionClauses == 0 {
		c.Bytes(max(size, 4) - 4)
		return header&sectionMore != 0
	}
	// Some compilers leave the section's header out of its size. Division serves both.
	for n := size / clauseSize; n > 0; n-- {
		clause := readClause(c, fat)
		if c.Err() != nil {
			break
		}
		b.Clauses = append(b.Clauses, clause)
	}
	return header&sectionMore != 0
}

func readClause(c *Cursor, fat bool) (clause Clause) {
	region := func(start, length uint32) Range { return Range{int(start), int(start) + int(length)} }
	if fat {
		clause = Clause{Kind: ClauseKind(c.U32()), Try: region(c.U32(), c.U32()), Handler: region(c.U32(), c.U32())}
	} else {
		clause.Kind = ClauseKind(c.U16())
		clause.Try = region(uint32(c.U16()), uint32(c.U8()))
		clause.Handler = region(uint32(c.U16()), uint32(c.U8()))
	}
	switch last := c.U32(); clause.Kind {
	case ClauseCatch:
		clause.Catches = Token(last)
	case ClauseFilter:
		clause.FilterStart = int(last)
	}
	return clause
}
