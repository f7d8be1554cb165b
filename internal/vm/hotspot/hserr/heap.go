package hserr

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
)

// heapLines returns the collector's account of the heap, which has a line for each generation and space.
func (l *Log) heapLines() lines {
	const most = 16
	for rest, section, found := l.lines.find("Heap:"); found; rest, section, found = section.find("Heap:") {
		if rest == "" {
			for i, line := range section[:min(len(section), most)] {
				if hasWords(line, "Metaspace") || hasWords(line, "Heap Regions") || hasWords(line, "Card table") || hasWords(line, "Polling page") ||
					hasWords(line, "ZGC Globals") {
					return section[:i]
				}
			}
			break
		}
	}
	return nil
}

// collectorOfHeap is for JDK 8, whose header does not name it. The old generation comes last.
func (l *Log) collectorOfHeap() (kind gc.Kind) {
	for _, line := range l.heapLines() {
		switch {
		case hasWords(line, "garbage-first"):
			kind = gc.G1
		case hasWords(line, "PSYoungGen"):
			kind = gc.Parallel
		case hasWords(line, "tenured generation"):
			kind = gc.Serial
		case hasWords(line, "concurrent mark-sweep"):
			kind = gc.CMS
		case hasWords(line, "Shenandoah"):
			kind = gc.Shenandoah
		}
	}
	return kind
}

// heapUsage returns nil unless the log tells both figures.
func (l *Log) heapUsage() *model.HeapUsage {
	used, counted := usedIn(l.heapLines())
	usage := model.HeapUsage{Used: used}
	if usage.Max = l.maxHeap(); counted == 0 || usage.Max == 0 {
		return nil
	}
	return &usage
}

// maxHeap returns zero if the log does not tell.
func (l *Log) maxHeap() int64 {
	for _, flag := range l.listedFlags() {
		if size, _, ok := cutInt(flag.Value); ok && flag.Name == "MaxHeapSize" {
			return size
		}
	}
	size, _ := sizeAfter(l.lines.value("heap address:")+l.lines.value("Heap address:"), "size:")
	return size
}

// sizeAfter returns the bytes of such as "1972K" or "64 MB", which follows some words.
func sizeAfter(text, words string) (int64, bool) {
	rest, _ := afterWords(text, words)
	return readSize(rest)
}

func readSize(text string) (int64, bool) {
	size, unit, ok := cutInt(text)
	if unit = strings.TrimSpace(unit); unit != "" {
		shift := 10 * (strings.IndexByte("KMGT", unit[0]&^0x20) + 1)
		ok = ok && size < 1<<(62-shift)
		size <<= shift
	}
	return size, ok && size >= 0
}
