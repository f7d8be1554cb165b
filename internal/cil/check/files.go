package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
	"corewalk/internal/guard"
	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
)

// An input is a file to check.
type input struct {
	path  string
	named bool // given by itself, and not found in a folder
}

type outcome struct {
	Result
	skipped bool
	err     error
}

// Summary is what a check of several files found.
type Summary struct {
	// Assemblies counts the files that were checked, and Skipped those in folders that are not assemblies.
	Assemblies, Skipped int
	Problems            []model.Problem
	MissingReferences   []string
	Gaps                []model.Gap
}

// Files checks assemblies and folders of them. References are looked for beside
// each assembly, and then among the other inputs and in the folders of references.
func Files(ctx context.Context, paths, references []string) (Summary, error) {
	inputs, gaps, err := listInputs(paths)
	if err != nil {
		return Summary{}, err
	}
	library, err := newLibrary(slices.Concat(paths, references))
	if err != nil {
		return Summary{}, err
	}
	defer library.close()

	outcomes := make([]outcome, len(inputs))
	err = guard.Share(ctx, runtime.GOMAXPROCS(0), len(inputs), func(indexes iter.Seq[int]) error {
		for i := range indexes {
			// A file that shrinks while it is read costs only its own check.
			if err := guard.Run(func() error { outcomes[i] = checkFile(inputs[i], library); return nil }); err != nil {
				outcomes[i] = outcome{err: fmt.Errorf("%s: %w", inputs[i].path, err)}
			}
		}
		return nil
	})
	if err != nil {
		return Summary{}, err
	}
	return summarize(inputs, outcomes, gaps)
}

func isAssemblyName(path string) bool {
	return slices.Contains([]string{".dll", ".exe", ".netmodule", ".winmd"}, strings.ToLower(filepath.Ext(path)))
}

func listInputs(paths []string) (inputs []input, gaps []model.Gap, err error) {
	seen := map[string]bool{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, nil, err
		}
		found, err := files.List(path)
		if err != nil {
			gaps = append(gaps, files.Gap("part of "+path, err))
		}
		for _, file := range found {
			if target := files.RealPath(file); !seen[target] && (!info.IsDir() || isAssemblyName(file)) {
				inputs, seen[target] = append(inputs, input{file, !info.IsDir()}), true
			}
		}
	}
	return inputs, gaps, nil
}

func checkFile(in input, library *library) outcome {
	file, err := filemap.Open(in.path)
	if err != nil {
		return outcome{err: err}
	}
	defer file.Close()
	img, err := cil.Open(file.Data)
	switch {
	case err == nil:
		return outcome{Result: Image(img, library.resolverFor(img, in.path))}
	case errors.Is(err, cil.ErrNotAssembly) && in.named:
		return outcome{err: fmt.Errorf("%s: %w", in.path, err)}
	case errors.Is(err, cil.ErrNotAssembly) && len(file.Data) > 0:
		return outcome{skipped: true}
	case len(file.Data) == 0:
		err = errors.New("the file is empty")
	}
	return outcome{Result: Result{Problems: []model.Problem{{Rule: unreadable.Name, Message: err.Error(), Remedy: unreadable.Remedy}}}}
}

func summarize(inputs []input, outcomes []outcome, gaps []model.Gap) (Summary, error) {
	answer := Summary{}
	missing := map[string]bool{}
	var failure error
	for i, o := range outcomes {
		path := inputs[i].path
		switch {
		case o.err != nil:
			failure = cmp.Or(failure, o.err)
			gaps = append(gaps, files.Gap(path+" was not checked", o.err))
		case o.skipped:
			answer.Skipped++
		default:
			answer.Assemblies++
		}
		if o.Stopped != nil {
			gaps = append(gaps, model.Gap{What: "the rest of " + path, Why: o.Stopped})
		}
		for _, problem := range o.Problems {
			problem.Assembly = path
			answer.Problems = append(answer.Problems, problem)
		}
		for _, name := range o.Missing {
			missing[name] = true
		}
	}
	if answer.Assemblies == 0 {
		return answer, cmp.Or(failure, errors.New("found no assemblies to check"))
	}
	answer.Gaps, answer.MissingReferences = gaps, slices.Sorted(maps.Keys(missing))
	return answer, nil
}
