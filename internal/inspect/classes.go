package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// ClassesOptions say what Classes reads.
type ClassesOptions struct {
	// Pattern chooses classes as that of Methods does methods, unless it is the whole name of one.
	Pattern string
	// Members adds fields, methods and bytecode; Files rebuilds the class files.
	Members, Files bool
}

// ClassFile is a rebuilt class.
type ClassFile struct {
	// Path has slashes, stays below the folder that it is joined to, and is no other file's.
	Path    string
	Content []byte
}

// Classes lists loaded classes. With options.Files it returns a file for each, in the same order.
func (t *Target) Classes(ctx context.Context, options ClassesOptions) (*report.LoadedClasses, []ClassFile, error) {
	pattern := strings.TrimSuffix(strings.TrimSpace(options.Pattern), ".class")
	classes, lost, err := t.source.Classes(ctx, namePattern(pattern).MatchString)
	if err != nil {
		return nil, nil, withFix(err)
	}
	read, gaps, err := describeClasses(classes, options)
	if err != nil {
		return nil, nil, withFix(err)
	}
	read = narrowToName(read, pattern)
	answer := &report.LoadedClasses{Header: report.NewHeader(lost, gaps), Target: t.info()}
	if len(read) == 0 && len(answer.Gaps) == 0 {
		return nil, nil, fmt.Errorf("no loaded class matches %q", options.Pattern)
	}
	answer.Classes = make([]report.LoadedClass, len(read))
	var files []ClassFile
	taken := map[string]bool{}
	for i, class := range read {
		answer.Classes[i] = report.NewLoadedClass(class.LoadedClass)
		if options.Files {
			files = append(files, ClassFile{class.freePath(taken), class.file.Content})
		}
	}
	return answer, files, ctx.Err()
}

type describedClass struct {
	model.LoadedClass
	file ClassFile
}

func describeClasses(classes []model.ClassCopy, options ClassesOptions) (read []describedClass, gaps []model.Gap, _ error) {
	var failures []error
	for _, class := range classes {
		described, err := class.Describe(options.Members)
		var file ClassFile
		if err == nil && options.Files {
			file.Path, file.Content, err = class.File()
		}
		switch {
		case errors.Is(err, model.ErrNoBytecode):
			return nil, nil, err
		case err != nil:
			failures = append(failures, err)
		default:
			read = append(read, describedClass{described, file})
		}
	}
	if len(failures) > 0 {
		why := model.WithFix(failures[0], "if the class was just being linked, ask the running process again")
		gaps = []model.Gap{{What: fmt.Sprintf("the code of %d of the classes", len(failures)), Why: why}}
	}
	slices.SortFunc(read, func(a, b describedClass) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.loaderAddress(), b.loaderAddress()), cmp.Compare(a.Address, b.Address))
	})
	return read, gaps, nil
}

// narrowToName keeps only the class that has this very name and those nested in it, if there is one.
func narrowToName(classes []describedClass, name string) []describedClass {
	dotted := strings.NewReplacer("/", ".")
	name = dotted.Replace(name)
	isNamed := func(c describedClass) bool { return dotted.Replace(c.Name) == name }
	if !slices.ContainsFunc(classes, isNamed) {
		return classes
	}
	return slices.DeleteFunc(classes, func(c describedClass) bool { return !isNamed(c) && !strings.HasPrefix(c.Name, name+"$") })
}

func (c *describedClass) loaderAddress() mem.Addr {
	if c.Loader == nil {
		return 0
	}
	return c.Loader.Address
}

// freePath puts a class where a class path would find it, unless one of the same name is there.
func (c *describedClass) freePath(taken map[string]bool) string {
	own := safePath(c.file.Path)
	free := path.Join("class-"+c.Address.String(), own)
	loader := "boot"
	if c.Loader != nil {
		loader = c.Loader.Address.String()
	}
	for _, wanted := range [...]string{path.Join("loader-"+loader, own), own} {
		if !taken[wanted] {
			free = wanted
		}
	}
	taken[free] = true
	return free
}

// safePath keeps a name from the target from meaning more than a file below a folder, on any system.
func safePath(name string) string {
	const longest = 200 // bytes of one part; most file systems allow 255
	parts := strings.Split(name, "/")
	for i, part := range parts {
		part = strings.Map(func(r rune) rune {
			if r < ' ' || strings.ContainsRune(`\:*?"<>|`, r) {
				return '_'
			}
			return r
		}, part)
		if parts[i] = strings.ToValidUTF8(part[max(len(part)-longest, 0):], ""); strings.Trim(parts[i], ". ") == "" {
			parts[i] = "_"
		}
	}
	return path.Join(parts...)
}
