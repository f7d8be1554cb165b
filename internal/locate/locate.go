// Package locate finds the files that a target used. It offers candidates; the caller judges their identity.
package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
)

// Options say where to look, besides a file's old path.
type Options struct {
	// Sysroot is the target's root folder.
	Sysroot string
	// Symbols are folders that are searched at any depth.
	Symbols []string
	// Progress, if set, hears of unpacking and downloads.
	Progress model.Progress
	// Warn, if set, hears once of each failure of a debuginfod server or its settings; never while the Finder is offline.
	Warn func(message string)
}

// Finder finds files, and keeps those that were accepted mapped until it is closed.
type Finder struct {
	roots   []string
	folders *folders
	servers *debuginfod
	offline atomic.Int32

	mutex sync.Mutex
	open  []*filemap.File
}

// New returns a Finder. Its roots are further folders that stand for the target's root.
func New(options Options, roots ...string) *Finder {
	if options.Sysroot != "" {
		roots = append([]string{options.Sysroot}, roots...)
	}
	return &Finder{roots: roots, folders: newFolders(options.Symbols), servers: newDebuginfod(options)}
}

// File is a candidate, or the file that was found.
type File struct {
	// Path is the file's name on this machine.
	Path string
	*filemap.File
	// Offered says that the user pointed at the file, as opposed to its lying at the old path.
	Offered bool
}

// IsAt reports whether the file is the one at a target's path on this machine.
func (f *File) IsAt(targetPath string) bool {
	if !isLocalPath(targetPath) {
		return false
	}
	info, err := os.Stat(targetPath)
	return err == nil && os.SameFile(info, f.Info)
}

// isLocalPath reports whether a target's path can be tried on this machine. On Windows it can only mean
// something else, such as //host/share: a file on the network.
func isLocalPath(targetPath string) bool { return path.IsAbs(targetPath) && runtime.GOOS != "windows" }

// Query describes a wanted file.
type Query struct {
	// Exact lists paths on this machine to try first.
	Exact []string
	// Paths lists where the file may have been in the target.
	Paths []string
	// Fingerprint finds an ELF file in the symbol folders whatever its name. It may be empty.
	Fingerprint string
	// BuildID and Artifact name the file to the servers in DEBUGINFOD_URLS, which are asked last.
	BuildID  []byte
	Artifact Artifact
	// Accept returns nil for the right file, or says how a candidate differs from it.
	Accept func(*File) error
}

// NotFoundError says that no candidate was accepted.
type NotFoundError struct {
	Path    string
	Refused []Refusal
	// Download says why no debuginfod server supplied the file, if any was asked.
	Download error
}

// Refusal is a candidate that exists, and why it can't be used.
type Refusal struct {
	Path string
	Why  error
}

func (e *NotFoundError) Error() string {
	var reasons []string
	if len(e.Refused) == 0 {
		reasons = append(reasons, e.Path+" was not found")
	}
	for _, refusal := range e.Refused[:min(len(e.Refused), 3)] {
		reasons = append(reasons, fmt.Sprintf("%s was refused: %v", refusal.Path, refusal.Why))
	}
	if e.Download != nil {
		reasons = append(reasons, "debuginfod: "+e.Download.Error())
	}
	return strings.Join(reasons, "; ")
}

// Is makes the error match fs.ErrNotExist.
func (e *NotFoundError) Is(target error) bool { return target == fs.ErrNotExist }

// Find returns the first candidate that the query accepts. The error is a *NotFoundError.
func (f *Finder) Find(query Query) (*File, error) {
	failure := &NotFoundError{}
	if len(query.Paths) > 0 {
		failure.Path = query.Paths[0]
	}
	tried := map[string]bool{}
	for candidate, offered := range f.candidates(query) {
		if !tried[candidate] {
			tried[candidate] = true
			if file := f.try(candidate, offered, query, failure); file != nil {
				return file, nil
			}
		}
	}
	if f.servers == nil || query.BuildID == nil || f.Offline() {
		return nil, failure
	}
	var file *File
	failure.Download = f.servers.fetch(query.BuildID, query.Artifact, func(cached string) bool {
		file = f.try(cached, true, query, failure)
		return file != nil
	})
	if file == nil {
		return nil, failure
	}
	return file, nil
}

// try returns the candidate if it is accepted, and otherwise notes why not.
func (f *Finder) try(candidate string, offered bool, query Query, failure *NotFoundError) *File {
	mapped, err := filemap.Open(candidate)
	if err == nil {
		file := &File{Path: candidate, File: mapped, Offered: offered}
		if err = query.Accept(file); err == nil {
			f.keep(mapped)
			return file
		}
		_ = mapped.Close()
	} else if err = filemap.WithoutPath(err); errors.Is(err, fs.ErrNotExist) || slices.Contains(query.Exact, candidate) {
		return nil
	}
	failure.Refused = append(failure.Refused, Refusal{candidate, err})
	return nil
}

// StayOffline keeps the Finder from the network until resume is called, as while a process is paused.
func (f *Finder) StayOffline() (resume func()) {
	f.offline.Add(1)
	return func() { f.offline.Add(-1) }
}

// Offline reports whether a search now could miss a file that a later one would download.
func (f *Finder) Offline() bool { return f != nil && f.servers != nil && f.offline.Load() > 0 }

// candidates yields paths on this machine, the cheapest to find first, and whether the user offered each.
func (f *Finder) candidates(query Query) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		each := func(paths []string, offered bool) bool {
			for _, candidate := range paths {
				if !yield(candidate, offered) {
					return false
				}
			}
			return true
		}
		var rooted, named, old []string
		for _, wanted := range query.Paths {
			for _, root := range f.roots {
				if resolved, err := resolveInside(root, wanted); err == nil {
					rooted = append(rooted, resolved)
				}
			}
			if isLocalPath(wanted) {
				old = append(old, wanted)
			}
		}
		if !each(query.Exact, true) || !each(rooted, true) {
			return
		}
		for _, wanted := range query.Paths {
			named = append(named, f.folders.named(path.Base(wanted))...)
		}
		_ = each(named, true) && each(old, false) && each(f.folders.withFingerprint(query.Fingerprint), true)
	}
}

func (f *Finder) keep(file *filemap.File) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.open = append(f.open, file)
}

// Close unmaps every file that was found.
func (f *Finder) Close() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	var err error
	for _, file := range f.open {
		err = errors.Join(err, file.Close())
	}
	f.open = nil
	return err
}
