package core

import (
	"os"
	"path/filepath"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/mem/filemap"
	"corewalk/internal/process"
	"corewalk/internal/process/input"
	"corewalk/internal/testbed"
)

func FuzzCore(f *testing.F) {
	f.Add(synthetic(DumpedSegment{Mapping: process.Mapping{Range: mem.Span(4096, 4096), Path: "/absent"}, Saved: 64}).Head())
	f.Add(read(f, testbed.Native(f).Crash(f, crashScenario()).Path)[:40000])
	f.Fuzz(func(_ *testing.T, data []byte) {
		p, err := load(&input.File{File: &filemap.File{Data: data}}, process.Options{})
		if err != nil {
			return
		}
		for _, m := range p.Modules {
			m.Export("malloc")
			m.SymbolAt(m.Start + 4096)
			_ = m.Missing()
		}
		for range p.Memory.Pieces(mem.Range{End: ^mem.Addr(0)}) { //nolint:revive // only reading matters
		}
		p.Backend = nil // data is not mapped
		_ = p.Close()
	})
}

func FuzzUnpack(f *testing.F) {
	core := synthetic().Head()
	f.Add(gzipped(core))
	f.Add(apportReport(gzipped(core), 50))
	f.Add([]byte("\x04\x22\x4d\x18\x64\x40\xa7\x01\x00\x00\x80x"))
	path := filepath.Join(f.TempDir(), "core")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if in, err := input.Open(path, Limit, nil); err == nil {
			_ = in.Close()
		}
	})
}

func BenchmarkView(b *testing.B) {
	p := open(b, testbed.Native(b).Crash(b, crashScenario()).Path, process.Options{})
	sp, _ := threadsOf(p)[0].Regs.Get(p.CPU.SP)
	r := p.Memory.Reader()
	for b.Loop() {
		r.U64(sp)
	}
}
