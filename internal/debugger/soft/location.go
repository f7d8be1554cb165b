package soft

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/query"
)

// Location is a line of a file, or the methods of a name.
type Location struct {
	text string
	file string
	line int
	// owner holds the last names of the method's namespace and class, as many as were given.
	owner  []string
	method string
	// params is nil for every overload.
	params []string
}

func (l Location) String() string { return l.text }

// AtLine returns the location of a line.
func AtLine(file string, line int) (Location, error) {
	if file == "" || line < 1 {
		return Location{}, errors.New("a breakpoint needs a file, and a line from 1 up")
	}
	return Location{text: file + ":" + strconv.Itoa(line), file: file, line: line}, nil
}

var (
	fileAndLine = regexp.MustCompile(`^(.*?)\s*:\s*(\d+)$`)
	methodName  = regexp.MustCompile(`^([\pL\pN_$.:+/]*?)[.:]*?(\.c?ctor|[\pL_][\pL\pN_]*)$`)
	generics    = regexp.MustCompile("<[^<>]*>|`+\\d+")
	qualified   = regexp.MustCompile(`(?:[\pL\pN_]+[.+/])*([\pL\pN_]+)`)
	paramNoise  = regexp.MustCompile(`\b(?:ref|out|in|params|this)\s|([\pL\pN_\]>?*])\s+[\pL_][\pL\pN_]*\s*$`)
)

// ParseLocation reads "Shop.cs:41", or a method such as "Add", "Acme.Shop.Add" or "Cart<T>.Add(int, string)".
func ParseLocation(text string) (Location, error) {
	text = strings.TrimSpace(text)
	if match := fileAndLine.FindStringSubmatch(text); match != nil {
		line, _ := strconv.Atoi(match[2]) // one that is too large is past the end of any file
		return AtLine(strings.Trim(match[1], `"'`), line)
	}
	unquoted := strings.Trim(text, `"'`)
	name, params, hasParams := query.CutParams(unquoted)
	for generics.MatchString(name) {
		name = generics.ReplaceAllString(name, "")
	}
	match := methodName.FindStringSubmatch(strings.TrimSpace(name))
	if match == nil || hasParams && !strings.HasSuffix(unquoted, ")") || !separated(match[0], match[2]) {
		return Location{}, fmt.Errorf("%q is neither FILE:LINE nor a method such as Shop.Add", text)
	}
	if slices.Contains([]string{"cs", "vb", "fs"}, strings.ToLower(match[2])) {
		return Location{}, fmt.Errorf("give a line too, as in %s:12", text)
	}
	l := Location{text: text, owner: splitNames(match[1]), method: match[2]}
	if hasParams {
		l.params = make([]string, len(params))
		for i, param := range params {
			l.params[i] = plainType(param)
		}
	}
	return l, nil
}

// separated reports whether last is a whole name at the end of text.
func separated(text, last string) bool {
	before := strings.TrimSuffix(text, last)
	return before == "" || last[0] == '.' || strings.ContainsAny(before[len(before)-1:], ".:")
}

func splitNames(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(".:+/", r) })
}

// plainType gives all the spellings of a parameter one form: no namespace, modifier, name or space.
func plainType(text string) string {
	text = qualified.ReplaceAllStringFunc(paramNoise.ReplaceAllString(text, "$1"), func(name string) string {
		bare := qualified.FindStringSubmatch(name)[1]
		return strings.TrimPrefix(cil.TypePath{Namespace: "System", Names: []string{bare}}.CSharp(nil), "System.")
	})
	return strings.NewReplacer(" ", "", "&", "").Replace(text)
}
