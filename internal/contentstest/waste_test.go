package contentstest

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

type wasted struct {
	Kind         report.WasteKind
	Count, Bytes int64
}

// wantedWaste is by the field of the 1,000 rows. The 100 that are garbage don't count.
func wantedWaste(p planted) map[string]wasted {
	each := func(kind report.WasteKind, count, bytes int64) wasted { return wasted{kind, count, count * bytes} }
	if p.isMono() { // an object's header has 16 bytes, a string's 20 and an array's 32
		return map[string]wasted{
			"copied":  each(report.DuplicateStrings, 996, 56),
			"numbers": each(report.DuplicateArrays, 999, 32+24),
			"zeros":   each(report.SparseArrays, 1000, 800),
			"slots":   each(report.SparseArrays, 1000, 99*8),
			"unused":  each(report.EmptyCollections, 1000, 40),
			"drained": each(report.EmptyCollections, 1000, 40+32+800),
			"roomy":   each(report.SparseCollections, 1000, 98*8),
			"table":   each(report.SparseCollections, 1000, (47-3)*(4+24)),
		}
	}
	text := int64(16)
	if p.runtime.Major == 8 {
		text *= 2
	}
	return map[string]wasted{
		"copied":  each(report.DuplicateStrings, 996, 24+16+text),
		"sharing": each(report.DuplicateStrings, 999, 24),
		"numbers": each(report.DuplicateArrays, 999, 16+24),
		"zeros":   each(report.SparseArrays, 1000, 800),
		"slots":   each(report.SparseArrays, 1000, 98*4),
		"unused":  each(report.EmptyCollections, 1000, 24),
		"drained": each(report.EmptyCollections, 1000, 24+16+400),
		"set":     each(report.EmptyCollections, 1000, 16+48),
		"roomy":   each(report.SparseCollections, 1000, 98*4),
		"table":   each(report.SparseCollections, 1000, (64-2)*4),
	}
}

func checkWaste(t *testing.T, p planted) {
	t.Helper()
	answer := testbed.JSON[report.HeapWaste](t, "heap", "waste", p.path, "--top", "0", "--values", "4")
	got, sum := map[string]wasted{}, int64(0)
	for _, g := range answer.Groups {
		sum += g.Wasted
		if strings.Contains(g.Field, "init_lock") {
			t.Errorf("the JVM's own locks: %+v", g)
		}
		field, isRow := strings.CutPrefix(g.Field, p.field("Row", ""))
		if _, again := got[field]; again {
			t.Errorf("a second group: %+v", g)
		} else if isRow {
			got[field] = wasted{g.Kind, g.Count, g.Wasted}
			checkDetails(t, field, g)
		}
	}
	if diff := cmp.Diff(wantedWaste(p), got, cmp.Comparer(func(a, b wasted) bool {
		return a == b || p.traced && a.Kind == b.Kind && a.Count == b.Count
	})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if len(answer.Gaps) > 0 || sum != answer.Wasted || !slices.IsSortedFunc(answer.Groups, func(a, b report.WasteGroup) int { return int(b.Wasted - a.Wasted) }) {
		t.Errorf("the groups add up to %d of %d, or are out of order; gaps: %v", sum, answer.Wasted, answer.Gaps)
	}
}

func checkDetails(t *testing.T, field string, g report.WasteGroup) {
	t.Helper()
	var texts []string
	for _, value := range g.Values {
		if value.Text != nil && value.Count == 249 {
			texts = append(texts, *value.Text)
		}
	}
	switch slices.Sort(texts); {
	case field == "copied" && (g.Distinct != 4 || strings.Join(texts, ",") != "status of 000000,status of 100000,status of 200000,status of 300000"),
		field == "numbers" && (len(g.Values) != 1 || g.Values[0].Length != 6 || g.Values[0].Text != nil),
		field == "roomy" && (g.Used != 2000 || g.Capacity != 100_000),
		field == "slots" && (g.Used != 1000 || g.Capacity != 100_000),
		field == "set" && g.Class != "java.util.HashSet":
		t.Errorf("%s: %+v", field, g)
	}
}

func TestWaste(t *testing.T) { eachHeap(t, checkWaste) }

func TestWasteShowsValuesUnlessAskedNotTo(t *testing.T) {
	t.Parallel()
	core := testbed.Mono(t, "6.8").Idle(t, monoScenario).Path
	if got := testbed.Run(t, "heap", "waste", core).Stdout; !strings.Contains(got, `249 ×  "status of`) || !strings.Contains(got, "in 996 duplicate strings of Planted.Row.copied") {
		t.Errorf("got:\n%s", got)
	}
	for _, format := range []string{"text", "json"} {
		if got := testbed.Run(t, "heap", "waste", core, "--values", "0", "--format", format).Stdout; strings.Contains(got, "status of") || !strings.Contains(got, "Row.copied") {
			t.Errorf("with no values:\n%s", got)
		}
	}
}
