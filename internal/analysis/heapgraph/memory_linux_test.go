package heapgraph

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/spill"
)

func spaceWithNoMemory(t *testing.T) *spill.Space {
	t.Helper()
	space := spill.New(1)
	t.Cleanup(space.Close)
	return space
}

func TestLeaksAreTheSameThroughFiles(t *testing.T) {
	m, space := tangledHeap(rand.New(rand.NewPCG(6, 6)), 100_000, 2), spaceWithNoMemory(t)
	leaksOf := func(g *Graph) *Leaks {
		return must(t, func() (*Leaks, error) { return g.Leaks(t.Context(), MaxSuspects, nil) })
	}
	want, got := leaksOf(graphOf(t, m)), leaksOf(must(t, func() (*Graph, error) { return Build(t.Context(), m, space, nil) }))
	if !space.UsesFiles() || len(want.Suspects) == 0 {
		t.Fatalf("files are used: %v; %d suspects", space.UsesFiles(), len(want.Suspects))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAGraphWithNoRoomIsRefusedBeforeItIsLinked(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	_, err := Build(t.Context(), tangledHeap(rand.New(rand.NewPCG(7, 7)), 100_000, 2), spaceWithNoMemory(t), nil)
	if err == nil || !strings.Contains(err.Error(), "MB of temporary files") {
		t.Errorf("got %v", err)
	}
}
