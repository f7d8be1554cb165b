package crashtest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

var arenas = testbed.Scenario{Dir: "c/arenas", CFlags: []string{"-fno-builtin", "-w"}}

func TestMallocAbortNamesTheChunk(t *testing.T) {
	t.Parallel()
	for _, rt := range []*testbed.Runtime{testbed.Native(t), testbed.NativeNewGlibc(t)} {
		for way, kind := range map[string]model.ChunkDamageKind{
			"overrun": model.ChunkHeaderDamaged, "overrun thread": model.ChunkHeaderDamaged, "overrun_free": model.ChunkHeaderDamaged,
			"one_byte": model.ChunkHeaderDamaged, "one_byte thread": model.ChunkHeaderDamaged, "terminator": model.ChunkHeaderDamaged, "top": model.ChunkHeaderDamaged,
			"written_after_free": model.ChunkLinkDamaged, "twice": model.ChunkFreedTwice, "small_twice": model.ChunkFreedTwice,
		} {
			if way == "small_twice" && rt.Binary != "" { // the new glibc keeps the address in no register
				continue
			}
			t.Run(rt.Name+"/"+way, func(t *testing.T) {
				core := rt.Crash(t, arenas.With("damage").With(strings.Fields(way)...))
				var damaged, before report.Addr
				if _, err := fmt.Sscanf(core.Output, "damaged 0x%x after 0x%x", &damaged, &before); err != nil {
					t.Fatal(err)
				}
				verdict := triage(t, core).Verdict
				got := verdict.Chunk
				if got == nil || got.Kind != kind || got.Data != damaged || kind != model.ChunkFreedTwice && (got.Before != before || !got.Adjacent) ||
					!strings.Contains(verdict.Summary, "chunk at "+damaged.String()) {
					t.Fatalf("got %s\n%+v for %s", verdict.Summary, got, core.Output)
				}
				if way == "overrun" || way == "written_after_free" {
					wantPrivatePack(t, core, verdict.Summary)
				}
			})
		}
	}
}

// wantPrivatePack checks that a pack gives the verdict without what was written over the chunk.
func wantPrivatePack(t *testing.T, core *testbed.Core, summary string) {
	t.Helper()
	pack := testbed.Pack(t, core.Path)
	if got := testbed.JSON[report.Triage](t, pack).Verdict.Summary; got != summary {
		t.Errorf("the pack says %s", got)
	}
	archive, err := zip.OpenReader(pack)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	memory, err := archive.Open("memory")
	if err != nil {
		t.Fatal(err)
	}
	if data, err := io.ReadAll(memory); err != nil || bytes.Contains(data, []byte("HUNTER2")) {
		t.Errorf("the pack has the chunk's text (%v)", err)
	}
}

func TestWhatTellsAChunk(t *testing.T) {
	t.Parallel()
	core := testbed.Native(t).Idle(t, arenas.With("plain"))
	args, lines := []string{"what", core.Path}, map[report.Addr]string{}
	for line := range strings.Lines(core.Output) {
		var state string
		var addr report.Addr
		if _, err := fmt.Sscanf(line, "chunk %s 0x%x", &state, &addr); err == nil {
			args, lines[addr] = append(args, addr.String(), (addr+20).String()), line
		}
	}
	states := map[string]int{}
	for _, place := range testbed.JSON[report.What](t, args...).Places {
		chunk := place.Chunk
		if chunk == nil || place.Kind != model.PlaceChunk {
			t.Fatalf("got %+v", place)
		}
		if line := lines[place.Address]; strings.Contains(line, "used") {
			var usable int64
			if _, err := fmt.Sscan(strings.Fields(line)[3], &usable); err != nil || chunk.Free || chunk.Address != place.Address || chunk.Size < usable+8 || !chunk.Mapped && chunk.Size != usable+8 {
				t.Errorf("got %+v for %s", chunk, line)
			}
			if shown := int64(len(place.Memory.Bytes) / 2); usable <= 64 && shown != 64 || usable > 400 && shown != 384 {
				t.Errorf("%d bytes are shown of %s", shown, line)
			}
		}
		if chunk.Mapped {
			states["mapped"]++
		}
		states[chunk.State]++
	}
	for _, state := range []string{"used", "tcache", "fastbin", "free", "mapped"} {
		if states[state] < 8 {
			t.Errorf("got only %v", states)
		}
	}
}
