package hprof_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/hprof"
)

func TestADumpBelowABanner(t *testing.T) {
	data, _ := threeSegments()
	want := len(objects(open(t, data)))
	for _, banner := range []string{"Defaulted container \"app\" out of: app, proxy\n", "Welcome\r\n\r\n"} {
		copied := slices.Concat([]byte(banner), data)
		if f := open(t, copied); !hprof.Is(copied) || len(objects(f)) != want || len(f.Gaps) > 0 {
			t.Errorf("below %q: %d objects of %d, and the gaps %v", banner, len(objects(f)), want, f.Gaps)
		}
	}
	if hprof.Is([]byte("# A crash log\nJAVA PROFILE 1.0.2 was in it\n")) {
		t.Error("a text is taken for a dump")
	}
}

func TestADumpThatWentThroughATerminal(t *testing.T) {
	data, _ := threeSegments()
	data = bytes.ReplaceAll(append(data, bytes.Repeat([]byte("\n\x00"), 20)...), []byte("\n"), []byte("\r\n"))
	if _, err := hprof.Open(t.Context(), data, nil); err == nil || !strings.Contains(err.Error(), "CR LF") {
		t.Errorf("got %v", err)
	}
}
