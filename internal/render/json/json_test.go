package json

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/render/rendertest"
	"corewalk/internal/report"
)

func decode(t *testing.T, text []byte) (value map[string]any) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func TestStreamingEqualsMarshal(t *testing.T) {
	trap := rendertest.Stacks()
	trap.Gaps[0].What = "\n  \"threads\": ["
	trap.Threads = append(trap.Threads, report.Thread{Frames: []report.Frame{}})
	for _, answer := range []report.Answer{rendertest.Crash(), trap, &report.Stacks{Threads: []report.Thread{}}, report.Modules{}} {
		var out bytes.Buffer
		if err := Write(&out, answer); err != nil {
			t.Fatal(err)
		}
		want, err := json.Marshal(answer)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(decode(t, want), decode(t, out.Bytes())); diff != "" {
			t.Error(diff)
		}
		if bytes.ContainsAny(out.Bytes(), "\x1b\u009b") {
			t.Errorf("a control character is not escaped in %q", &out)
		}
	}
}
