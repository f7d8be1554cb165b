package symbols

import (
	"fmt"
	"path/filepath"
	"slices"

	"corewalk/internal/cil/files"
	"corewalk/internal/locate"
)

func (s *examiner) openMachO(path string, data []byte) ([]*binary, error) {
	binaries, err := readMachO(data)
	for _, b := range binaries {
		if !b.Has.Lines && b.Kind != kindDebug && b.Kind != kindObject {
			s.findDSYM(path, b)
		}
	}
	return binaries, err
}

// findDSYM looks where lldb does: beside the binary, and beside each bundle that holds it.
func (s *examiner) findDSYM(path string, b *binary) {
	var query locate.Query
	for _, name := range []string{path, files.RealPath(path)} {
		query.Exact = append(query.Exact, insideBundle(name+".dSYM")...)
		for folder := filepath.Dir(name); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
			query.Exact = append(query.Exact, insideBundle(folder+".dSYM")...)
		}
	}
	beside := len(query.Exact)
	for _, folder := range s.options.Symbols {
		paths, _ := files.List(folder) // what can't be listed can't be offered
		query.Exact = append(query.Exact, paths...)
	}
	query.Accept = func(candidate *locate.File) error {
		if !isMachO(candidate.Data) {
			return errUnrelated
		}
		offered, _ := readMachO(candidate.Data)
		refusal := errUnrelated
		for _, debug := range offered {
			if debug.Has.Lines && debug.UUID == b.UUID && b.UUID != "" {
				b.debug = debug
				return nil
			}
			if debug.Kind == kindDebug && (slices.Contains(query.Exact[:beside], candidate.Path) || filepath.Base(candidate.Path) == filepath.Base(path)) {
				refusal = fmt.Errorf("another build: its UUID is %s", debug.UUID)
			}
		}
		return refusal
	}
	s.findDebugFile(b, query, []string{files.RealPath(path) + ".dSYM"})
}
