package expr

import (
	"errors"
	"fmt"
	"go/constant"
	"go/token"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxExpression bounds an expression's length, and so the depth of its tree.
const maxExpression = 4096

// Expression reads variables, fields and elements, and compares or computes with them, in the syntax
// that C# and Java share. It calls nothing in the program.
type Expression struct{ root *node }

// node is a name (IDENT), a literal (CONST), a field (PERIOD), a subscript (LBRACK) or an operator.
type node struct {
	op       token.Token
	source   string
	name     string
	literal  constant.Value
	operands []*node
}

var lexeme = regexp.MustCompile(`^(?:[\pL_$@][\pL\pN_$]*` +
	`|0[xXbB][[:xdigit:]_]+[uUlL]*|\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d{1,3})?[a-zA-Z]*` +
	`|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[=!<>]=|&&|\|\||(?s:.))`)

var operators = map[string]token.Token{
	"||": token.LOR, "&&": token.LAND,
	"==": token.EQL, "!=": token.NEQ, "<": token.LSS, "<=": token.LEQ, ">": token.GTR, ">=": token.GEQ,
	"+": token.ADD, "-": token.SUB, "*": token.MUL, "/": token.QUO, "%": token.REM,
}

// Parse checks an expression's syntax.
func Parse(text string) (*Expression, error) {
	if len(text) > maxExpression {
		return nil, fmt.Errorf("the expression is longer than %d bytes", maxExpression)
	}
	p := parser{text: text}
	p.advance()
	root := p.binary(token.LowestPrec + 1)
	if p.next != "" {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Expression{root}, nil
}

func (e *Expression) String() string { return e.root.source }

// parser stands before the lexeme next, which is empty at the end and after an error.
type parser struct {
	text      string
	next      string
	at, after int // the start of next, and the end of the lexeme before it
	err       error
}

func (p *parser) advance() {
	if p.err != nil {
		return
	}
	p.after = p.at + len(p.next)
	rest := strings.TrimLeft(p.text[p.after:], " \t\r\n")
	p.at, p.next = len(p.text)-len(rest), lexeme.FindString(rest)
}

func (p *parser) accept(text string) bool {
	found := p.next == text
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected()
	}
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err, p.next = err, ""
	}
}

func (p *parser) unexpected() {
	switch p.next {
	case "":
		p.fail(errors.New("the expression ends too soon"))
	case "(":
		p.fail(errors.New("methods can't be called: corewalk runs no code in the program"))
	case "=":
		p.fail(errors.New("variables can't be set; to compare, write =="))
	default:
		p.fail(fmt.Errorf("unexpected %s in the expression", p.next))
	}
}

func (p *parser) node(start int, op token.Token, operands ...*node) *node {
	return &node{op: op, source: p.text[start:max(start, p.after)], operands: operands}
}

func (p *parser) binary(precedence int) *node {
	start := p.at
	left := p.unary()
	for operators[p.next].Precedence() >= precedence {
		op := operators[p.next]
		p.advance()
		right := p.binary(op.Precedence() + 1)
		left = p.node(start, op, left, right)
	}
	return left
}

func (p *parser) unary() *node {
	start, op := p.at, token.NOT
	if p.accept("-") {
		op = token.SUB
	} else if !p.accept("!") {
		return p.postfix()
	}
	operand := p.unary()
	return p.node(start, op, operand)
}

func (p *parser) postfix() *node {
	start := p.at
	n := p.primary()
	for {
		switch {
		case p.accept("."):
			name := p.name()
			n = p.node(start, token.PERIOD, n)
			n.name = name
		case p.accept("["):
			operands := []*node{n, p.binary(token.LowestPrec + 1)}
			for p.accept(",") {
				operands = append(operands, p.binary(token.LowestPrec+1))
			}
			p.expect("]")
			n = p.node(start, token.LBRACK, operands...)
		default:
			return n
		}
	}
}

var identifier = regexp.MustCompile(`^@?[\pL_$]`)

func (p *parser) name() string {
	name := p.next
	if strings.HasPrefix(name, "@0x") { // an object that a frame holds under no name
		p.advance()
		return name
	}
	if !identifier.MatchString(name) {
		p.unexpected()
	}
	p.advance()
	return strings.TrimPrefix(name, "@")
}

func (p *parser) primary() *node {
	if p.accept("(") {
		inner := p.binary(token.LowestPrec + 1)
		p.expect(")")
		return inner
	}
	n := &node{op: token.CONST, source: p.next}
	if n.literal = Literal(p.next); n.literal != nil || p.next == "null" {
		p.advance()
		return n
	}
	n.op, n.name = token.IDENT, p.name()
	return n
}

// Literal returns the value of a number, a character, a string, true or false, or else nil.
func Literal(text string) constant.Value {
	switch {
	case text == "true" || text == "false":
		return constant.MakeBool(text == "true")
	case len(text) >= 2 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0]:
		return quotedLiteral(text[1:len(text)-1], text[0])
	case text != "" && text[0] >= '0' && text[0] <= '9':
		return numberLiteral(strings.ToLower(text))
	default:
		return nil
	}
}

func numberLiteral(text string) constant.Value {
	digits, kind := strings.TrimRight(text, "ul"), token.INT
	if !strings.HasPrefix(text, "0x") && !strings.HasPrefix(text, "0b") {
		if strings.ContainsAny(digits, ".efdm") {
			digits, kind = strings.TrimRight(digits, "fdm"), token.FLOAT
		} else if digits = strings.TrimLeft(digits, "0_"); digits == "" { // a leading zero means nothing in C#
			digits = "0"
		}
	}
	if number := constant.MakeFromLiteral(digits, kind, 0); number.Kind() != constant.Unknown {
		return number
	}
	return nil
}

func quotedLiteral(body string, quote byte) constant.Value {
	var chars []rune
	for body != "" {
		if len(body) >= 2 && body[0] == '\\' && strings.IndexByte(`0'"`, body[1]) >= 0 { // Go lacks these
			chars, body = append(chars, rune(strings.Replace(body[1:2], "0", "\x00", 1)[0])), body[2:]
			continue
		}
		char, _, rest, err := strconv.UnquoteChar(body, quote)
		if err != nil {
			return nil
		}
		chars, body = append(chars, char), rest
	}
	switch {
	case quote == '"':
		return constant.MakeString(string(chars))
	case len(chars) == 1 && utf8.ValidRune(chars[0]):
		return constant.MakeInt64(int64(chars[0]))
	default:
		return nil
	}
}
