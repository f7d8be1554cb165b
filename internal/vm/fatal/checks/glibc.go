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

// OfGlibc returns the failure that a message of glibc's tells of, or nil.
func OfGlibc(message string) *model.Failure {
	for _, known := range glibcMessages {
		if known.pattern.MatchString(message) {
			return &model.Failure{Kind: known.kind, Text: message}
		}
	}
	return nil
}

func readGlibc(s *scene.Scene) *model.Failure {
	failure := OfGlibc(s.Crash.Message)
	if failure == nil || s.Crash.Cause != model.CauseAbort {
		return nil
	}
	if from := s.Index(s.Crash.Frame); failure.Kind != model.FailureStackSmashed && from < len(s.Frames) {
		s.Blame(from, func(call *model.Frame) bool { return isFortifyWrapper(call) || cxx.IsMachinery(call) })
	}
	return failure
}

// isFortifyWrapper knows the functions that glibc's headers inline, such as strcpy, by those headers.
func isFortifyWrapper(call *model.Frame) bool {
	return call.Inlined && (strings.HasSuffix(call.File, "_fortified.h") || slices.Contains([]string{"stdio2.h", "unistd.h", "wchar2.h", "stdlib.h", "select2.h", "poll2.h", "socket2.h"}, call.File))
}
