package inspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
	"corewalk/internal/process/input"
	"corewalk/internal/report"
)

// MaxGrouped limits the number of files, which a mistyped folder can make vast.
const MaxGrouped = 100_000

// listedFile is a file that was named, or that lies in a folder that was.
type listedFile struct {
	path     string
	size     int64
	inFolder bool
}

// listFiles searches folders at any depth, and lists each file once. The gaps name the folders that it can't read.
func listFiles(ctx context.Context, paths []string) (files []listedFile, gaps []model.Gap, err error) {
	seen := map[string]bool{}
	add := func(path string, inFolder bool) error {
		file, identity := listedFile{path: path, inFolder: inFolder}, path
		if info, err := os.Stat(path); err == nil {
			if inFolder && !info.Mode().IsRegular() { // links to folders could form a loop
				return nil
			}
			if resolved, err := filepath.EvalSymlinks(path); err == nil {
				identity, _ = filepath.Abs(resolved)
			}
			file.size = info.Size()
		}
		if !seen[identity] {
			seen[identity], files = true, append(files, file)
		}
		if len(files) > MaxGrouped {
			return fmt.Errorf("there are more than %d files to group: name the folders that hold the crashes", MaxGrouped)
		}
		return ctx.Err()
	}
	for _, path := range paths {
		if info, statErr := os.Stat(path); statErr != nil || !info.IsDir() {
			err = add(path, false)
		} else {
			// With a slash at its end, a link to a folder is followed.
			err = filepath.WalkDir(path+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
				if err != nil {
					gaps = append(gaps, model.Gap{What: "the files in " + filepath.Clean(name), Why: model.WithFix(filemap.WithoutPath(err), "run corewalk as a user who may read that folder")})
				}
				if err != nil || entry.IsDir() {
					return nil
				}
				return add(name, true)
			})
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if len(files) == 0 && len(gaps) == 0 {
		return nil, nil, fmt.Errorf("there are no files in %s", strings.Join(paths, " or "))
	}
	return files, gaps, nil
}

// sizeMeter reports how much of the files has been read. It is safe for concurrent use.
type sizeMeter struct {
	progress model.Progress
	done     atomic.Int64
	total    int64
}

func newSizeMeter(progress model.Progress, files []listedFile) *sizeMeter {
	meter := &sizeMeter{progress: progress}
	for _, file := range files {
		meter.total += file.size
	}
	return meter
}

func (m *sizeMeter) add(file listedFile) {
	m.progress.Update("reading", m.done.Add(file.size), m.total)
}

// crashFileName matches the names that cores, packs, logs and heap dumps get by default.
var crashFileName = regexp.MustCompile(`(?i)^core\b|err|crash|\.(core|pack|hprof)\b`)

// mostStrangers is the number of files of other kinds in folders, from which they share one gap.
const mostStrangers = 6

// unreadGaps has a gap for each file that could not be read.
func unreadGaps(members []member) (gaps []model.Gap) {
	const fix = "leave it out, or copy the original again"
	var strangers []member
	gapOf := func(m member) model.Gap {
		if _, hasFix := model.FixOf(m.err); !hasFix || errors.Is(m.err, fs.ErrNotExist) {
			m.err = model.Because(m.err.Error(), fix)
		}
		return model.Gap{What: "any crash in " + m.path, Why: m.err}
	}
	for _, m := range members {
		if _, other := errors.AsType[*input.OtherKindError](m.err); other && m.inFolder && !crashFileName.MatchString(filepath.Base(m.path)) {
			strangers = append(strangers, m)
		} else if m.err != nil {
			gaps = append(gaps, gapOf(m))
		}
	}
	if len(strangers) >= mostStrangers {
		return append(gaps, model.Gap{What: "any crash in " + somePaths(strangers), Why: model.Because("none of those is a core, a pack or a crash log", "name only the files of crashes")})
	}
	for _, m := range strangers {
		gaps = append(gaps, gapOf(m))
	}
	return gaps
}

// doubtGaps has each gap that may have put files into the wrong group once, with those files.
func doubtGaps(members []member) (gaps []model.Gap) {
	affected := map[string][]member{}
	for _, m := range members {
		for _, gap := range m.gaps {
			if affected[gap.What] == nil {
				gaps = append(gaps, gap)
			}
			affected[gap.What] = append(affected[gap.What], m)
		}
	}
	for i, gap := range gaps {
		gaps[i].What += ", which may change the group of " + somePaths(affected[gap.What])
	}
	return gaps
}

// warningsOf has each warning once, with the files that it is about.
func warningsOf(members []member) (warnings []string) {
	affected := map[string][]member{}
	for _, m := range members {
		for _, warning := range m.warnings {
			if affected[warning] == nil {
				warnings = append(warnings, warning)
			}
			affected[warning] = append(affected[warning], m)
		}
	}
	return report.Each(warnings, func(warning string) string { return somePaths(affected[warning]) + ": " + warning })
}

func somePaths(members []member) string {
	const named = 3
	var paths []string
	for _, m := range members[:min(len(members), named)] {
		paths = append(paths, m.path)
	}
	if more := len(members) - named; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(paths, ", "), more)
	}
	return strings.Join(paths, ", ")
}
