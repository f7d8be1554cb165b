// Package dump is the source for a heap dump in the HPROF format.
package dump

import (
	"context"
	"fmt"
	"sync"

	"corewalk/internal/hprof"
	"corewalk/internal/model"
	"corewalk/internal/process/input"
	"corewalk/internal/source"
	"corewalk/internal/vm/hotspot/dumpread"
)

// Source is an open dump.
type Source struct {
	file   *input.File
	dump   *dumpread.Dump
	target func() model.Target
}

var _ source.Source = (*Source)(nil)

// Format is the source.Format of heap dumps.
func Format() source.Format { return source.Format{Limit: limit, Open: open} }

// limit has no bound to give, since a dump does not say how long it is.
func limit(head []byte) (int64, error) {
	if hprof.Is(head) {
		return input.Unstated, nil
	}
	return 0, nil
}

func open(ctx context.Context, spec source.Spec, file *input.File) (source.Source, error) {
	dump, err := dumpread.Open(ctx, file.Data, spec.Progress)
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s %w", file.Name, err)
	}
	return &Source{file: file, dump: dump, target: sync.OnceValue(dump.Target)}, nil
}

// lacks returns the error for a question that only the memory of the process answers.
func lacks(what string) error {
	return model.Unsupported("a heap dump does not have "+what, "use a core or the running process")
}

// Paused implements source.Source.
func (s *Source) Paused() (*model.Pauses, []model.Gap) { return nil, nil }

// Close implements source.Source.
func (s *Source) Close() error { return s.file.Close() }
