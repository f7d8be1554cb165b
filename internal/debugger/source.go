// Package debugger holds what the debuggers share: the search for source files.
//
// Below it, sdb speaks Mono's wire protocol, and soft controls a live Mono program. The front ends are
// prompt, for a terminal, and adapter, for editors, which also shows a core as a stopped program.
package debugger

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"corewalk/internal/memo"
	"corewalk/internal/model"
)

const (
	// maxEntries bounds the search of one folder, which may be someone's whole home.
	maxEntries = 100_000
	// maxFile bounds a source file or an assembly.
	maxFile = 512 << 20
)

// Sources finds source files on this machine.
type Sources struct {
	folders []string
	// byName indexes each folder that has been searched, by base name in lower case.
	byName map[string]map[string][]string
	found  map[[2]string]string
}

// NewSources returns a finder that searches these folders in turn for a file that is not where it was compiled.
func NewSources(folders ...string) *Sources {
	s := &Sources{byName: map[string]map[string][]string{}, found: map[[2]string]string{}}
	for _, folder := range folders {
		if absolute, err := filepath.Abs(folder); err == nil && !slices.Contains(s.folders, absolute) {
			s.folders = append(s.folders, absolute)
		}
	}
	return s
}

// Find returns the absolute path of a frame's source file, or nothing.
func (s *Sources) Find(frame *model.Frame) string {
	if frame.File == "" {
		return ""
	}
	return memo.Get(s.found, [2]string{frame.File, frame.Class + frame.Function}, func() string { return s.search(frame) })
}

func (s *Sources) search(frame *model.Frame) string {
	if info, err := os.Stat(frame.File); err == nil && filepath.IsAbs(frame.File) && info.Mode().IsRegular() {
		return filepath.Clean(frame.File)
	}
	if frame.Origin == model.OriginSystem {
		return ""
	}
	for _, folder := range s.folders {
		var best []string
		longest := 0
		index := memo.Get(s.byName, folder, func() map[string][]string { return indexFolder(folder) })
		for _, path := range index[strings.ToLower(BaseName(frame.File))] {
			shared := SharedEnding(path, frame.File)
			if shared < longest || !Declares(path, frame) {
				continue
			}
			if shared > longest {
				best, longest = nil, shared
			}
			best = append(best, path)
		}
		// Of two different files that fit equally well, either could be the wrong one.
		if len(best) > 0 && !slices.ContainsFunc(best[1:], func(other string) bool { return Differ(best[0], other) }) {
			return best[0]
		}
	}
	return ""
}

func indexFolder(folder string) map[string][]string {
	names, entries := map[string][]string{}, 0
	// Breadth first, so that a bounded search has seen the nearest files.
	for queue := []string{folder}; len(queue) > 0 && entries < maxEntries; queue = queue[1:] {
		listed, _ := os.ReadDir(queue[0]) // what can't be listed holds no source for us
		entries += len(listed)
		for _, entry := range listed {
			name, path := strings.ToLower(entry.Name()), filepath.Join(queue[0], entry.Name())
			if !entry.IsDir() {
				names[name] = append(names[name], path)
			} else if name[0] != '.' && name != "node_modules" && path != "/proc" && path != "/sys" {
				queue = append(queue, path)
			}
		}
	}
	return names
}

// Declares guards against a namesake, such as a project's own List.java for a frame of java.util.List:
// the file must be long enough, and mention the frame's package or namespace, or its native function.
func Declares(path string, frame *model.Frame) bool {
	text, err := ReadText(path)
	if err != nil || strings.Count(text, "\n")+1 < frame.Line {
		return false
	}
	if !frame.Managed() {
		name, _, _ := strings.Cut(frame.Function, "(")
		name, _, _ = strings.Cut(name, "<")
		name, _, _ = strings.Cut(name, ".") // a compiler's clone, such as poke.part.0
		return strings.Contains(text, name[strings.LastIndexByte(name, ':')+1:])
	}
	class := frame.Class[:strings.IndexAny(frame.Class+"[", "[+$")]
	namespace := class[:max(strings.LastIndexByte(class, '.'), 0)]
	declared := declaredNamespaces(text)
	return namespace == "" || slices.ContainsFunc(declared, func(name string) bool {
		return namespace == name || len(declared) > 1 && strings.HasSuffix(namespace, "."+name) // C# nests them
	})
}

func declaredNamespaces(text string) []string {
	var names []string
	for line := range strings.Lines(text) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;{", r) })
		for i := 0; i+1 < len(words); i++ {
			if slices.Contains([]string{"package", "namespace", "Namespace", "module"}, words[i]) {
				names = append(names, words[i+1])
			}
		}
	}
	return names
}

// ReadFile reads a file that a target names. Anything but a regular file is refused unopened.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("not a regular file of at most %d MB", maxFile>>20)}
	}
	if info.Size() == 0 {
		return nil, nil // files in /proc claim this, and may never end
	}
	return os.ReadFile(path)
}

// Decoder turns a text file with or without a byte order mark into UTF-8.
func Decoder() transform.Transformer { return unicode.BOMOverride(unicode.UTF8.NewDecoder()) }

// ReadText reads a source file, with its line ends as \n.
func ReadText(path string) (string, error) {
	data, err := ReadFile(path)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(Decoder(), data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), err
}

// Differ reports whether two source files can both be read here, and hold different text.
func Differ(a, b string) bool {
	if a == b {
		return false
	}
	textA, errA := ReadText(a)
	textB, errB := ReadText(b)
	return errA == nil && errB == nil && textA != textB
}

// PathNames splits a path from any system into its names.
func PathNames(path string) []string {
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	return slices.DeleteFunc(names, func(name string) bool { return name == "." })
}

// BaseName returns the last name of a path from any system.
func BaseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// SharedEnding counts the names that two paths have in common at their end, in any letter case.
func SharedEnding(a, b string) int {
	namesA, namesB, n := PathNames(a), PathNames(b), 0
	for n < min(len(namesA), len(namesB)) && strings.EqualFold(namesA[len(namesA)-1-n], namesB[len(namesB)-1-n]) {
		n++
	}
	return n
}
