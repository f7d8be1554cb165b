package view

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// clauseOrLiteral matches the word that begins a clause, or else a flag. It matches literals so that no word is found inside one.
	clauseOrLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\s(?i:(where|show|sort))\b|\s--([a-z][a-z-]+)=?`)
	// className matches the name of a class in any spelling of either runtime, and a pattern.
	className = regexp.MustCompile(`^[\pL_$*<\[](?:[\pL\pN_$*.+/;<>\[\]` + "`" + `]|, ?)*$`)
	// objectHeading matches an object as identity spells it.
	objectHeading = regexp.MustCompile(`^(?:class )?(.*[^*+/<.,]) +(0x[0-9a-fA-F]+)$`)
)

// ClauseKey returns the key of the clause that a word begins.
func ClauseKey(word string) Key {
	if word == "sort" {
		return KeyOrder
	}
	return Key(word)
}

// Interpret returns the view that a query asks for: "find TEXT", an object's heading, or "CLASS where A show B sort C" with any
// of the clauses and of the flags of `heap objects`. Anything else is an expression, and gets a link to NameQuery.
func Interpret(query string) (Link, error) {
	if text, found := strings.CutPrefix(query, "find "); found {
		return findLink(unquoted(text, `"'`)), nil
	}
	if class, clauses := splitClauses(query); len(clauses) > 0 {
		return instancesWith(class, clauses)
	}
	if parts := objectHeading.FindStringSubmatch(query); parts != nil && isClassName(parts[1]) {
		return To(NameObject).With(KeyAddress, parts[2]), nil
	}
	for _, label := range []string{"static ", "class ", "Class "} { // as roots and headings have them
		if name, found := strings.CutPrefix(query, label); found && name != "" && isClassName(name[:1]) {
			query = name
		}
	}
	return To(NameQuery).With(KeyQuery, query), nil
}

func isClassName(text string) bool {
	return className.MatchString(text) && strings.Count(text, "<") == strings.Count(text, ">")
}

// AsClass returns the link to the instances, for a name that an expression can't spell: that of an array, of a generic or
// hidden class, or a pattern.
func AsClass(query string) (Link, bool) {
	return instancesLink(query), isClassName(query) && strings.ContainsAny(query, "[<*/+`")
}

type clause struct{ word, value string }

func splitClauses(query string) (class string, clauses []clause) {
	start, quotes := 0, `"'`
	endClause := func(end int) {
		if value := unquoted(query[start:end], quotes); len(clauses) > 0 {
			clauses[len(clauses)-1].value = value
		} else {
			class = value
		}
	}
	for _, at := range clauseOrLiteral.FindAllStringSubmatchIndex(query, -1) {
		before, after := query[start:at[0]], query[at[1]:]
		followsClass := len(clauses) == 0 && isClassName(strings.TrimSpace(before)) // a pattern may end like a product
		switch {
		case at[4] >= 0:
			endClause(at[0])
			clauses, start, quotes = append(clauses, clause{word: query[at[4]:at[5]]}), at[1], `"'`
		case at[2] >= 0 && (after == "" || after[0] == ' ') && (followsClass || !isOperand(before, strings.TrimSpace(after))):
			endClause(at[0])
			clauses, start, quotes = append(clauses, clause{word: strings.ToLower(query[at[2]:at[3]])}), at[1], `'`
		}
	}
	endClause(len(query))
	return class, clauses
}

// instancesWith gives each clause the meaning of its flag in `heap objects`.
func instancesWith(class string, clauses []clause) (Link, error) {
	link, values := instancesLink(class), map[Key][]string{}
	for _, c := range clauses {
		switch key := ClauseKey(c.word); c.word {
		case "where", "show", "sort":
			if c.value != "" {
				values[key] = append(values[key], c.value)
			}
		case "top":
			if _, err := strconv.ParseUint(c.value, 10, 32); err != nil {
				return link, fmt.Errorf("--top takes a number, not %q", c.value)
			}
			link = link.With(key, c.value)
		case "reverse", "subclasses":
			if c.value != "" {
				return link, fmt.Errorf("--%s takes no value, but %q follows it", c.word, c.value)
			}
			link = link.With(key, "1")
		default:
			return link, fmt.Errorf("there is no --%s here, only --where, --show, --sort, --reverse, --subclasses and --top", c.word)
		}
	}
	if len(values[KeyOrder]) > 1 {
		return link, errors.New("give sort once")
	}
	where := strings.Join(values[KeyWhere], ") && (")
	if len(values[KeyWhere]) > 1 {
		where = "(" + where + ")"
	}
	return link.With(KeyWhere, where).With(KeyShow, strings.Join(values[KeyShow], ", ")).With(KeyOrder, strings.Join(values[KeyOrder], "")), nil
}

// isOperand tells a field that is called where, show or sort by the operator beside it.
func isOperand(before, after string) bool {
	before = strings.TrimSpace(before)
	return before == "" || strings.ContainsAny(before[len(before)-1:], "&|=<!+-*/%,.(") || strings.HasPrefix(after, "!=") ||
		after != "" && strings.ContainsAny(after[:1], "&|=<>*/%,")
}

// unquoted removes the quotes that a shell would.
func unquoted(text, quotes string) string {
	text = strings.TrimSpace(text)
	if len(text) >= 2 && strings.Contains(quotes, text[:1]) && strings.Index(text[1:], text[:1]) == len(text)-2 {
		return text[1 : len(text)-1]
	}
	return text
}
