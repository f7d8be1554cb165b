package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/klauspost/compress/gzip"

	"corewalk/internal/guard"
)

const (
	// memberStart begins a gzip member that has no name and no time, as do those of a heap dump after the first.
	memberStart = "\x1f\x8b\x08\x00\x00\x00\x00\x00"
	// largestMember is the most that is held of a member until its checksum is known. A heap dump's have 1 MiB.
	largestMember = 4 << 20
	mostJobs      = 16
)

// ErrRestDamaged ends a stream of which all that was read has passed its checksums.
var ErrRestDamaged = errors.New("the rest is damaged")

// gzipReader unpacks a file of many small members on all cores. Only unpacking a member tells where it ends, so each
// end is guessed from the next header, and proved by the checksum. From the first wrong guess on, one core does the work.
type gzipReader struct {
	source *bufio.Reader
	// ahead was read from source, and belongs to no job. Once guessing is false, no more jobs start.
	ahead    []byte
	guessing bool
	// jobs are in the order of the file. The one that is being read is not among them.
	jobs    []*gzipJob
	current *gzipJob
	// serial is nil while there are jobs. It is inside a member if streaming is set.
	serial              *gzip.Reader
	streaming, anyWhole bool
	err                 error
}

type gzipJob struct {
	packed  []byte
	plain   bytes.Buffer
	decoder gzip.Reader
	whole   bool
	done    guard.Group
}

func openGzip(source *bufio.Reader) (io.Reader, error) {
	return &gzipReader{source: source, guessing: true, current: &gzipJob{}}, nil
}

func (g *gzipReader) Read(buffer []byte) (int, error) {
	for g.current.plain.Len() == 0 && g.err == nil {
		switch {
		case g.serial == nil:
			g.finishJob()
		case g.streaming:
			n, err := g.serial.Read(buffer)
			if !errors.Is(err, io.EOF) {
				return n, err
			}
			if g.streaming, g.anyWhole = false, true; n > 0 {
				return n, nil
			}
		default:
			g.err = g.holdMember()
		}
	}
	if g.current.plain.Len() == 0 {
		return 0, g.err
	}
	return g.current.plain.Read(buffer)
}

// finishJob makes the oldest job the current one, or else puts back all that was read ahead.
func (g *gzipReader) finishJob() {
	for spare := g.current; g.guessing && len(g.jobs) <= min(2*runtime.GOMAXPROCS(0), mostJobs); spare = new(gzipJob) {
		g.startJob(spare)
	}
	if len(g.jobs) > 0 {
		if g.jobs[0].done.Wait(); g.jobs[0].whole {
			g.current, g.jobs, g.anyWhole = g.jobs[0], g.jobs[1:], true
			return
		}
	}
	var unread []io.Reader
	for _, job := range g.jobs {
		unread = append(unread, bytes.NewReader(job.packed))
	}
	g.source = bufio.NewReaderSize(io.MultiReader(append(unread, bytes.NewReader(g.ahead), g.source)...), bufferSize)
	g.current, g.jobs, g.serial = &gzipJob{}, nil, &gzip.Reader{}
}

// startJob gives a job the bytes up to the next header, if there is one near.
func (g *gzipReader) startJob(job *gzipJob) {
	for searched := 1; ; {
		if at := bytes.Index(g.ahead[min(searched, len(g.ahead)):], []byte(memberStart)); at >= 0 {
			job.packed, g.ahead = g.ahead[:searched+at], append(job.packed[:0], g.ahead[searched+at:]...)
			break
		}
		searched = max(searched, len(g.ahead)-len(memberStart))
		g.ahead = slices.Grow(g.ahead, bufferSize)
		n, err := g.source.Read(g.ahead[len(g.ahead):][:bufferSize]) // the source repeats its error
		if g.ahead = g.ahead[:len(g.ahead)+n]; err != nil || len(g.ahead) > largestMember {
			g.guessing = false
			return
		}
	}
	g.jobs = append(g.jobs, job)
	job.done.Go(func() {
		job.plain.Reset()
		if job.whole = job.decoder.Reset(bytes.NewReader(job.packed)) == nil; job.whole {
			_, err := io.CopyN(&job.plain, &job.decoder, largestMember)
			job.whole = errors.Is(err, io.EOF)
		}
	})
}

// holdMember unpacks the next member, or the start of a large one, into the current job.
func (g *gzipReader) holdMember() error {
	if _, err := g.source.Peek(1); err != nil {
		return err
	}
	err := g.serial.Reset(g.source)
	if err = notEOF(err); err == nil {
		g.serial.Multistream(false)
		_, err = io.CopyN(&g.current.plain, g.serial, largestMember)
	}
	switch {
	case err == nil:
		g.streaming = true
	case errors.Is(err, io.EOF):
		g.anyWhole = true
	case g.anyWhole:
		g.current.plain.Reset()
		return fmt.Errorf("%w: %w", ErrRestDamaged, err)
	default:
		return err
	}
	return nil
}
