// Package eventlog reads the rings in which a JVM notes recent events for its crash log. The VM exports nothing of
// them, so each part is proved by what it holds.
package eventlog

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"corewalk/internal/mem"
)

const (
	// headerWords covers a log's mutex, after which come its name, its counts and the pointer to its records.
	headerWords = 64
	longestName = 64
	longestText = 1024
	mostRecords = 1 << 20
	// timeSize is that of the seconds with which a record begins. A thread follows, a pointer to the text, and the text.
	timeSize = 8
)

// Event is one record.
type Event struct {
	// Age is that of the VM.
	Age  time.Duration
	Text string
}

// Log is a ring of records.
type Log struct {
	wordSize, stride mem.Offset
	// counts is where the ring's length is, then the index of its next record, and then how many it holds.
	counts, records mem.Addr
	length          int
}

// Find returns the log that a word of holder points to, and whose name begins with prefix. It returns nil if there is none.
// A pack holds the events that are read, so it is only for logs that hold nothing of the program's.
func Find(memory *mem.Memory, holder mem.Range, prefix string) *Log {
	search, proved := memory.Search(), memory.Metadata().Reader()
	for slot, candidate := range search.Words(holder) {
		for nameSlot, name := range search.Words(mem.Span(candidate, headerWords*memory.WordSize)) {
			if !strings.HasPrefix(search.Reader().CString(name, longestName), prefix) {
				continue
			}
			if log := open(memory, nameSlot); log != nil { // the mutex has that name too
				proved.Ptr(slot)
				proved.CString(proved.Ptr(nameSlot), longestName)
				return log
			}
		}
	}
	return nil
}

func open(memory *mem.Memory, nameSlot mem.Addr) *Log {
	word := memory.WordSize
	// Later releases have a second name before the counts.
	for _, counts := range []mem.Addr{nameSlot.Add(word), nameSlot.Add(2 * word)} {
		if log := readHeader(memory, memory.Search().Reader(), counts); log != nil {
			return readHeader(memory, memory.Metadata().Reader(), counts)
		}
	}
	return nil
}

func readHeader(memory *mem.Memory, r *mem.Reader, counts mem.Addr) *Log {
	const countsSize, recordAlignment = 12, 8
	log := &Log{wordSize: memory.WordSize, counts: counts, length: int(r.I32(counts))}
	if next, count := log.position(r); log.length < 2 || log.length > mostRecords || next < 0 || next >= log.length || count < next || count > log.length {
		return nil
	}
	log.records = r.Ptr((counts + countsSize).AlignUp(memory.WordSize))
	pointsOn := func(r *mem.Reader, slot mem.Addr) bool { return r.Ptr(slot) == slot.Add(memory.WordSize) }
	first := log.textSlot(0)
	if !pointsOn(r, first) {
		return nil
	}
	for stride := mem.Offset(recordAlignment); stride <= 2*longestText; stride += recordAlignment {
		if pointsOn(memory.Search().Reader(), first.Add(stride)) && pointsOn(r, first.Add(stride)) {
			log.stride = stride
			return log
		}
	}
	return nil
}

func (l *Log) position(r *mem.Reader) (next, count int) {
	return int(r.I32(l.counts + 4)), int(r.I32(l.counts + 8))
}

func (l *Log) record(index int) mem.Addr { return l.records.Add(mem.Offset(index) * l.stride) }

func (l *Log) textSlot(index int) mem.Addr { return l.record(index).Add(timeSize + l.wordSize) }

// Last returns up to limit events, the oldest first. It returns none if any can't be read. A nil log has none.
//
// The memory of a running VM must not be cached: a ring whose parts are of different times lacks events in its midst.
// For that reason it is also read again if the VM has written meanwhile.
func (l *Log) Last(memory *mem.Memory, limit int) (events []Event) {
	if l == nil {
		return nil
	}
	const mostReadings = 10
	for range mostReadings {
		newest := l.read(memory, 1)
		if events = l.read(memory, limit); slices.Equal(newest, l.read(memory, 1)) {
			break
		}
	}
	return events
}

func (l *Log) read(memory *mem.Memory, limit int) (events []Event) {
	const longestLife = 100 * 365 * 24 * time.Hour
	r := memory.Reader()
	next, count := l.position(r)
	for back := min(count, limit); back > 0; back-- {
		index := (next - back + l.length) % l.length
		seconds := math.Float64frombits(r.U64(l.record(index)))
		if seconds > 0 && seconds < longestLife.Seconds() {
			text := r.CString(l.textSlot(index).Add(l.wordSize), longestText)
			events = append(events, Event{time.Duration(seconds * float64(time.Second)), text})
		}
	}
	if r.Err() != nil {
		return nil
	}
	// The VM moves the index on before it fills the record, which until then is the oldest.
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(a.Age, b.Age) })
	return events
}
