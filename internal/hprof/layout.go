package hprof

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"corewalk/internal/model"
)

// layout says where a file's records are.
type layout struct {
	// segments are the bodies of those that hold the heap.
	segments []segment
	// cutOff is set if the dump has no end, and laterDumps if another follows it.
	cutOff, laterDumps bool
	// short has the offsets of the segments that end before their length says, though all that they have is whole.
	short []int
}

type segment struct {
	span
	// headless is set if damage took the header, so that it is not known where the contents begin.
	headless bool
	// guessedEnd is set for a piece of a large segment, which ends where an object seems to begin.
	guessedEnd bool
}

// recordEnd returns the end of the record at an offset, which may lie past that of the file. It fails for a length
// that does not suit the tag, so that a damaged tag can't hide a segment.
func (f *File) recordEnd(at int) (end int, ok bool) {
	const longestSymbol = 1<<16 - 1
	if len(f.data)-at < RecordHeader {
		return 0, false
	}
	length, body, id := int(u32(f.data[at+5:])), f.data[at+RecordHeader:], f.IDSize
	lists := func(countAt, each int) bool {
		return len(body) >= countAt+4 && length == countAt+4+each*int(u32(body[countAt:]))
	}
	switch f.data[at] {
	case TagSegment, TagHeapDump:
		ok = true
	case TagSegmentEnd:
		ok = length == 0
	case TagString:
		// Modified UTF-8 has no zeros, and any record that a damaged length or tag would swallow has two in a row.
		ok = length >= id && length <= id+longestSymbol && !bytes.Contains(body[min(id, len(body)):min(length, len(body))], []byte{0, 0})
	case TagLoadClass:
		ok = length == 8+2*id
	case TagFrame:
		ok = length == 8+4*id
	case TagTrace:
		ok = lists(8, id)
	case tagUnloadClass, tagEndThread:
		ok = length == 4
	case tagAllocSites:
		ok = lists(30, 25)
	case tagHeapSummary:
		ok = length == 24
	case tagStartThread:
		ok = length == 8+4*id
	case tagCPUSamples:
		ok = lists(4, 8)
	case tagSettings:
		ok = length == 6
	}
	return at + RecordHeader + length, ok
}

// recordsFollow reports whether that many records begin at an offset, or fewer that end with the file.
func (f *File) recordsFollow(at, count int) bool {
	for ; count > 0 && at != len(f.data); count-- {
		end, ok := f.recordEnd(at)
		if !ok || end > len(f.data) {
			return false
		}
		at = end
	}
	return true
}

// surelyRecord is strict enough to tell a record from the contents of a segment. JVMs leave the time zero.
func (f *File) surelyRecord(at int) bool {
	const enough = 4
	return len(f.data)-at >= RecordHeader && u32(f.data[at+1:]) == 0 && f.data[at] != 0 && f.recordsFollow(at, enough)
}

// nextRecord returns the first offset from at on where a record surely begins, or the end of the file.
func (f *File) nextRecord(ctx context.Context, at int) int {
	for ; at < len(f.data); at++ {
		if f.surelyRecord(at) || at%partSize == 0 && ctx.Err() != nil {
			break
		}
	}
	return at
}

// segmentEnd returns where a segment ends. Its length may have wrapped past 4 GiB, or be left zero, as a writer fills
// it in last. Then the contents tell. It is not exact if they break off.
func (f *File) segmentEnd(ctx context.Context, start, declared int) (end int, exact bool) {
	if declared == start && (start == len(f.data) || f.surelyRecord(start)) {
		return start, start < len(f.data)
	}
	if declared > start && declared <= len(f.data) {
		// A wrapped length points at any bytes, which pass for one header too easily.
		next, ok := f.recordEnd(declared)
		if declared == len(f.data) || ok && (next-declared < partSize || f.recordsFollow(declared, 2)) {
			return declared, true
		}
		if next > declared && f.surelyRecord(next) { // only the tag of the record between is damaged
			return declared, true
		}
	}
	var h header
	for end = start; !f.surelyRecord(end); {
		size := f.subrecord(f.data[end:], &h)
		if size == 0 || end/partSize != (end+size)/partSize && ctx.Err() != nil {
			if end != declared || end == start || !f.recordsCutOff(end) {
				return f.nextRecord(ctx, end), end == len(f.data) && end > start && uint32(end) == uint32(declared)
			}
			break
		}
		end += size
	}
	return end, true
}

// recordsCutOff reports whether the file ends within the record at an offset.
func (f *File) recordsCutOff(at int) bool {
	end, ok := f.recordEnd(at)
	return len(f.data)-at < RecordHeader || ok && end > len(f.data)
}

// readLayout walks the headers of the records, as far as the first dump goes.
func (r *reader) readLayout(ctx context.Context, at int) error {
	ended, begun := false, false
	for count := 1; at < len(r.data) && !r.laterDumps && (count%(1<<10) != 0 || ctx.Err() == nil); count++ {
		end, ok := r.recordEnd(at)
		switch tag := r.data[at]; {
		case ok && (tag == TagSegment || tag == TagHeapDump):
			if r.laterDumps = ended; !ended {
				var exact bool
				declared := end
				if end, exact = r.segmentEnd(ctx, at+RecordHeader, declared); exact && end < declared {
					r.short = append(r.short, at)
				}
				r.segments = append(r.segments, segment{span: span{at + RecordHeader, end}})
				// The two tags differ in one bit, so a whole dump beside segments is taken for one of them.
				begun, ended = true, tag == TagHeapDump && exact && !begun && !bytes.HasPrefix(r.data[end:], []byte{TagSegment})
			}
		case ok && tag == TagSegmentEnd:
			ended = begun
		case ok && end <= len(r.data):
			r.others = extend(r.others, span{at, end}, 0)
		case bytes.HasPrefix(r.data[at:], []byte(Magic)): // files that were joined
			r.laterDumps = true
		default:
			end = r.nextRecord(ctx, at+1)
			if ended {
				r.damage = append(r.damage, span{at, end})
			} else {
				r.segments = append(r.segments, segment{span: span{at, end}, headless: true})
			}
		}
		at = end
	}
	if r.cutOff = !ended; len(r.segments) == 0 && ctx.Err() == nil {
		return errNoHeap
	}
	return context.Cause(ctx)
}

var errNoHeap = model.WithFix(errors.New("is an HPROF file that has no heap in it, or is cut off before the heap begins"), fixCutOff)

// extend appends a span, or lengthens the last if only that many bytes lie between them.
func extend(spans []span, next span, between int) []span {
	if last := len(spans) - 1; last >= 0 && spans[last].end+between == next.start {
		spans[last].end = next.end
		return spans
	}
	return append(spans, next)
}

// noteDamage makes gaps of the bytes that are no records, and of what the file does not have.
func (r *reader) noteDamage() {
	if r.cutOff {
		why := fmt.Sprintf("the file is cut off at byte %d", len(r.data))
		if last := len(r.damage) - 1; last >= 0 && r.damage[last].end == len(r.data) {
			why += fmt.Sprintf(", and has nothing whole after byte %d", r.damage[last].start)
			r.damage = r.damage[:last]
		}
		r.Gaps = append(r.Gaps, model.Gap{What: "the objects and roots in the rest of the dump", Why: model.Because(why, fixCutOff)})
	}
	if len(r.damage) > 0 {
		size, first := 0, len(r.data)
		for _, damaged := range r.damage {
			size, first = size+damaged.size(), min(first, damaged.start)
		}
		r.lose(fmt.Sprintf("the records in %d bytes of the dump", size), fmt.Sprintf("the file is damaged in %s, from byte %d on", counted(len(r.damage), "place"), first))
	}
	if len(r.short) > 0 {
		r.lose("any records that are missing from "+counted(len(r.short), "segment"), fmt.Sprintf("the one at byte %d is shorter than its header says", r.short[0]))
	}
	if r.laterDumps {
		r.Gaps = append(r.Gaps, model.Gap{
			What: "the later dumps in the file",
			Why:  model.Unsupported("the file has several dumps, and only the first is read", "write each dump to a file of its own"),
		})
	}
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	if noun[len(noun)-1] == 's' {
		noun += "e"
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
