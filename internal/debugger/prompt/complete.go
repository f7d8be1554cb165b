package prompt

import (
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/lang/expr"
)

var lastWord = regexp.MustCompile(`[\pL\pN_$.:\[\]]*$`)

// complete returns the word at the end of a line, and the words that it could become.
func (p *prompt) complete(line string) (word string, choices []string) {
	word = lastWord.FindString(line)
	before := strings.Fields(strings.TrimSuffix(line, word))
	choices = slices.DeleteFunc(p.choices(before, word), func(choice string) bool { return !strings.HasPrefix(choice, word) })
	slices.Sort(choices)
	return word, slices.Compact(choices)
}

func fullNames(table []command) []string {
	names := make([]string, len(table))
	for i, c := range table {
		names[i] = c.names[0] + " "
	}
	return names
}

func (p *prompt) choices(before []string, word string) []string {
	if len(before) == 0 {
		return fullNames(commands())
	}
	c, err := lookUp(commands(), before[0])
	if err == nil && c.names[0] == "info" {
		if len(before) == 1 {
			return fullNames(subjects())
		}
		c, err = lookUp(subjects(), before[1])
	}
	switch {
	case err != nil:
		return nil
	case c.names[0] == "help":
		return fullNames(commands())
	case c.names[0] == "catch":
		return []string{"throw ", "unhandled", "none"}
	case c.takes == takesExpression || slices.Contains(before, "if"):
		return p.visibleNames(word)
	case c.takes == takesLocation:
		return p.session.Locations()
	default:
		return nil
	}
}

// visibleNames lists the variables and the fields of this, or the fields of what stands before a dot.
func (p *prompt) visibleNames(word string) (names []string) {
	scope, err := p.scope()
	if err != nil {
		return nil
	}
	// What can't be read offers nothing.
	var members []expr.Member
	whole, prefix := "this", ""
	if dot := strings.LastIndexByte(word, '.'); dot >= 0 {
		whole, prefix = word[:dot], word[:dot+1]
	} else {
		members, _ = scope.Variables()
	}
	value, _ := expr.Evaluate(whole, scope)
	fields, _ := value.Members()
	for _, member := range append(members, fields...) {
		names = append(names, prefix+member.Name)
	}
	return names
}
