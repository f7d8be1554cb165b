// Package crashlog is the source for the log that a runtime writes as it crashes.
package crashlog

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"corewalk/internal/locate"
	"corewalk/internal/model"
	"corewalk/internal/process/input"
	"corewalk/internal/source"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/hserr"
	"corewalk/internal/vm/mono/crashreport"
)

// maxSize bounds a log, with whatever else is in its file.
const maxSize = 64 << 20

// formats lists the kinds of log.
func formats() []vm.LogFormat {
	return []vm.LogFormat{
		hserr.Format(),
		crashreport.JSONFormat(),
		crashreport.ConsoleFormat(),
	}
}

// Source is an open log.
type Source struct {
	log vm.Log
	// written is the time of its file, or zero.
	written time.Time
	options locate.Options
	// native is nil until an answer needs a library's file.
	native *nativeFiles
}

var _ source.Source = (*Source)(nil)

// Format is the source.Format of all crash logs.
func Format() source.Format { return source.Format{Limit: limit, Open: open} }

func formatOf(head []byte) (vm.LogFormat, bool) {
	for _, format := range formats() {
		if format.Is(head) {
			return format, true
		}
	}
	return vm.LogFormat{}, false
}

func limit(head []byte) (int64, error) {
	if _, known := formatOf(head); known {
		return maxSize, nil
	}
	return 0, nil
}

func open(_ context.Context, spec source.Spec, file *input.File) (source.Source, error) {
	defer file.Close()
	format, known := formatOf(file.Head())
	switch {
	case !known:
		return nil, fmt.Errorf("%s is no crash log", file.Name)
	case len(file.Data) > maxSize:
		return nil, fmt.Errorf("%s holds a crash log, but is larger than the %s that corewalk reads of one: cut the log out of it", file.Name, input.ByteCount(maxSize))
	}
	spec.Files.Progress = spec.Progress
	log, err := format.Parse(file.Data, vm.LogFiles{Options: spec.Files, Folder: filepath.Dir(spec.Path)})
	if err != nil {
		return nil, fmt.Errorf("%s %w", file.Name, err)
	}
	return &Source{log: log, written: file.Written, options: spec.Files}, nil
}

func (s *Source) files() *nativeFiles {
	if s.native == nil {
		s.native = newNativeFiles(s.log, s.options, s.written)
	}
	return s.native
}

// Target implements source.Source.
func (s *Source) Target() model.Target {
	target := s.log.Target()
	if s.native != nil {
		target.Warnings = append(target.Warnings, s.native.warnings()...)
	}
	return target
}

// Paused implements source.Source.
func (s *Source) Paused() (*model.Pauses, []model.Gap) { return nil, nil }

// Close implements source.Source.
func (s *Source) Close() error {
	if s.native == nil || s.native.process == nil {
		return nil
	}
	return s.native.process.Close()
}
