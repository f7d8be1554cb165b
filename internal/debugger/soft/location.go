package soft

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/query"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/model"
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

// candidate is a method in which a location may lie. It comes from the assembly's file or from the agent.
type candidate struct {
	owner        cil.TypePath
	name         string
	code         sdb.Code
	params       func() []string
	token, class cil.Token    // from the file
	id           sdb.MethodID // from the agent
}

// site is a place to stop. Its point has no line in a method without symbols.
type site struct {
	*candidate
	point sdb.Point
}

var (
	// Compilers move the body of an async method or an iterator into MoveNext of a class named after it.
	stateMachine  = regexp.MustCompile(`^<(.+)>(?:d__|c__async|c__Iterator)`)
	localFunction = regexp.MustCompile(`^<.+>g__([^|]+)\|`)
)

// movedFrom returns the method whose body this one holds, if it is a state machine's.
func movedFrom(owner cil.TypePath, name string) (cil.TypePath, string, bool) {
	if last := len(owner.Names) - 1; name == "MoveNext" && last > 0 {
		if match := stateMachine.FindStringSubmatch(owner.Names[last]); match != nil {
			return cil.TypePath{Namespace: owner.Namespace, Names: owner.Names[:last]}, match[1], true
		}
	}
	return owner, name, false
}

// ownerNames lists the names of a class and its namespace as its programmer wrote them.
func ownerNames(owner cil.TypePath) []string {
	names := splitNames(owner.Namespace)
	for _, name := range owner.Names {
		if !strings.HasPrefix(name, "<") {
			name, _, _ = strings.Cut(name, "`")
			names = append(names, name)
		}
	}
	return names
}

func endsWith(names, ending []string) bool {
	return len(names) >= len(ending) && slices.Equal(names[len(names)-len(ending):], ending)
}

// names reports whether the location's name fits a method, whatever its parameters.
func (l Location) names(owner cil.TypePath, name string) bool {
	owner, name, _ = movedFrom(owner, name)
	wanted := l.method
	if name == ".ctor" && len(owner.Names) > 0 && wanted != name { // Shop.Shop
		if all := ownerNames(owner); len(all) > 0 && all[len(all)-1] == wanted {
			return endsWith(all, l.owner)
		}
	}
	if !strings.Contains(name, wanted) {
		return false
	}
	if match := localFunction.FindStringSubmatch(name); match != nil {
		name = match[1]
	}
	if dot := strings.LastIndexByte(name, '.'); dot > 0 { // it implements an interface explicitly
		name = name[dot+1:]
	}
	return (name == wanted || name == "get_"+wanted || name == "set_"+wanted) && endsWith(ownerNames(owner), l.owner)
}

// sites chooses where to stop among the methods of an assembly, or of a class.
func (l Location) sites(methods []*candidate) []site {
	if l.file != "" {
		return l.lineSites(methods)
	}
	var sites []site
	moved := map[string]bool{}
	for _, m := range methods {
		if !l.names(m.owner, m.name) || m.code.Size == 0 {
			continue
		}
		// A state machine doesn't tell which overload it belongs to, nor without symbols where a call begins.
		if owner, name, isMoved := movedFrom(m.owner, m.name); isMoved {
			if l.params != nil || len(m.code.Points) == 0 {
				continue
			}
			moved[owner.String()+"."+name] = true
		} else if l.params != nil && !slices.EqualFunc(l.params, m.params(), func(a, b string) bool { return a == plainType(b) }) {
			continue
		}
		first := sdb.Point{Offset: sdb.EntryOffset}
		if len(m.code.Points) > 0 {
			first = m.code.Points[0]
		}
		sites = append(sites, site{m, first})
	}
	return slices.DeleteFunc(sites, func(s site) bool { return s.point.Line == 0 && moved[s.owner.String()+"."+s.name] })
}

// lineSites takes the first line with code from the location's on, and there the first instruction of each method.
func (l Location) lineSites(methods []*candidate) []site {
	files := l.closestFiles(methods)
	var sites []site
	for _, m := range methods {
		for _, point := range m.code.Points {
			if point.Line < l.line || !files[point.File] {
				continue
			}
			if len(sites) > 0 && point.Line < sites[0].point.Line {
				sites = nil
			}
			if len(sites) == 0 || point.Line == sites[0].point.Line && sites[len(sites)-1].candidate != m {
				sites = append(sites, site{m, point})
			}
		}
	}
	return sites
}

// closestFiles picks the files, as the compiler recorded them, that best fit the location's.
func (l Location) closestFiles(methods []*candidate) map[string]bool {
	fits, best := map[string]int{}, 1
	for _, m := range methods {
		for _, point := range m.code.Points {
			if _, seen := fits[point.File]; !seen {
				if fits[point.File] = l.fit(point.File); fits[point.File] == 1 && l.isNamesake(m.owner) {
					fits[point.File] = 0
				}
				best = max(best, fits[point.File])
			}
		}
	}
	files := map[string]bool{}
	for file, fit := range fits {
		files[file] = fit == best
	}
	return files
}

// isNamesake reports whether an editor's file is plainly not that of a class, as with the Program.cs
// of another project. Only in C# does every file declare its namespace.
func (l Location) isNamesake(class cil.TypePath) bool {
	_, err := os.Stat(l.file)
	return err == nil && filepath.IsAbs(l.file) && strings.EqualFold(filepath.Ext(l.file), ".cs") &&
		!debugger.Declares(l.file, &model.Frame{Kind: model.FrameJIT, Class: class.String()})
}

// fit says how well a recorded path fits the location's; zero is not at all. Sources are often built
// in one folder and edited in another, so a file on this machine need only share its last name with
// the recorded one, unless that is here too, and is another file.
func (l Location) fit(recorded string) int {
	shared := debugger.SharedEnding(l.file, recorded)
	if shared == 0 || shared == len(debugger.PathNames(l.file)) {
		return shared
	}
	if _, err := os.Stat(l.file); err != nil && !filepath.IsAbs(l.file) || debugger.Differ(l.file, recorded) {
		return 0
	}
	return shared
}

// mayMeanFramework reports whether the location may lie in Mono's own libraries. A bare name such as
// Add, or a project's own List.cs, would stop there all the time.
func (l Location) mayMeanFramework() bool {
	return len(l.owner) > 0 || len(debugger.PathNames(l.file)) > 1 && !filepath.IsAbs(l.file)
}
