package locate

import (
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"corewalk/internal/mem/filemap"
	"corewalk/internal/native/elfimage"
)

// folders indexes the symbol folders. Each index is built when it is first needed.
type folders struct {
	files                 func() []string
	byName, byFingerprint func() map[string][]string
}

func newFolders(paths []string) *folders {
	f := &folders{files: sync.OnceValue(func() []string { return listFiles(paths) })}
	f.byName = f.indexBy(func(path string) string { return strings.ToLower(filepath.Base(path)) })
	f.byFingerprint = f.indexBy(fingerprint)
	return f
}

func (f *folders) named(name string) []string { return f.byName()[strings.ToLower(name)] }

func (f *folders) withFingerprint(fingerprint string) []string {
	if fingerprint == "" {
		return nil
	}
	return f.byFingerprint()[fingerprint]
}

func (f *folders) indexBy(key func(path string) string) func() map[string][]string {
	return sync.OnceValue(func() map[string][]string {
		index := map[string][]string{}
		for _, path := range f.files() {
			k := key(path)
			index[k] = append(index[k], path)
		}
		return index
	})
}

// listFiles lists the files at any depth, and skips what it may not read.
func listFiles(folders []string) []string {
	var files []string
	for _, folder := range folders {
		if target, err := filepath.EvalSymlinks(folder); err == nil {
			folder = target
		}
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files = append(files, path)
			}
			return nil
		})
	}
	return files
}

func fingerprint(path string) string {
	mapped, err := filemap.Open(path)
	if err != nil {
		return ""
	}
	defer mapped.Close()
	file, err := elfimage.Parse(mapped.Data)
	if err != nil {
		return ""
	}
	return file.Fingerprint(file.DebugID())
}
