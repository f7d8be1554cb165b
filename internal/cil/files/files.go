// Package files opens assemblies and their symbols on this machine, by path or by identity.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
)

// An Assembly is an image with the path that it came from.
type Assembly struct {
	*cil.Image
	Path string
}

// Symbols are a symbol file with its path, which is the assembly's own for an embedded PDB.
type Symbols struct {
	sym.File
	Path string
}

// A Set keeps files mapped until it is closed, and searches some folders for
// them. It is not safe for concurrent use.
type Set struct {
	folders []string
	mapped  map[string]*filemap.File
	index   *index
}

// NewSet returns a set that searches folders at any depth. They must exist.
func NewSet(folders ...string) (*Set, error) {
	for _, folder := range folders {
		if _, err := os.Stat(folder); err != nil {
			return nil, err
		}
	}
	return &Set{folders: folders, mapped: map[string]*filemap.File{}}, nil
}

// Close unmaps every file, after which nothing that was opened may be used.
func (s *Set) Close() error {
	var err error
	for _, file := range s.mapped {
		err = errors.Join(err, file.Close())
	}
	clear(s.mapped)
	return err
}

// Read returns the bytes of a regular file.
func (s *Set) Read(path string) ([]byte, error) {
	if s.mapped[path] == nil {
		file, err := filemap.Open(path)
		if err != nil {
			return nil, err
		}
		s.mapped[path] = file
	}
	return s.mapped[path].Data, nil
}

// Open opens the assembly at path.
func (s *Set) Open(path string) (*Assembly, error) {
	data, err := s.Read(path)
	if err != nil {
		return nil, err
	}
	img, err := cil.Open(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Assembly{img, path}, nil
}

// SymbolsOf returns an assembly's symbols from inside it, beside it, or the
// folders. The error is that of sym.Find.
func (s *Set) SymbolsOf(a *Assembly) (*Symbols, error) {
	candidates := sym.Beside(a.Path)
	if target, err := filepath.EvalSymlinks(a.Path); err == nil && !sameFolder(target, a.Path) {
		candidates = append(candidates, sym.Beside(target)...) // Mono's folders link into its assembly cache
	}
	file, path, err := sym.Find(a.Image, candidates, s.Read)
	if err != nil && len(s.folders) > 0 {
		file, path, err = sym.Find(a.Image, append(candidates, s.indexed().symbolsFor(a)...), s.Read)
	}
	if err != nil {
		return nil, err
	}
	return &Symbols{file, cmp.Or(path, a.Path)}, nil
}

// sameFolder reports whether two paths lead to one folder.
func sameFolder(a, b string) bool {
	first, err := os.Stat(filepath.Dir(a))
	if err != nil {
		return false
	}
	second, err := os.Stat(filepath.Dir(b))
	return err == nil && os.SameFile(first, second)
}

// Assemblies returns the paths of the assemblies in the folders that have an MVID.
func (s *Set) Assemblies(mvid cil.GUID) []string { return s.indexed().assemblies[mvid] }

// MDBs returns the paths of the .mdb files in the folders that are for an MVID.
func (s *Set) MDBs(mvid cil.GUID) []string { return s.indexed().symbols[cil.PDBID{GUID: mvid}] }

// AOTMaps returns the paths of the .msym files in the folders that are named for an assembly's file.
func (s *Set) AOTMaps(fileName string) []string {
	return s.indexed().byName[strings.ToLower(fileName)+".msym"]
}

// An index knows the files of the folders by their identities.
type index struct {
	assemblies map[cil.GUID][]string
	symbols    map[cil.PDBID][]string
	byName     map[string][]string // symbol files, in lower case
}

func (s *Set) indexed() *index {
	if s.index == nil {
		s.index = &index{map[cil.GUID][]string{}, map[cil.PDBID][]string{}, map[string][]string{}}
		for _, folder := range s.folders {
			// What can't be read can't be offered; the frame or method that needed it says what is missing.
			paths, _ := List(folder)
			for _, path := range paths {
				s.index.add(path)
			}
		}
	}
	return s.index
}

func (x *index) add(path string) {
	switch name := strings.ToLower(filepath.Base(path)); filepath.Ext(name) {
	case ".pdb", ".mdb", ".msym":
		x.byName[name] = append(x.byName[name], path)
	}
	file, err := filemap.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if img, err := cil.Open(file.Data); err == nil {
		if mvid, err := img.MVID(); err == nil {
			x.assemblies[mvid] = append(x.assemblies[mvid], path)
		}
	} else if symbols, err := sym.Parse(file.Data); err == nil {
		x.symbols[symbols.ID()] = append(x.symbols[symbols.ID()], path)
	}
}

// symbolsFor lists the files that have an assembly's identity, and then a few
// that only have the right name, so that the refusal can name them.
func (x *index) symbolsFor(a *Assembly) (paths []string) {
	if mvid, err := a.MVID(); err == nil {
		paths = append(paths, x.symbols[cil.PDBID{GUID: mvid}]...)
	}
	info, _ := a.DebugInfo() // sym.Find reports a damaged one
	for _, ref := range info.PDBs {
		paths = append(paths, x.symbols[ref.ID]...)
	}
	for _, usual := range sym.Beside(a.Path) {
		namesakes := x.byName[strings.ToLower(filepath.Base(usual))]
		for _, path := range namesakes[:min(len(namesakes), 2)] {
			if !sameFolder(path, a.Path) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// List returns the files under a folder at any depth, or a file itself. It
// follows no link to a folder below the top. The error tells of folders that could not be read.
func List(root string) (paths []string, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, err
	}
	walkErr := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, unread error) error {
		if path := filepath.Join(root, name); unread != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", root, unread))
		} else if !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, errors.Join(err, walkErr)
}

// Nearby returns what to search when the user names no folder: the files of dir
// itself and its .msym folders, but not a whole home or disk below it.
func Nearby(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // what can't be read can't be offered
	for _, entry := range entries {
		if entry.Type().IsRegular() || entry.IsDir() && strings.HasSuffix(strings.ToLower(entry.Name()), "msym") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// RealPath returns the absolute path to which a path leads, as far as that can be found out.
func RealPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// FixKind is the fix for a file of a kind that the command does not read.
const FixKind model.Fix = "leave it out, or name a file of a kind that this command reads"

// Gap returns the gap for a file that could not be opened or read. An error that has no other cause is damage.
func Gap(what string, why error) model.Gap {
	switch _, hasFix := model.FixOf(why); {
	case errors.Is(why, fs.ErrNotExist):
		why = model.WithFix(why, "check the path, and any link in it")
	case errors.Is(why, fs.ErrPermission):
		why = model.WithFix(why, "run corewalk as a user who may read it")
	case errors.Is(why, filemap.ErrNotRegular), errors.Is(why, cil.ErrNotAssembly):
		why = model.WithFix(why, FixKind)
	case !hasFix:
		why = model.WithFix(why, model.FixDamagedFile)
	}
	return model.Gap{What: what, Why: why}
}
