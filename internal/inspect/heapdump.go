package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/outfile"
	"corewalk/internal/process/unpack"
	"corewalk/internal/report"
)

// HeapDump writes the heap in the HPROF format to out, which will be the file called name. It is
// compressed if that ends in .gz.
func (t *Target) HeapDump(ctx context.Context, out *os.File, name string) (*report.HeapDump, error) {
	write := t.dumpHeap
	if strings.EqualFold(filepath.Ext(name), ".gz") {
		write = t.dumpCompressed
	}
	answer, err := write(ctx, out)
	if err != nil {
		return nil, err
	}
	answer.File = name
	answer.FileBytes, err = out.Seek(0, io.SeekCurrent)
	return answer, err
}

func (t *Target) dumpHeap(ctx context.Context, out io.Writer) (*report.HeapDump, error) {
	dump, err := t.source.DumpHeap(ctx, out)
	if err != nil {
		return nil, withFix(err)
	}
	return &report.HeapDump{Header: report.NewHeader(dump.Lost.Gaps(), dump.Gaps), Target: t.info(), Heap: report.HeapSummary(dump.Summary)}, nil
}

// dumpCompressed does not keep a live process paused for the compression: its dump waits in a scratch file.
func (t *Target) dumpCompressed(ctx context.Context, out io.Writer) (answer *report.HeapDump, err error) {
	compressor := outfile.NewGzip(out)
	defer func() { err = cmp.Or(err, compressor.Close()) }()
	if t.source.Target().Kind != model.TargetProcess {
		return t.dumpHeap(ctx, compressor)
	}
	scratch, err := unpack.NewScratch()
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	if answer, err = t.dumpHeap(ctx, scratch); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == scratch.Name() {
			err = fmt.Errorf("cannot write the plain dump to %s, where it waits to be compressed: %w; set TMPDIR to a folder with more room", unpack.ScratchFolder(), failure.Err)
		}
		return nil, err
	}
	const step = 4 << 20
	size, err := scratch.Seek(0, io.SeekCurrent)
	for done := int64(0); done < size && err == nil; done += step {
		t.progress.Update("Compressing", done, size)
		_, err = io.Copy(compressor, io.NewSectionReader(scratch, done, step))
		err = cmp.Or(err, context.Cause(ctx))
	}
	return answer, err
}
