package locate

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"corewalk/internal/mem/filemap"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/native/lines"
)

// Lines returns the table of a binary's DWARF, which is in debug, found at a path on this machine. The
// table takes in the supplement that dwz made, and the .dwo files or .dwp package of split DWARF.
func (f *Finder) Lines(b *Binary, debug *elfimage.File, found string) *lines.Table {
	search := &companionSearch{finder: f, target: b.Path, opened: map[string]openedFile{}}
	for _, name := range []string{found, b.Found} {
		if name == "" {
			continue
		}
		search.local = append(search.local, name)
		if resolved, err := filepath.EvalSymlinks(name); err == nil { // as from .build-id
			search.local = append(search.local, resolved)
		}
	}
	companions := lines.Companions{FindSplit: search.split}
	if name, id, ok := debug.Supplement(); ok {
		companions.Supplement, companions.SupplementErr = search.supplement(name, id)
	}
	return lines.New(debug, companions)
}

// companionSearch finds the files that hold parts of one binary's DWARF.
type companionSearch struct {
	finder *Finder
	// target is the binary's path in the target, and local those of it and its debug file on this machine.
	target string
	local  []string
	// opened holds each candidate for a split unit, since one that lacks a unit may have the next.
	opened map[string]openedFile
}

type openedFile struct {
	*elfimage.File
	err error
}

// beside returns what a relative path means in the folders of the binary and its debug file.
func (s *companionSearch) beside(name string) (paths []string) {
	if path.IsAbs(name) {
		return nil
	}
	for _, local := range s.local {
		paths = append(paths, filepath.Dir(local)+filepath.FromSlash("/"+name)) // not cleaned: ".." may follow a link
	}
	return paths
}

func (s *companionSearch) supplement(name string, id []byte) (file *elfimage.File, err error) {
	if id == nil {
		return nil, fmt.Errorf("part of its DWARF is in %s, and it records nothing by which to tell that file", name)
	}
	_, err = s.finder.Find(Query{
		Exact: s.beside(name), Paths: []string{name, buildIDPath(id)}, Fingerprint: hex.EncodeToString(id), BuildID: id, Artifact: DebugInfo,
		Accept: func(candidate *File) (err error) {
			if file, err = elfimage.Parse(candidate.Data); err == nil && !bytes.Equal(file.DebugID(), id) {
				err = fmt.Errorf("another build: it lacks the id %x", id)
			}
			return err
		},
	})
	if err != nil {
		return nil, fmt.Errorf("part of its DWARF is in a file that dwz made: %w", err)
	}
	return file, nil
}

func (s *companionSearch) split(unit lines.SplitName, accept func(*elfimage.File) error) error {
	compiled := path.Join(unit.Directory, unit.Name)
	if path.IsAbs(unit.Name) {
		compiled = unit.Name
	}
	base, packaged := path.Base(unit.Name), s.target+".dwp"
	inPackage := Query{Exact: s.beside(path.Base(packaged)), Paths: []string{packaged, path.Join(debugRoot, packaged)}}
	for _, local := range s.local {
		inPackage.Exact = append(inPackage.Exact, local+".dwp")
	}
	alone := Query{
		Exact: slices.Concat(s.beside(path.Clean(unit.Name)), s.beside(compiled), s.beside(base)),
		Paths: []string{compiled, path.Join(path.Dir(s.target), base)},
	}
	failure := &NotFoundError{Path: compiled}
	for _, query := range []Query{inPackage, alone} {
		for candidate := range s.finder.candidates(query) {
			file := s.open(candidate)
			if file.err == nil {
				file.err = accept(file.File)
			}
			if file.err == nil {
				return nil
			}
			known := slices.ContainsFunc(failure.Refused, func(r Refusal) bool { return r.Path == candidate })
			if !known && !errors.Is(file.err, fs.ErrNotExist) {
				failure.Refused = append(failure.Refused, Refusal{candidate, file.err})
			}
		}
	}
	return fmt.Errorf("its DWARF is split into .dwo files or %s: %w", path.Base(packaged), failure)
}

func (s *companionSearch) open(name string) openedFile {
	if file, known := s.opened[name]; known {
		return file
	}
	mapped, err := filemap.Open(name)
	if err != nil {
		return openedFile{err: filemap.WithoutPath(err)}
	}
	s.finder.keep(mapped)
	file, err := elfimage.Parse(mapped.Data)
	s.opened[name] = openedFile{file, err}
	return s.opened[name]
}
