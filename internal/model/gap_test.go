package model

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"corewalk/internal/mem"
)

func TestAGapsFixFollowsFromItsError(t *testing.T) {
	cutOff := &mem.Fault{Reason: mem.CutOff}
	for _, test := range []struct {
		why  error
		want Fix
	}{
		{fmt.Errorf("thread 7: %w", cutOff), FixTruncated},
		{WithFix(cutOff, FixOtherInstant), FixTruncated},
		{WithFix(&mem.Fault{Reason: mem.Unmapped}, FixOtherInstant), FixOtherInstant},
		{fmt.Errorf("a library: %w", fs.ErrNotExist), FixMissingFile},
		{errors.New("nonsense"), FixUnreadable},
	} {
		if got := (Gap{Why: test.why}).Fix(); got != test.want {
			t.Errorf("%v: got %q, want %q", test.why, got, test.want)
		}
	}
	if !errors.Is(Unsupported("a log has no heap", FixUseCore), errors.ErrUnsupported) || errors.Is(Because("damaged", FixUseCore), errors.ErrUnsupported) {
		t.Error("only Unsupported is errors.ErrUnsupported")
	}
}
