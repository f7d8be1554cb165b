package nmt

import (
	"cmp"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

var errNoSymbols = model.Because("only libjvm's symbol table leads to its counters", "supply the unstripped libjvm or its debug file, with --symbols or --sysroot")

// variable returns where a variable of libjvm's is. Its size tells the layout.
func (n *Reader) variable(name string) mem.Range {
	addr, found := n.Libjvm.Lookup(name)
	if symbol, sized := n.Libjvm.SymbolAt(addr); found && sized && symbol.Start == addr {
		return symbol.Range
	}
	return mem.Range{}
}

// addCounters adds the VM's running totals to the categories, as jcmd does.
func (n *Reader) addCounters(categories []model.TrackedCategory) error {
	level, malloced, mapped := n.variable("_ZN10MemTracker15_tracking_levelE"), n.variable("_ZN19MallocMemorySummary9_snapshotE"), n.variable("_ZN20VirtualMemorySummary9_snapshotE")
	if level.Size() == 0 || malloced.Size() == 0 || mapped.Size() == 0 {
		return errNoSymbols
	}
	const summary, detail = 2, 3
	r := n.Memory.Reader()
	if tracks := r.U32(level.Start); r.Err() == nil && tracks != summary && tracks != detail {
		return model.Because("the JVM has turned it off, or never started it", "start the JVM with the java launcher, and the flag on its command line")
	}
	// A category has a counter of blocks and one of arenas, and one more counter follows them all. A counter is a count
	// and a size, and a category's mappings are what is reserved and what is committed. Later releases add peaks to both.
	count, word := mem.Offset(len(categories)), n.Memory.WordSize
	counter, mapping := malloced.Size()/(2*count+1), mapped.Size()/count
	if counter*(2*count+1) != malloced.Size() || mapping*count != mapped.Size() || counter != 2*word && counter != 4*word || mapping != 2*word && mapping != 3*word {
		return n.Tables.Version.Refuse("its counters have a form that is not known")
	}
	number := func(base mem.Addr, offset mem.Offset) int64 { return int64(r.Word(base.Add(offset))) }
	var inArenas int64
	files := n.heapFile(r)
	for i := range categories {
		c, index := &categories[i], mem.Offset(i)
		c.Reserved, c.Committed = number(mapped.Start, index*mapping), number(mapped.Start, index*mapping+word)
		if files != 0 { // releases differ in which of the two they count a file's pages
			c.Committed += max(number(files, index*mapping), number(files, index*mapping+word))
		}
		arenas := number(malloced.Start, (2*index+1)*counter+word)
		addMalloc(c, number(malloced.Start, 2*index*counter+word)+arenas)
		inArenas += arenas
	}
	if chunks := named(categories, arenaChunks); chunks != nil { // which has what the arenas are made of, and the spare ones
		addMalloc(chunks, -min(inArenas, chunks.Malloc))
	}
	addMalloc(named(categories, trackingCost), number(malloced.Start, 2*count*counter)*n.costOfBlock())
	if stacks := named(categories, threadStacks); stacks != nil {
		stacks.Committed, stacks.Note = 0, "the JVM keeps no count of how much of them is in use"
	}
	return cmp.Or(r.Err(), checkSizes(categories))
}

// costOfBlock returns what the JVM reckons that tracking adds to a block: the header, and later also the footer.
func (n *Reader) costOfBlock() int64 {
	if n.Tables.Version.Feature >= 24 {
		return headerSize + footerSize
	}
	if n.Tables.Version.Feature < 17 {
		return 2 * int64(n.Memory.WordSize)
	}
	return headerSize
}

// heapFile returns the totals of the file in which ZGC keeps its heap, or zero. They are kept apart from JDK 23.
// The tracker of such files ends in an array of them, and each begins with its name.
func (n *Reader) heapFile(r *mem.Reader) mem.Addr {
	const mostWords, longestName = 32, 64
	tracker, word := n.variable("_ZN17MemoryFileTracker8Instance8_trackerE"), n.Memory.WordSize
	if tracker.Size() == word { // it is a pointer up to JDK 24
		tracker = mem.Span(r.Ptr(tracker.Start), mostWords*word)
	}
	for _, array := range n.Memory.Words(tracker) {
		try := n.Memory.Reader()
		if file := try.Ptr(array); strings.HasPrefix(try.CString(try.Ptr(file), longestName), "ZGC") {
			return file.Add(word)
		}
	}
	return 0
}

func checkSizes(categories []model.TrackedCategory) error {
	const largest = 1 << 52
	for _, c := range categories {
		if min(c.Reserved, c.Committed, c.Malloc) < 0 || max(c.Reserved, c.Committed, c.Malloc) > largest {
			return model.Because("the counters of "+c.Name+" make no sense", model.FixOtherInstant)
		}
	}
	return nil
}
