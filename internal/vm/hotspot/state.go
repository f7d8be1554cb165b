package hotspot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// State implements vm.StateReader.
func (s *snapshot) State(private bool) (state model.RuntimeState, _ error) {
	lose := func(what string, err error) {
		if err != nil {
			s.gaps.Add(what, err)
		}
	}
	var err error
	state.Flags, err = s.tables.Flags.List()
	lose("some flags", err)
	slices.SortFunc(state.Flags, func(a, b model.Flag) int { return strings.Compare(a.Name, b.Name) })
	if err = s.collectorErr; err == nil {
		var regionSize mem.Offset
		state.Spaces, regionSize, err = s.collector.Spaces()
		state.RegionSize = int64(regionSize)
	}
	if lose("the heap's spaces", err); err != nil {
		state.Spaces = nil
	}
	state.Code, err = s.code.Usage(s.tables)
	lose("the use of the code cache", err)
	state.Mutexes, err = s.heldMutexes()
	lose("the owners of the JVM's own mutexes", err)
	if private {
		state.Properties, err = s.systemProperties()
		lose("some system properties", err)
	}
	counters := s.perfCounters()
	if len(counters.values) == 0 {
		s.gaps.Merge(s.lackOfCounters())
	}
	state.Counters, err = counters.list(private)
	lose("some performance counters", err)
	state.Generations, state.Collections, state.Metadata = counters.generations(), counters.collections(), s.metadataSpaces()
	return state, nil
}

func (s *snapshot) lackOfCounters() model.Gap {
	gap := model.Gap{
		What: "the performance counters, and with them the collections and generations",
		Why:  model.Because("the core left out the file that holds them", "ask the running process, or use `corewalk capture`"),
	}
	if kept, err := s.tables.Flags.Bool("UsePerfData"); err == nil && !kept {
		gap.Why = model.Because("the JVM ran with -XX:-UsePerfData", "use -XX:+PerfDisableSharedMem instead, which keeps them without a file")
	}
	return gap
}

func (c *perfCounters) generations() (generations []model.Generation) {
	const most, mostSpaces = 4, 4
	for i := range most {
		prefix := fmt.Sprintf("sun.gc.generation.%d.", i)
		generation := model.Generation{Name: c.text(prefix + "name")}
		generation.Capacity, _ = c.number(prefix + "capacity")
		generation.Max, _ = c.number(prefix + "maxCapacity")
		for space := range mostSpaces {
			used, _ := c.number(fmt.Sprintf("%sspace.%d.used", prefix, space))
			generation.Used += used
		}
		if generation.Name != "" && generation.Max > 0 { // some collectors list an empty one, to please jstat
			generations = append(generations, generation)
		}
	}
	return generations
}

func (c *perfCounters) collections() *model.Collections {
	const most, none = 4, "No GC"
	if len(c.values) == 0 {
		return nil
	}
	cause := func(name string) string { return strings.TrimSuffix(c.text(name), none) }
	all := &model.Collections{Kinds: []model.CollectionKind{}, LastCause: cause("sun.gc.lastCause"), CurrentCause: cause("sun.gc.cause")}
	for i := range most {
		prefix := fmt.Sprintf("sun.gc.collector.%d.", i)
		if count, ok := c.number(prefix + "invocations"); ok {
			took, _ := c.duration(prefix + "time")
			name := c.text(prefix + "name")
			if name == "Shenandoah full" { // which also counts each pause and concurrent phase of the other cycles
				name = "Shenandoah phases, paused or concurrent"
			}
			all.Kinds = append(all.Kinds, model.CollectionKind{Name: name, Count: count, Seconds: took.Seconds()})
		}
	}
	return all
}

// metadataSpaces lists the metaspace, and the part of it that holds classes under compressed pointers.
func (s *snapshot) metadataSpaces() []model.MetadataSpace {
	space := func(name, counter, limitFlag string) model.MetadataSpace {
		described := model.MetadataSpace{Name: name}
		used, _ := s.perfCounters().number("sun.gc." + counter + ".used")
		if committed, _ := s.perfCounters().number("sun.gc." + counter + ".capacity"); used > 0 {
			described.Counted = &model.MetadataCount{Used: used, Committed: committed}
		}
		// No limit is spelled as the largest number, less some alignment.
		if limit, err := s.tables.Flags.Size(limitFlag); err == nil && limit > 0 && (s.memory.WordSize > 4 || limit < math.MaxUint32-1<<24) {
			described.Limit = int64(limit)
		}
		return described
	}
	all, classes := space("metaspace", "metaspace", "MaxMetaspaceSize"), space("of which class space", "compressedclassspace", "CompressedClassSpaceSize")
	if ofClasses, others, err := s.metadataInUse(); err == nil {
		all.Used, classes.Used = new(int64(ofClasses+others)), new(int64(ofClasses))
	}
	if compressed, err := s.tables.Flags.Bool("UseCompressedClassPointers"); err != nil || !compressed {
		return []model.MetadataSpace{all}
	}
	return []model.MetadataSpace{all, classes}
}

// metadataInUse reads the VM's running counts, which only libjvm's symbol table leads to.
func (s *snapshot) metadataInUse() (ofClasses, others mem.Offset, err error) {
	lookup := func(name string) mem.Addr {
		addr, _ := s.libjvm.Lookup(name)
		return addr
	}
	word, r := s.memory.WordSize, s.memory.Reader()
	classes, rest := lookup("_ZN9metaspace15RunningCounters19_used_class_counterE"), lookup("_ZN9metaspace15RunningCounters22_used_nonclass_counterE")
	if classes == 0 { // up to JDK 15 they are one array
		classes = cmp.Or(lookup("_ZN14MetaspaceUtils11_used_wordsE"), lookup("_ZN12MetaspaceAux11_used_wordsE"))
		rest = classes.Add(word)
	}
	if classes != 0 {
		return mem.Offset(r.Word(classes)) * word, mem.Offset(r.Word(rest)) * word, r.Err()
	}
	// From JDK 24 each space has a context: its name, two pointers, and the count.
	inContext := func(symbol string) mem.Offset {
		const countWord = 3
		slot := lookup(symbol)
		if slot == 0 {
			r.Fail(errors.New("libjvm has no symbols"))
		}
		context := r.Ptr(slot)
		if context == 0 { // there is no class space
			return 0
		}
		return mem.Offset(r.Word(context.Add(countWord*word))) * word
	}
	ofClasses, others = inContext("_ZN9metaspace16MetaspaceContext20_class_space_contextE"), inContext("_ZN9metaspace16MetaspaceContext23_nonclass_space_contextE")
	return ofClasses, others, r.Err()
}
