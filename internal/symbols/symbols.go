// Package symbols says what binaries offer to a debugger: ELF, Mach-O and PE files, and assemblies.
package symbols

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
	"corewalk/internal/locate"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// The kinds of file.
const (
	kindExecutable = "executable"
	kindLibrary    = "library"
	kindObject     = "object file"
	kindDebug      = "debug file"
)

const (
	fixMissingPart model.Fix = "put the file that is missing beside it, or name its folder with --symbols"
	fixDownload    model.Fix = "check DEBUGINFOD_URLS and the server, or name the debug file's folder with --symbols"
)

// examiner holds the state of one command.
type examiner struct {
	options locate.Options
	// wanted is the function to find, or empty.
	wanted string
	finder *locate.Finder
	files  *files.Set
	gaps   []model.Gap
}

// Of examines the files at paths, and looks in each for the wanted function unless that is empty.
// A file that can't be read is a gap, or the error if none can.
func Of(paths []string, wanted string, options locate.Options) (*report.Symbols, error) {
	set, err := files.NewSet(options.Symbols...)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	s := &examiner{options: options, wanted: strings.TrimSpace(wanted), finder: locate.New(options), files: set}
	defer s.finder.Close()

	answer := &report.Symbols{}
	var failures []error
	for _, given := range paths {
		inside := insideBundle(given)
		if inside == nil {
			inside = []string{given}
		}
		for _, path := range inside {
			found, err := s.file(path)
			if err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", path, err))
				s.gaps = append(s.gaps, files.Gap(path, err))
			}
			answer.Files = append(answer.Files, found...)
		}
	}
	if len(answer.Files) == 0 {
		return nil, errors.Join(failures...)
	}
	answer.Header = report.NewHeader(s.gaps)
	return answer, nil
}

// insideBundle returns the files of a .dSYM folder, or nil for any other path.
func insideBundle(path string) []string {
	folder := filepath.Join(path, "Contents", "Resources", "DWARF")
	entries, _ := os.ReadDir(folder)
	var paths []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

func (s *examiner) file(path string) ([]report.SymbolFile, error) {
	data, err := s.files.Read(path)
	if cause, ok := errors.AsType[*os.PathError](err); ok {
		return nil, cause.Err
	} else if err != nil {
		return nil, err
	}
	return s.examine(path, data)
}

func (s *examiner) examine(path string, data []byte) ([]report.SymbolFile, error) {
	var binaries []*binary
	var err error
	switch {
	case len(data) == 0:
		return nil, errors.New("the file is empty")
	case bytes.HasPrefix(data, []byte("\x7fELF")):
		binaries, err = single(s.openELF(path, data))
	case isMachO(data):
		binaries, err = s.openMachO(path, data)
	case bytes.HasPrefix(data, []byte("MZ")):
		if answers, err := s.assembly(path, data); !errors.Is(err, cil.ErrNotAssembly) {
			return answers, err
		}
		binaries, err = single(s.openPE(path, data))
	case bytes.HasPrefix(data, []byte("#!")):
		return nil, model.Because("it is a script: give the program that it starts", files.FixKind)
	case bytes.HasPrefix(data, []byte("!<arch>\n")):
		return nil, model.Because("it is a static library: give the program that it is linked into, or unpack it with ar x", files.FixKind)
	default:
		return s.symbolFile(path, data)
	}
	var answers []report.SymbolFile
	for _, b := range binaries {
		if b.damage != nil {
			s.gaps = append(s.gaps, files.Gap("part of "+path, b.damage))
		}
		if err := b.missingPart(); err != nil {
			s.gaps = append(s.gaps, model.Gap{What: "part of the debug information of " + path, Why: model.WithFix(err, fixMissingPart)})
		}
		b.Path = path
		answers = append(answers, b.answer(s.wanted))
	}
	return answers, err
}

func single(b *binary, err error) ([]*binary, error) {
	if err != nil {
		return nil, err
	}
	return []*binary{b}, nil
}

// findDebugFile runs a query, and notes in b where the file is, or where it should be.
func (s *examiner) findDebugFile(b *binary, query locate.Query, expected []string) {
	found, err := s.finder.Find(query)
	if err == nil {
		b.DebugFile = found.Path
		return
	}
	b.debug, b.Expected = nil, slices.Compact(expected)
	if missing, ok := errors.AsType[*locate.NotFoundError](err); ok {
		if missing.Download != nil && !errors.Is(missing.Download, locate.ErrNotOnServer) {
			why := model.WithFix(fmt.Errorf("debuginfod: %w", missing.Download), fixDownload)
			b.unread = fmt.Errorf("its debug file could not be asked for: %w", why)
			s.gaps = append(s.gaps, model.Gap{What: "the debug file " + missing.Path, Why: why})
		}
		for _, refusal := range missing.Refused {
			if !errors.Is(refusal.Why, errUnrelated) {
				b.Refused = append(b.Refused, fmt.Sprintf("%s: %v", refusal.Path, refusal.Why))
			}
		}
	}
}

// errUnrelated refuses a candidate that nobody would take for the debug file, such as the binary itself.
var errUnrelated = errors.New("unrelated")
