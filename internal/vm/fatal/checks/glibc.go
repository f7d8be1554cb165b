package checks

import (
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/vm/fatal/cxx"
	"corewalk/internal/vm/fatal/scene"
)

// glibcMessages sorts what glibc prints before it aborts. The first that matches counts.
var glibcMessages = []struct {
	pattern *regexp.Regexp
	kind    model.FailureKind
}{
	{regexp.MustCompile(`^\*\*\* stack smashing detected`), model.FailureStackSmashed},
	{regexp.MustCompile(`^\*\*\* buffer overflow detected`), model.FailureBufferOverflow},
	{regexp.MustCompile(`double free detected|double free or corruption \(fasttop\)`), model.FailureDoubleFree},
	{regexp.MustCompile(`(free|realloc|munmap_chunk|mremap_chunk)\(\): invalid pointer`), model.FailureInvalidFree},
	{regexp.MustCompile(`^(\*\*\* (Error in|glibc detected) .*: )?(\w*(alloc|free|tcache|chunk)\w*\(\): |double free or|corrupted |invalid (fastbin|chunk))`), model.FailureMallocDamaged},
}

func readGlibc(s *scene.Scene) *model.Failure {
	if s.Crash.Cause != model.CauseAbort {
		return nil
	}
	for _, known := range glibcMessages {
		if !known.pattern.MatchString(s.Crash.Message) {
			continue
		}
		if from := s.Index(s.Crash.Frame); known.kind != model.FailureStackSmashed && from < len(s.Frames) {
			s.Blame(from, func(call *model.Frame) bool { return isFortifyWrapper(call) || cxx.IsMachinery(call) })
		}
		return &model.Failure{Kind: known.kind, Text: s.Crash.Message}
	}
	return nil
}

// isFortifyWrapper knows the functions that glibc's headers inline, such as strcpy, by those headers.
func isFortifyWrapper(call *model.Frame) bool {
	return call.Inlined && (strings.HasSuffix(call.File, "_fortified.h") || slices.Contains([]string{"stdio2.h", "unistd.h", "wchar2.h", "stdlib.h", "select2.h", "poll2.h", "socket2.h"}, call.File))
}
