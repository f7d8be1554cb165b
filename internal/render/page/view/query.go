package view

import (
	"regexp"
	"strings"
)

// clauseOrLiteral matches the word that begins a clause, also as the terminal's flag. It matches literals so that
// no word is found inside one.
var clauseOrLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\s(?:--)?(where|show|sort)(?:\s+|=|$)|\s(--subclasses)\b`)

// ClauseKey returns the key of the clause that a word begins.
func ClauseKey(word string) Key {
	if word == "sort" {
		return KeyOrder
	}
	return Key(word)
}

// Interpret returns the view that a query asks for: "find TEXT", or "CLASS where A show B sort C" with any of the clauses.
// It reports false for anything else, which is an expression.
func Interpret(query string) (Link, bool) {
	if text, found := strings.CutPrefix(query, "find "); found {
		return findLink(unquoted(text, `"'`)), true
	}
	link, key, start := To(NameInstances), KeyClass, 0
	endClause := func(end int) {
		if value := unquoted(query[start:end], `'`); value != "" {
			link.Args[key] = value
		}
	}
	for _, at := range clauseOrLiteral.FindAllStringSubmatchIndex(query, -1) {
		switch {
		case at[2] >= 0 && (query[at[2]-1] == '-' || !isOperand(query[start:at[0]], query[at[1]:])):
			endClause(at[0])
			key, start = ClauseKey(query[at[2]:at[3]]), at[1]
		case at[4] >= 0:
			endClause(at[0])
			link.Args[KeySubclasses], start = "1", at[1]
		}
	}
	endClause(len(query))
	return link, start > 0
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
