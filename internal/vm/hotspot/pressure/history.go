package pressure

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/eventlog"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/perfdata"
)

// mostEvents is two for each collection. Most VMs keep no more.
const mostEvents = 20

// note is what the VM prints of its heap before and after a collection.
type note struct {
	after bool
	// count is that of all collections so far, and fulls that of the full ones. Before one, some collectors have counted it already.
	count, fulls int64
	// The bytes that are in use.
	heap, metaspace, classSpace int64
}

// parseNote reads a text such as this one. It fails for any other, as for one that is being written.
//
//	Heap after GC invocations=12 (full 3):
//	 PSYoungGen      total 20992K, used 32K [0x…)
//	 ParOldGen       total 44032K, used 356K [0x…)
//	 Metaspace       used 2842K, capacity 4500K, committed 4864K, reserved 1056768K
func parseNote(text string) (parsed note, ok bool) {
	title, body, _ := strings.Cut(text, "\n")
	when, counts, ok := strings.Cut(title, " GC invocations=")
	parsed.after = strings.HasSuffix(strings.ToLower(when), "after")
	parsed.count, _ = numberAfter(counts, "")
	parsed.fulls, _ = numberAfter(counts, "(full ")
	for line := range strings.Lines(body) {
		// Up to JDK 15 nothing is uncommitted, and the capacity is that of the chunks in use.
		taken := sizeAfter(line, "capacity ", "committed ")
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "Metaspace "):
			parsed.metaspace = taken
		case strings.HasPrefix(line, "class space "):
			parsed.classSpace = taken
		default:
			parsed.heap += sizeAfter(line, " used ")
		}
	}
	return parsed, ok && parsed.heap+parsed.metaspace > 0
}

// numberAfter returns the number that follows a label, and the rest of the text.
func numberAfter(text, label string) (number int64, rest string) {
	_, text, _ = strings.Cut(text, label)
	rest = strings.TrimLeft(text, "0123456789")
	number, _ = strconv.ParseInt(text[:len(text)-len(rest)], 10, 40)
	return number, rest
}

// sizeAfter returns the bytes that follow the first of the labels which the line has.
func sizeAfter(line string, labels ...string) int64 {
	for _, label := range labels {
		switch number, unit := numberAfter(line, label); {
		case strings.HasPrefix(unit, "K"):
			return number << 10
		case strings.HasPrefix(unit, "M"):
			return number << 20
		}
	}
	return 0
}

// logged is a collection with the note that was made after it.
type logged struct {
	model.Collection
	note
}

// pairUp joins the notes before and after each collection. The last may be unfinished.
func pairUp(events []eventlog.Event) (collections []logged) {
	var begun *logged
	for _, event := range events {
		parsed, ok := parseNote(event.Text)
		switch {
		case !ok:
		case !parsed.after:
			begun = &logged{model.Collection{Start: event.Age}, parsed}
			if last := len(collections) - 1; last >= 0 {
				begun.Full = parsed.fulls > collections[last].fulls
			}
		case begun != nil:
			begun.End, begun.Left, begun.Full = event.Age, parsed.heap, begun.Full || parsed.fulls > begun.fulls
			collections, begun = append(collections, logged{begun.Collection, parsed}), nil
		case len(collections) > 0: // ZGC has collected the young generation in the midst of the old
			collections = append(collections, logged{model.Collection{Start: collections[len(collections)-1].End, End: event.Age, Left: parsed.heap}, parsed})
		}
	}
	if begun != nil {
		collections = append(collections, logged{Collection: begun.Collection})
	}
	return collections
}

// isOftenFull reports whether full collections have been a regular part of the VM's work.
func isOftenFull(history []logged) bool {
	const oneIn = 10
	return slices.ContainsFunc(history, func(c logged) bool { return c.fulls >= enoughFulls && c.fulls*oneIn >= c.count })
}

// history reads a log of the collector's, which the VM keeps with or without the performance counters.
func (p *Reader) history(name string) []logged {
	return pairUp(eventlog.Find(p.Process.Memory, p.Collector.Preamble(), name).Last(p.Process.Fresh(), mostEvents))
}

// pauses returns a collector's account as it is now, like the log.
func (p *Reader) pauses(collector perfdata.Collector) perfdata.Pauses {
	pauses, _ := p.Counters.In(p.Process.Fresh()).Pauses(collector)
	return pauses
}

// heapHistory returns the log of the heap, and the account of full collections as it was at the same time.
func (p *Reader) heapHistory() (history []logged, full perfdata.Pauses) {
	const mostReadings = 5
	for range mostReadings {
		if full, history = p.pauses(perfdata.Full), p.history("GC Heap"); full == p.pauses(perfdata.Full) {
			break
		}
	}
	return history, full
}

// withLastFull adds what only the counters tell: that an unfinished collection is a full one, and when the last full
// one ended, if that was just before those in the log. G1 tries many young collections between two full ones.
func (p *Reader) withLastFull(recent []model.Collection, full perfdata.Pauses) []model.Collection {
	// hiccup is for how long a busy machine may keep a program from running.
	const hiccup = 250 * time.Millisecond
	if last := &recent[len(recent)-1]; last.End == 0 && full.Entered > full.Left {
		last.Full = true
	}
	if p.Collector.Kind != gc.G1 || full.Count == 0 || full.Left == 0 || full.Left > recent[0].Start {
		return recent
	}
	lasted := full.Left - full.Entered
	if lasted < 0 { // the next has begun
		lasted = full.Total / time.Duration(full.Count)
	}
	if recent[0].Start-full.Left > max(lasted, hiccup) {
		return recent
	}
	return slices.Insert(recent, 0, model.Collection{Start: full.Left - lasted, End: full.Left, Full: true})
}

// lastCounted stands in for the log of a VM that runs with -XX:-LogEvents.
func (p *Reader) lastCounted() []model.Collection {
	young, full := p.pauses(perfdata.Young), p.pauses(perfdata.Full)
	// A full collection may be counted inside a young one.
	last, ofFull := young, full.Entered >= young.Entered
	if ofFull {
		last = full
	}
	collection := model.Collection{Start: last.Entered, Full: ofFull}
	if last.Left >= last.Entered {
		collection.End = last.Left
	}
	if collection.End != 0 || full.Left > young.Left { // what an unfinished one will leave is like what the last of its kind did
		collection.Left = p.leftByLast()
	}
	if collection.Start == 0 {
		return nil
	}
	return []model.Collection{collection}
}

func (p *Reader) leftByLast() int64 {
	if left := p.Collector.LeftByLast(); left != 0 {
		return left
	}
	left, _ := p.variable(p.Process.Memory.WordSize, "_ZN8Universe21_heap_used_at_last_gcE")
	return left
}
