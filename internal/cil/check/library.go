package check

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
)

// A library finds referenced assemblies among files. It is safe for concurrent use.
type library struct {
	mutex  sync.Mutex
	set    *files.Set
	byName map[string][]string   // by file name without extension, in lower case
	opened map[string]*reference // by path; nil for a file that is not an assembly
	paths  map[*cil.Image]string
}

type reference struct {
	cil.Assembly
	img  *cil.Image
	mvid cil.GUID
}

func newLibrary(roots []string) (*library, error) {
	set, err := files.NewSet(roots...)
	if err != nil {
		return nil, err
	}
	l := &library{set: set, byName: map[string][]string{}, opened: map[string]*reference{}, paths: map[*cil.Image]string{}}
	for _, root := range roots {
		paths, _ := files.List(root) // what can't be read is not at hand
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return !isAssemblyName(path) }) {
			name := strings.ToLower(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
			l.byName[name] = append(l.byName[name], path)
		}
	}
	return l, nil
}

func (l *library) close() { _ = l.set.Close() } // the files were only read

// resolverFor returns the resolver for checking img, which is at path.
func (l *library) resolverFor(img *cil.Image, path string) Resolver {
	type query struct {
		from    *cil.Image
		name    string
		version cil.Version
	}
	answers := map[query]*cil.Image{}
	self := describe(img)
	return func(from *cil.Image, ref cil.Assembly) *cil.Image {
		q := query{from, ref.Name, ref.Version}
		if _, ok := answers[q]; !ok {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			found := l.find(ref, filepath.Dir(path), filepath.Dir(cmp.Or(l.paths[from], path)))
			answers[q] = found.img
			if found.img != nil && found.mvid == self.mvid {
				answers[q] = img // so that a cycle through other assemblies leads back to the same types
			}
		}
		return answers[q]
	}
}

// find looks in the folders, as a runtime would, and then elsewhere. There, it
// takes an assembly only if no different one fits as well.
func (l *library) find(ref cil.Assembly, folders ...string) reference {
	for _, folder := range folders {
		for _, extension := range []string{".dll", ".exe"} {
			if file := ref.Name + extension; filepath.IsLocal(file) {
				if found := l.open(filepath.Join(folder, file)); found != nil && strings.EqualFold(found.Name, ref.Name) {
					return *found
				}
			}
		}
	}
	var candidates []*reference
	for _, path := range l.byName[strings.ToLower(ref.Name)] {
		if found := l.open(path); found != nil && strings.EqualFold(found.Name, ref.Name) && found.Version == ref.Version {
			candidates = append(candidates, found)
		}
	}
	if runnable := slices.DeleteFunc(slices.Clone(candidates), func(r *reference) bool { return isReferenceAssembly(r.img) }); len(runnable) > 0 {
		candidates = runnable
	}
	if len(candidates) == 0 || slices.ContainsFunc(candidates, func(r *reference) bool { return r.mvid != candidates[0].mvid }) {
		return reference{}
	}
	return *candidates[0]
}

func (l *library) open(path string) *reference {
	found, tried := l.opened[path]
	if tried {
		return found
	}
	if assembly, err := l.set.Open(path); err == nil {
		found, l.paths[assembly.Image] = new(describe(assembly.Image)), path
	}
	l.opened[path] = found
	return found
}

// describe reads an assembly's identity. One that is damaged matches no reference.
func describe(img *cil.Image) reference {
	mvid, _ := img.MVID()
	return reference{img.Reader().Assembly(cil.TableAssembly.Token(1)), img, mvid}
}
