package hserr

import (
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
)

// heapSpaces names them as a core's are. Where the log does not tell them apart, there is one for all.
func (l *Log) heapSpaces() (spaces []model.HeapSpace, regionSize int64) {
	section := l.heapLines()
	for _, line := range section {
		name, rest := cutField(line)
		switch {
		case hasWords(line, "region size"):
			regionSize, _ = sizeAfter(line, "size")
			spaces = l.regionSpaces()
		case hasWords(line, "concurrent mark-sweep"):
			old := model.HeapSpace{Name: "old"}
			old.Used, _ = sizeAfter(line, "used")
			old.Capacity, _ = sizeAfter(line, "total")
			spaces = append(spaces, old)
		case hasWords(rest, "space"):
			if name == "the" || name == "object" {
				name = "old"
			}
			if used, end, ok := spaceBounds(line); ok {
				spaces = append(spaces, model.HeapSpace{Name: name, Used: int64(used.Size()), Capacity: int64(end.Sub(used.Start))})
			}
		}
	}
	if used, counted := usedIn(section); len(spaces) == 0 && counted > 0 {
		spaces = []model.HeapSpace{{Name: "all", Used: used}}
	}
	return spaces, regionSize
}

// spaceBounds reads "[bottom, top, end)". Older releases have a further address before the end.
func spaceBounds(line string) (used mem.Range, end mem.Addr, ok bool) {
	_, list, _ := strings.Cut(line, "[")
	if used, _, ok = cutRange(list); !ok || !strings.HasSuffix(list, ")") {
		return used, 0, false
	}
	end, _, ok = cutHex(strings.TrimSpace(list[strings.LastIndexByte(list, ',')+1:]))
	return used, end, ok && end >= used.End
}

// usedIn sums up the lines of an account of the heap, and counts those that it took: one for each generation.
func usedIn(account lines) (used int64, counted int) {
	for _, line := range account {
		size, ok := sizeAfter(line, "used")
		if before, isShenandoah := strings.CutSuffix(line, "used"); isShenandoah && strings.Contains(before, "committed,") {
			size, ok = sizeAfter(before, "committed,")
		} else if !strings.Contains(line, "total") && !hasWords(line, "ZHeap") || !strings.ContainsAny(line[max(0, strings.Index(line, "used")):], "[,") {
			continue // the figure may be cut
		}
		if ok {
			used, counted = used+size, counted+1
		}
	}
	return used, counted
}

// regionKinds has G1's tags.
var regionKinds = map[string]string{
	"E": "eden", "S": "survivor", "O": "old", "HS": "humongous", "HC": "humongous", "A": "archive", "OA": "archive", "CA": "archive",
}

// regionSpaces sums up rows such as "|   2|0xfc200000, 0xfc300000, 0xfc300000|100%|HS| …". JDK 8 has another table, with no tops.
func (l *Log) regionSpaces() (spaces []model.HeapSpace) {
	byKind, whole := map[string]model.HeapSpace{}, false
	for _, line := range l.lines.after("Heap Regions:") {
		cells := strings.SplitN(line, "|", 6)
		if whole = len(cells) < 6; whole {
			break
		}
		used, _, _ := cutRange(strings.TrimSpace(cells[2]))
		space := byKind[regionKinds[strings.TrimSpace(cells[4])]]
		space.Used, space.Regions = space.Used+int64(used.Size()), space.Regions+1
		byKind[regionKinds[strings.TrimSpace(cells[4])]] = space
	}
	for _, kind := range []string{"eden", "survivor", "old", "humongous", "archive"} {
		if space := byKind[kind]; whole && space.Regions > 0 {
			space.Name = kind
			spaces = append(spaces, space)
		}
	}
	return spaces
}

// heapEvent is the account of the heap at the start or the end of a collection.
type heapEvent struct {
	age         float64
	after       bool
	count, full int64
	account     lines
}

// heapEvents reads the history of collections. The JVM cuts a long event, and then begins the next on the same line.
func (l *Log) heapEvents() (events []heapEvent) {
	_, section, found := l.lines.find("GC Heap History")
	if !found {
		section = l.lines.after("GC Heap Usage History")
	}
	for _, line := range section {
		if strings.HasSuffix(line, " events):") {
			break
		}
		ending, beginning, begins := strings.Cut(line, "Event: ")
		if last := len(events) - 1; last >= 0 && ending != "" {
			events[last].account = append(events[last].account, ending)
		}
		if begins {
			number, _ := cutField(beginning)
			age, _ := strconv.ParseFloat(number, 64)
			events, line = append(events, heapEvent{age: max(0, min(age, longestLife))}), beginning
		}
		if count, ok := intAfter(line, "invocations="); ok && len(events) > 0 {
			event := &events[len(events)-1]
			event.count, event.after = count, strings.Contains(strings.ToLower(line), "after")
			event.full, _ = intAfter(line, "(full")
		}
	}
	return slices.DeleteFunc(events, func(event heapEvent) bool { return !(event.age > 0) })
}

// longestLife is in seconds.
const longestLife = 1e9

// collections lists the last few, which is all that a log has. ZGC runs two at once, whose events can't be paired.
func (l *Log) collections() *model.Collections {
	_, generations := usedIn(l.heapLines())
	var recent []model.RecentCollection
	events := l.heapEvents()
	for i := 1; i < len(events); i++ {
		start, end := events[i-1], events[i]
		before, countedBefore := usedIn(start.account)
		after, countedAfter := usedIn(end.account)
		overlaps := i > 1 && !events[i-2].after || i+1 < len(events) && events[i+1].after
		if !start.after && end.after && !overlaps && generations > 0 && countedBefore == generations && countedAfter == generations {
			recent = append(recent, model.RecentCollection{StartSeconds: start.age, EndSeconds: end.age, UsedBefore: before, UsedAfter: after})
		}
	}
	if recent == nil {
		return nil
	}
	return &model.Collections{Recent: recent}
}

// collectionTotals is nil if the log records no collection. Only some collectors count just the full ones as such.
func (l *Log) collectionTotals(collector gc.Kind) *model.CollectionTotals {
	for _, event := range slices.Backward(l.heapEvents()) {
		if !event.after {
			continue
		}
		totals := &model.CollectionTotals{Count: event.count}
		if collector == gc.Serial || collector == gc.Parallel || collector == gc.G1 {
			totals.Full = event.full
		}
		return totals
	}
	return nil
}
