package contentstest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/hprof"
	"corewalk/internal/hprof/hproftest"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func find(t *testing.T, p planted, args ...string) report.HeapFind {
	t.Helper()
	answer := testbed.JSON[report.HeapFind](t, append([]string{"heap", "find", p.path}, args...)...)
	if len(answer.Gaps) > 0 {
		t.Errorf("gaps: %v", answer.Gaps)
	}
	return answer
}

// describe spells a match as its first owner, its class and its text.
func describe(p planted, m report.TextMatch) string {
	owner := string(m.Strength)
	if len(m.Owners) > 0 {
		owner, _, _ = strings.Cut(strings.TrimPrefix(m.Owners[0].Field, p.field("Texts", "")), " (")
	} else if m.Garbage {
		owner = "garbage"
	}
	class := strings.NewReplacer("java.lang.", "", "System.Text.", "", "System.Byte[]", "[B", "System.Char[]", "[C", "System.", "").Replace(m.Class)
	if class == "[B" {
		class += " " + string(m.Encoding)
	}
	return fmt.Sprintf("%s: %s %s", owner, class, m.Text)
}

func wantedMatches(p planted) []string {
	want := []string{
		"latin: String GET /needle-café HTTP/1.1", "wide: String 世界 needle-É😀", "hostile: String needle-\x1b]0;owned\a\u202e\n",
		"builder: StringBuilder 0123456789needle-builder", "chars: [C needle-chars",
		"utf8: [B UTF-8 needle-café 8", "latin1: [B UTF-8 needle-caf\ufffd 1", "little: [B UTF-16LE needle-little", "big: [B UTF-16BE needle-big",
		"large: [B UTF-8 …needle-large…", "map: String needle-map", "tree: String needle-tree", "linked: String needle-linked",
		"static Planted.setting: String needle-static",
	}
	if !p.traced {
		want = append(want, "garbage: String needle-garbage")
	}
	if p.isMono() {
		return append(want, "buffer: StringBuilder 世needle-buffer")
	}
	cleared := "cleared: [B UTF-8 needle-cleared…"
	if p.runtime.Major == 8 {
		cleared = "cleared: [C needle-cleared…"
	}
	return append(want, cleared, "buffer: StringBuffer 世needle-buffer", "first: String needle-shared", "second: String needle-shared",
		"wrapped: [B UTF-8 needle-wrapped", "soft: String needle-soft", "soft: String needle-far",
		"a variable of Planted.main: String needle-local")
}

func checkMatches(t *testing.T, p planted) {
	t.Helper()
	answer, want := find(t, p, "needle-"), wantedMatches(p)
	got := report.Each(answer.Matches, func(m report.TextMatch) string { return describe(p, m) })
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" || answer.Count != int64(len(want)) {
		t.Errorf("count %d of %d (-want +got):\n%s", answer.Count, len(want), diff)
	}
	for _, m := range answer.Matches {
		switch line := describe(p, m); {
		case strings.HasPrefix(line, "large:") && (m.Offset != 1<<20-3 || m.Length != 3<<20),
			strings.HasPrefix(line, "wide:") && (m.Offset != 3 || m.Length != 13 || m.Encoding != report.UTF16),
			strings.HasPrefix(line, "soft:") && (len(m.Owners) > 0 || m.Garbage),
			strings.HasPrefix(line, "map:") && (len(m.Owners[0].Via) < 2 || !strings.HasSuffix(m.Owners[0].Class, "Texts") || m.Owners[0].Address == 0),
			strings.HasPrefix(line, "linked:") && !strings.Contains(strings.Join(m.Owners[0].Via, " "), " times)"):
			t.Errorf("%s: %+v", line, m)
		}
	}
}

func TestFind(t *testing.T) {
	eachHeap(t, func(t *testing.T, p planted) {
		checkMatches(t, p)
		for query, want := range map[string][]string{
			"-i NEEDLE-CAFÉ": {"latin1: [B Latin-1 needle-café 1", "latin: String GET /needle-café HTTP/1.1", "utf8: [B UTF-8 needle-café 8"},
			"-i dle-é😀":      {"wide: String 世界 needle-É😀"},
			"NEEDLE-CAFÉ":    {},
		} {
			got := report.Each(find(t, p, strings.Fields(query)...).Matches, func(m report.TextMatch) string { return describe(p, m) })
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", query, got, want)
			}
		}
		if few := find(t, p, "needle-", "--top", "2"); len(few.Matches) != 2 || few.Count != int64(len(wantedMatches(p))) {
			t.Errorf("--top 2 lists %d of %d", len(few.Matches), few.Count)
		}
	})
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	got := testbed.Run(t, "heap", "find", testbed.Mono(t, "6.8").Idle(t, monoScenario).Path, "\x1b]0;owned").Stdout
	if strings.ContainsAny(got, "\x1b\a\u202e") || !strings.Contains(got, `"needle-\x1b]0;owned\a\u202e\n"`) || !strings.Contains(got, "held by Planted.Texts.hostile of the") {
		t.Errorf("got:\n%q", got)
	}
}

func TestBadTexts(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"": "is empty", "\xff": "not UTF-8", strings.Repeat("x", 20_000): "the limit is"} {
		if got := testbed.Run(t, "heap", "find", "core", text); got.ExitCode != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%.10q: %+v", text, got)
		}
	}
}

func TestArraysWithoutContentsAreAGap(t *testing.T) {
	t.Parallel()
	b := hproftest.New("1.0.3", 4)
	b.Class(hproftest.Class{ID: 0x100, Name: "java.lang.Object"})
	b.Class(hproftest.Class{ID: 0x200, Super: 0x100, Name: "java.lang.Class"})
	b.ArrayWithoutData(0x1000, hprof.Char, 100)
	b.ArrayWithoutData(0x2000, hprof.Char, 100)
	b.Root(hprof.RootJNIGlobal, 0x1000, b.IDs(1))
	b.Root(hprof.RootJNIGlobal, 0x2000, b.IDs(2))
	path := filepath.Join(t.TempDir(), "heap.hprof")
	if err := os.WriteFile(path, b.End(), 0o600); err != nil {
		t.Fatal(err)
	}
	for headline, args := range map[string][]string{"No string or array that could be read": {"find", path, "needle"}, "0 B could be saved": {"waste", path}} {
		got := testbed.Run(t, append([]string{"heap"}, args...)...)
		if got.ExitCode != 3 || !strings.Contains(got.Stdout, headline) || !strings.Contains(got.Stdout, "the contents of 2 objects") || !strings.Contains(got.Stdout, "not its elements") {
			t.Errorf("%s: %+v", args[0], got)
		}
	}
}
