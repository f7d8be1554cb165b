package view

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
)

// sqlWords are those that the query languages of other tools have.
var sqlWords = regexp.MustCompile(`(?i)^select | (limit \d|order by |(desc|asc)( |$))`)

// MistakeError is an error at a place in one of a link's arguments.
type MistakeError struct {
	Key Key
	// Column counts characters from one.
	Column int
	Err    error
}

func (e *MistakeError) Error() string { return e.Err.Error() }

// Failure says why a view has no answer, and keeps its form for another try.
func Failure(here Link, err error) *View {
	v := newView("No answer")
	switch here.Name { //nolint:exhaustive // only these have forms
	case NameFind:
		v = findForm(here)
	case NameInstances:
		v = instancesForm(here, here.Args[KeyClass])
	}
	mistake, isMistake := errors.AsType[*MistakeError](err)
	if isMistake {
		typed := []rune(here.Args[mistake.Key] + " ") // what is missing at the end has a place too
		at := min(max(mistake.Column, 1), len(typed)) - 1
		v.add(block{Quote: line{plain(string(typed[:at])), plain(string(typed[at])).as(asMarked), plain(string(typed[at+1:]))}})
	}
	v.say(warning(err.Error()))
	if sqlWords.MatchString(here.Args[KeyQuery] + " " + here.Args[KeyWhere] + " " + here.Args[KeyShow] + " " + here.Args[KeyOrder]) {
		v.say(quiet("Instances are asked for like this: Cart where size > 9 show owner sort retained --reverse --top 3"))
	}
	if query := strings.TrimSpace(here.Args[KeyQuery]); isMistake && strings.ContainsFunc(query, unicode.IsLetter) {
		offer := line{plain("Find it as text").to(findLink(query))}
		if isClassName(query) {
			offer = append(offer, plain(", or "), plain("list the instances of such a class").to(instancesLink(query)))
		}
		v.say(append(offer, plain("."))...)
	}
	return v
}

// Help says what the query box takes.
func Help() *View {
	v, examples := newView("What to ask"), newTable(names("Query"), names("Shows"))
	for _, example := range [][2]string{
		{`Shop.CACHE["a"].owner`, "a static field, or what a path leads to"},
		{"0x7ff01238", "the object at an address"},
		{"Shop", "a class with its static fields"},
		{"Cart where items.size > 9 show owner sort retained", "instances; any one of where, show and sort will do"},
		{"Cart sort retained --reverse --top 3", "the same, with the flags of heap objects"},
		{"find order-7001", "the strings and arrays that hold a text"},
	} {
		examples.add(line{plain(example[0])}, line{quiet(example[1])})
	}
	v.addTable(examples)
	return v
}
