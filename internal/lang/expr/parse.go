package expr

import (
	"errors"
	"fmt"
	"go/constant"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// maxExpression bounds an expression's length, and so the depth of its tree.
const maxExpression = 4096

// Expression reads variables, fields and elements, and compares or computes with them, in the syntax
// that C# and Java share. It calls nothing in the program.
type Expression struct {
	// text is all that was parsed, which may be a list of expressions.
	text string
	root *node
	// nodes is indexed by their numbers.
	nodes []*node
}

// node is a name (IDENT), a literal (CONST), a field (PERIOD), a subscript (LBRACK), a call (FUNC), a test
// of a class (TYPE) or an operator.
type node struct {
	op     token.Token
	number int
	source string
	// at is the place in the text that an error points to.
	at       int
	name     string
	literal  constant.Value
	function *function
	operands []*node
}

var lexeme = regexp.MustCompile(`^(?:[\pL_$@][\pL\pN_$]*|<[\pL\pN_]*>\w*__\w+` +
	`|0[xXbB][[:xdigit:]_]+[uUlL]*|\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d{1,3})?[a-zA-Z]*` +
	`|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[=!<>]=|[-=]>|&&|\|\||(?s:.))`)

var operators = map[string]token.Token{
	"||": token.LOR, "&&": token.LAND,
	"==": token.EQL, "!=": token.NEQ, "<": token.LSS, "<=": token.LEQ, ">": token.GTR, ">=": token.GEQ,
	"+": token.ADD, "-": token.SUB, "*": token.MUL, "/": token.QUO, "%": token.REM, "&": token.AND, "|": token.OR,
}

// precedenceOf has the operators on bits bind more weakly than arithmetic, as in C#, but more firmly than comparisons.
func precedenceOf(op token.Token) int {
	const comparison, bitwise = 3, 2
	switch precedence := op.Precedence(); {
	case op == token.OR:
		return comparison + 1
	case op == token.AND:
		return comparison + 2
	case precedence > comparison:
		return precedence + bitwise
	default:
		return precedence
	}
}

// Parse checks an expression's syntax.
func Parse(text string) (*Expression, error) {
	list, err := parse(text, false)
	if err != nil {
		return nil, err
	}
	return list[0], nil
}

// ParseList parses expressions that have commas between them.
func ParseList(text string) ([]*Expression, error) { return parse(text, true) }

func parse(text string, many bool) (list []*Expression, _ error) {
	if len(text) > maxExpression {
		return nil, fmt.Errorf("the expression is longer than %d bytes", maxExpression)
	}
	p := parser{text: text}
	p.advance()
	for len(list) == 0 || many && p.accept(",") {
		p.nodes = nil
		root := p.expression()
		list = append(list, &Expression{text, root, p.nodes})
	}
	if p.next != "" {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return list, nil
}

func (e *Expression) String() string { return e.root.source }

// IsName reports whether the expression is one name, and no more.
func (e *Expression) IsName() bool { return e.root.op == token.IDENT }

// UsesGraph reports whether the expression may ask what an object retains, or whether it is reachable.
func (e *Expression) UsesGraph() bool {
	return slices.ContainsFunc(e.nodes, func(n *node) bool {
		name := strings.ToLower(strings.TrimPrefix(n.name, "$"))
		return name == retainedName || name == reachableName
	})
}

// parser stands before the lexeme next, which is empty at the end and after an error.
type parser struct {
	text      string
	next      string
	at, after int // the start of next, and the end of the lexeme before it
	nodes     []*node
	err       *Error
}

func (p *parser) advance() {
	if p.err != nil {
		return
	}
	p.after = p.at + len(p.next)
	rest := strings.TrimLeft(p.text[p.after:], " \t\r\n\u00a0")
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

func (p *parser) fail(at int, err error) {
	if p.err == nil {
		p.err, p.next = newError(Mistake, p.text, at, err), ""
	}
}

// slips says what to write in place of what other languages and word processors have.
var slips = map[string]string{
	"=": "variables can't be set; to compare, write ==", "and": "write && for and", "or": "write || for or",
	"like": `write name.contains("text") or name.matches("pattern")`,
	"->":   "an element needs no name: write items.any(price > 1)", "=>": "an element needs no name: write items.any(price > 1)",
	"“": `write plain quotes: "`, "‘": `write plain quotes: "`, `"`: "the quotes are not closed", "'": "the quotes are not closed",
	"(": "methods can't be called: corewalk runs no code in the program",
}

func (p *parser) unexpected() {
	switch slip := slips[strings.ToLower(p.next)]; {
	case p.next == "":
		p.fail(p.at, errors.New("the expression ends too soon"))
	case slip != "":
		p.fail(p.at, errors.New(slip))
	case len(p.next) > 1 && (p.next[0] == '"' || p.next[0] == '\'') && parseLiteral(p.next) == nil:
		p.fail(p.at, errors.New(`the text has an unknown escape; write \\ for a backslash`))
	default:
		p.fail(p.at, fmt.Errorf("unexpected %s in the expression", p.next))
	}
}

// node makes one of the text from start up to the last lexeme.
func (p *parser) node(start, at int, op token.Token, operands ...*node) *node {
	n := &node{op: op, number: len(p.nodes), source: p.text[start:max(start, p.after)], at: at, operands: operands}
	p.nodes = append(p.nodes, n)
	return n
}

func (p *parser) expression() *node { return p.binary(token.LowestPrec + 1) }

func (p *parser) binary(precedence int) *node {
	start := p.at
	left := p.unary()
	for {
		op, at := operators[p.next], p.at
		switch {
		case precedenceOf(op) >= precedence:
			p.advance()
			right := p.binary(precedenceOf(op) + 1)
			left = p.node(start, at, op, left, right)
		case token.LSS.Precedence() >= precedence && (p.accept("instanceof") || p.accept("is")):
			left = p.classTest(start, left)
		default:
			return left
		}
	}
}

// classTest parses what follows instanceof or is.
func (p *parser) classTest(start int, value *node) *node {
	at := p.at
	if p.accept("not") {
		test := p.classTest(start, value)
		return p.node(start, at, token.NOT, test)
	} else if p.next == "null" {
		null := p.primary()
		return p.node(start, at, token.EQL, value, null)
	}
	class := p.name() + p.typeArguments()
	for p.accept(".") {
		class += "." + p.name() + p.typeArguments()
	}
	for p.accept("[") {
		p.expect("]")
		class += "[]"
	}
	test := p.node(start, at, token.TYPE, value)
	test.name = class
	return test
}

// typeArguments matches those that no comparison could be taken for.
var typeArguments = regexp.MustCompile(`^(<[\pL_][\pL\pN_.,?\[\] <>]*>)\s*(?:$|[.)&|\[])`)

// typeArguments passes over those that follow a name.
func (p *parser) typeArguments() string {
	match := typeArguments.FindStringSubmatch(p.text[p.at:])
	if p.next != "<" || match == nil {
		return ""
	}
	p.next = match[1]
	p.advance()
	return match[1]
}

func (p *parser) unary() *node {
	start, op := p.at, token.NOT
	if p.accept("-") {
		op = token.SUB
	} else if !p.accept("!") {
		return p.postfix()
	}
	operand := p.unary()
	return p.node(start, start, op, operand)
}

func (p *parser) postfix() *node {
	start := p.at
	n := p.primary()
	for {
		switch at := p.at; {
		case p.accept("."):
			at = p.at
			name := p.name()
			if p.accept("(") {
				n = p.call(start, at, name, n)
			} else {
				n = p.node(start, at, token.PERIOD, n)
				n.name = name
			}
		case p.accept("["):
			n = p.node(start, at, token.LBRACK, append([]*node{n}, p.list("]")...)...)
			if len(n.operands) == 1 {
				p.fail(at, errors.New("give an index or a key in the brackets"))
			}
		case isName(n) && p.typeArguments() != "":
			n = p.node(start, start, token.IDENT)
			n.name = n.source
		case isAddress(p.next) && isName(n): // an object as an answer spells it
			n = p.named(start)
		default:
			return n
		}
	}
}

// list parses expressions up to a closing bracket.
func (p *parser) list(closing string) (list []*node) {
	for more := p.next != closing; more; more = p.accept(",") {
		list = append(list, p.expression())
	}
	p.expect(closing)
	return list
}

// call parses the arguments of a function. The first may stand before its name, and is this if it is left out.
func (p *parser) call(start, at int, name string, operands ...*node) *node {
	known := functionNamed(name)
	if known == nil {
		p.fail(at, unknownFunction(name))
		return p.node(start, at, token.CONST)
	}
	hasReceiver := len(operands) > 0
	if operands = append(operands, p.list(")")...); !hasReceiver && len(operands) == known.least-1 {
		this := p.node(at, at, token.IDENT)
		this.name, this.source, operands = "this", "this", append([]*node{this}, operands...)
	}
	if len(operands) < known.least || len(operands) > known.most {
		p.fail(at, fmt.Errorf("write %s", known.usage))
	}
	n := p.node(start, at, token.FUNC, operands...)
	n.name, n.function = name, known
	return n
}

var identifier = regexp.MustCompile(`^@?[\pL_$]|^<.*>.`)

// isAddress is for the name that any object has, such as @0xfe0a1b28.
func isAddress(name string) bool { return strings.HasPrefix(name, "@0x") }

// isName reports whether a node is names with dots between them.
func isName(n *node) bool {
	return n.op == token.IDENT || n.op == token.PERIOD && isName(n.operands[0])
}

func (p *parser) name() string {
	name := p.next
	if isAddress(name) {
		p.advance()
		return name
	}
	if !identifier.MatchString(name) {
		p.unexpected()
	}
	p.advance()
	return strings.TrimPrefix(name, "@")
}

func (p *parser) named(start int) *node {
	at := p.at
	name := p.name()
	if p.accept("(") {
		return p.call(start, at, name)
	}
	n := p.node(start, at, token.IDENT)
	n.name = name
	return n
}

func (p *parser) primary() *node {
	start, word := p.at, p.next
	if p.accept("(") {
		inner := p.expression()
		p.expect(")")
		return inner
	}
	literal := parseLiteral(word)
	if literal == nil && word != "null" {
		return p.named(start)
	}
	p.advance()
	n := p.node(start, start, token.CONST)
	if n.literal = literal; strings.HasPrefix(word, "0x") && (p.next == "." || p.next == "[") {
		n.op, n.name = token.IDENT, "@"+word
	}
	return n
}
