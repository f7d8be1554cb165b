package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"corewalk/internal/filekind"
	"corewalk/internal/mem/filemap"
	"corewalk/internal/model"
	"corewalk/internal/process/sparse"
	"corewalk/internal/process/unpack"
)

// longestRecord bounds a run of zeros in content of Unstated size.
const longestRecord = 1 << 32

// meter reports how far a file has been read.
type meter struct {
	reader      io.Reader
	done, total int64
	progress    model.Progress
}

func (m *meter) Read(buffer []byte) (int, error) {
	n, err := m.reader.Read(buffer)
	m.done += int64(n)
	m.progress.Update("unpacking", m.done, m.total)
	return n, err
}

// unpacker looks for the target among the streams of an input. An archive's logs count only if it has no other target.
type unpacker struct {
	limit  Limit
	budget unpack.Budget
	chunk  []byte

	found *File
	// members names the targets of the same rank as found, which is the first.
	members    []string
	foundIsLog bool
	// refusal is about the first file of an archive that may be a target, but can't be read.
	refusal error
}

// unpackInput copies the target in a stream into a scratch file. A stream that breaks off gives a truncated file.
func unpackInput(source io.Reader, limit Limit, written time.Time) (*File, error) {
	u := &unpacker{limit: limit, chunk: make([]byte, chunkSize)}
	if err := u.search(source); err != nil {
		u.discard()
		return nil, err
	}
	u.found.Written = written
	return u.found, nil
}

func (u *unpacker) search(source io.Reader) error {
	var broken error
	for stream, err := range unpack.Streams(source, &u.budget) {
		if err != nil {
			broken, err = cmp.Or(broken, err), nil
		} else {
			err = u.consider(stream)
		}
		if err := cmp.Or(u.budget.Err(), err); err != nil {
			return err
		}
	}
	switch {
	case u.refusal != nil && (u.found == nil || u.foundIsLog):
		return u.refusal
	case len(u.members) > 1:
		return u.ambiguous()
	case u.found != nil:
		u.found.archiveBroken = broken
		return nil
	case broken != nil:
		return fmt.Errorf("is an archive that is damaged or cut off before any core or heap dump in it begins (%w)", broken)
	default:
		return &OtherKindError{content: "a zip, jar or tar archive with no core, heap dump or crash log in it"}
	}
}

func (u *unpacker) ambiguous() error {
	return fmt.Errorf("is an archive of several targets, such as %q and %q: unpack it, and name the one to open", u.members[0], u.members[1])
}

func (u *unpacker) discard() {
	if u.found != nil {
		_ = u.found.Close()
	}
}

// consider unpacks a stream if it is the best target so far.
func (u *unpacker) consider(stream *unpack.Stream) error {
	var (
		head         []byte
		most         int64
		readErr, err = error(nil), stream.Err
	)
	if err == nil {
		head, readErr = fill(stream, u.chunk)
		most, err = u.expectedSize(stream, head, readErr)
	}
	if err != nil {
		if stream.Member == "" {
			return err
		}
		if _, other := errors.AsType[*OtherKindError](err); !other && u.refusal == nil {
			u.refusal = fmt.Errorf("holds %q, which %w", stream.Member, err)
		}
		return nil
	}
	isLog := !bytes.Contains(head, []byte{0})
	switch {
	case u.found == nil || u.foundIsLog && !isLog:
		u.discard()
		u.members, u.foundIsLog = []string{stream.Member}, isLog
		u.found, err = u.copy(stream, head, readErr, most)
	case isLog == u.foundIsLog:
		if u.members = append(u.members[:1], stream.Member); !isLog {
			return u.ambiguous()
		}
	}
	return err
}

func (u *unpacker) expectedSize(stream *unpack.Stream, head []byte, readErr error) (int64, error) {
	most, err := u.limit(head)
	switch wrappings := strings.Join(stream.Layers, " and "); {
	case most > 0 || err != nil:
		return most, err
	case errors.Is(readErr, unpack.ErrUnsupported):
		return 0, readErr
	case readErr != nil && !errors.Is(readErr, io.EOF):
		return 0, fmt.Errorf("is damaged or cut off before the core or heap dump in it begins (%s: %w)", wrappings, readErr)
	default:
		return 0, &OtherKindError{filekind.Describe(head), wrappings}
	}
}

// countingWriter counts the bytes that take room.
type countingWriter struct {
	file    io.WriterAt
	written int
}

func (w *countingWriter) WriteAt(data []byte, offset int64) (int, error) {
	w.written += len(data)
	return w.file.WriteAt(data, offset)
}

// copy writes a stream to a scratch file, beginning with the chunk that was read.
func (u *unpacker) copy(stream *unpack.Stream, chunk []byte, readErr error, most int64) (*File, error) {
	scratch, err := unpack.NewScratch()
	if err != nil {
		return nil, noRoom(err)
	}
	defer scratch.Close()
	if most != Unstated {
		u.budget.Allow(most)
	}
	var size, zerosFrom int64
	for ; ; chunk, readErr = fill(stream, u.chunk) {
		out := countingWriter{file: scratch}
		if err := sparse.WriteAt(&out, chunk, size); err != nil {
			return nil, noRoom(fmt.Errorf("%w after %s", filemap.WithoutPath(err), ByteCount(uint64(size))))
		}
		if size += int64(len(chunk)); out.written > 0 {
			zerosFrom = size
		}
		if size > most {
			return nil, fmt.Errorf("unpacks to more than the %s that it can need", ByteCount(uint64(most)))
		}
		if u.budget.Spend(out.written) != nil || most == Unstated && size-zerosFrom > longestRecord {
			return nil, unpack.ErrBomb
		}
		if readErr != nil {
			break
		}
	}
	in := &File{layers: stream.Layers}
	if !errors.Is(readErr, io.EOF) {
		in.broken = readErr
	}
	if err := scratch.Truncate(size); err != nil {
		return nil, noRoom(err)
	}
	if in.File, err = filemap.Map(scratch); err != nil {
		return nil, unreadable(err)
	}
	return in, nil
}

// fill is io.ReadFull, except that it keeps a decoder's own io.ErrUnexpectedEOF apart from the end.
func fill(reader io.Reader, buffer []byte) (filled []byte, err error) {
	done := 0
	for done < len(buffer) && err == nil {
		var n int
		n, err = reader.Read(buffer[done:])
		done += n
	}
	return buffer[:done], err
}

func noRoom(err error) error {
	return fmt.Errorf("can't be unpacked in %s: %w; set TMPDIR to another folder", unpack.ScratchFolder(), filemap.WithoutPath(err))
}

// Gaps says what a broken wrapping cost the content, which is such as "core". If that is truncated, it has a gap of its own, which this explains.
func (f *File) Gaps(content string) []model.Gap {
	broken, lost := f.broken, "the end of the compressed "+content
	if broken == nil {
		broken, lost = f.archiveBroken, "the end of the archive, after the "+content
	}
	why := fmt.Errorf("unpacking it (%s) failed: %w", strings.Join(f.layers, ", "), broken)
	switch {
	case broken == nil:
		return nil
	case errors.Is(broken, io.ErrUnexpectedEOF):
		why = errors.New("the file is cut off, as by an unfinished copy or a full disk")
	case !errors.Is(broken, unpack.ErrRestDamaged):
		lost = "the " + content + "'s contents may be wrong anywhere"
	}
	return []model.Gap{{What: lost, Why: model.WithFix(why, "copy the original again, in binary mode")}}
}
