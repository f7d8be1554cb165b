package core

import (
	"syscall"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

func TestUnpackedCoreIsSparsePrivateAndNameless(t *testing.T) {
	const size = 64 << 20
	head := synthetic(DumpedSegment{Mapping: process.Mapping{Range: mem.Span(1<<20, size)}, Offset: 4096, Saved: size}).Head()
	data := make([]byte, 4096+size)
	copy(data, head)
	p := open(t, write(t, t.TempDir()+"/core.gz", gzipped(data)), process.Options{})
	info := p.Backend.(*backend).file.Info
	if stat := info.Sys().(*syscall.Stat_t); stat.Nlink != 0 || info.Mode().Perm() != 0o600 || stat.Blocks*512 > 1<<20 || len(p.Gaps) > 0 {
		t.Errorf("%d names, mode %v, %d blocks, gaps %v", stat.Nlink, info.Mode(), stat.Blocks, p.Gaps)
	}
}
