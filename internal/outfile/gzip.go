package outfile

import (
	"bytes"
	"io"
	"runtime"

	"github.com/klauspost/compress/gzip"

	"corewalk/internal/guard"
)

const (
	gzipBlock = 1 << 20
	// mostBlocks bounds the memory of the blocks being compressed.
	mostBlocks = 16
)

// Gzip compresses on all cores. Each block becomes a gzip member of its own, as in the JVM's dumps.
type Gzip struct {
	out     io.Writer
	filling *gzipJob
	// running holds the blocks in order, the oldest first.
	running []*gzipJob
	err     error
}

type gzipJob struct {
	plain, packed bytes.Buffer
	compressor    *gzip.Writer
	done          guard.Group
}

// NewGzip returns a writer that must be closed.
func NewGzip(out io.Writer) *Gzip { return &Gzip{out: out, filling: &gzipJob{}} }

func (g *Gzip) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0 && g.err == nil; {
		taken, _ := g.filling.plain.Write(rest[:min(len(rest), gzipBlock-g.filling.plain.Len())])
		if rest = rest[taken:]; g.filling.plain.Len() == gzipBlock {
			g.start()
		}
	}
	if g.err != nil {
		return 0, g.err
	}
	return len(data), nil
}

func (g *Gzip) start() {
	job := g.filling
	job.done.Go(func() {
		if job.compressor == nil {
			job.compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
		}
		job.compressor.Reset(&job.packed)
		_, _ = job.plain.WriteTo(job.compressor) // a bytes.Buffer takes everything
		_ = job.compressor.Close()
	})
	g.running, g.filling = append(g.running, job), &gzipJob{}
	if len(g.running) > min(runtime.GOMAXPROCS(0), mostBlocks) {
		g.filling = g.finishOldest()
	}
}

// finishOldest returns the job, emptied.
func (g *Gzip) finishOldest() *gzipJob {
	job := g.running[0]
	g.running = g.running[1:]
	if job.done.Wait(); g.err == nil {
		_, g.err = job.packed.WriteTo(g.out)
	}
	return job
}

// Close writes the rest.
func (g *Gzip) Close() error {
	for g.start(); len(g.running) > 0; {
		g.finishOldest()
	}
	return g.err
}
