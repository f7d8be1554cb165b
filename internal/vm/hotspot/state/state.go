// Package state reads a JVM's account of itself: its command line, flags, properties, spaces and mutexes.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/perfdata"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Reader implements vm.StateReader.
type Reader struct {
	Process *process.Process
	Libjvm  *process.Module
	Memory  *mem.Memory
	Tables  *vmstructs.Tables
	Objects *oop.Objects
	Code    *code.Cache
	// Collector is nil if CollectorErr says why its state can't be read.
	Collector    *gc.Heap
	CollectorErr error
	Threads      func() []model.Thread
	Counters     func() *perfdata.Counters
	Gaps         *model.Gaps
}

// State implements vm.StateReader.
func (s *Reader) State(private bool) (state model.RuntimeState, _ error) {
	var err error
	state.Flags, err = s.Tables.Flags.List()
	s.Gaps.Add("some flags", err)
	slices.SortFunc(state.Flags, func(a, b model.Flag) int { return strings.Compare(a.Name, b.Name) })
	if err = s.CollectorErr; err == nil {
		var regionSize mem.Offset
		state.Spaces, regionSize, err = s.Collector.Spaces()
		state.RegionSize = int64(regionSize)
	}
	if err != nil {
		s.Gaps.Add("the heap's spaces", err)
		state.Spaces = nil
	}
	state.Code, err = s.Code.Usage(s.Tables)
	s.Gaps.Add("the use of the code cache", err)
	state.Mutexes, err = s.heldMutexes()
	s.Gaps.Add("the owners of the JVM's own mutexes", err)
	if private {
		state.Properties, err = s.systemProperties()
		s.Gaps.Add("some system properties", err)
	} else {
		WithholdCommands(state.Flags)
	}
	counters := s.Counters()
	if counters.Empty() {
		s.Gaps.Add("the performance counters, and with them the collections and generations", s.whyNoCounters())
	}
	state.Counters, err = counters.List(private)
	s.Gaps.Add("some performance counters", err)
	state.Generations, state.Collections, state.Metadata = counters.Generations(), counters.Collections(), s.metadataSpaces()
	return state, nil
}

// WithholdCommands blanks the flags that hold shell commands, since those often have tokens in them.
func WithholdCommands(flags []model.Flag) {
	for i, flag := range flags {
		if flag.Value != "" && (flag.Name == "OnError" || flag.Name == "OnOutOfMemoryError") {
			flags[i].Value = "…"
		}
	}
}

func (s *Reader) whyNoCounters() error {
	if kept, err := s.Tables.Flags.Bool("UsePerfData"); err == nil && !kept {
		return model.Because("the JVM ran with -XX:-UsePerfData", "use -XX:+PerfDisableSharedMem instead, which keeps them without a file")
	}
	return model.Because("the core left out the file that holds them", "ask the running process, or use `corewalk capture`")
}

// metadataSpaces lists the metaspace, and the part of it that holds classes under compressed pointers.
func (s *Reader) metadataSpaces() []model.MetadataSpace {
	space := func(name, counter, limitFlag string) model.MetadataSpace {
		described := model.MetadataSpace{Name: name}
		used, _ := s.Counters().Number("sun.gc." + counter + ".used")
		if committed, _ := s.Counters().Number("sun.gc." + counter + ".capacity"); used > 0 {
			described.Counted = &model.MetadataCount{Used: used, Committed: committed}
		}
		if limit, limited := s.Tables.Flags.Limit(limitFlag); limited {
			described.Limit = int64(limit)
		}
		return described
	}
	all, classes := space("metaspace", "metaspace", "MaxMetaspaceSize"), space("of which class space", "compressedclassspace", "CompressedClassSpaceSize")
	if ofClasses, others, err := s.metadataInUse(); err == nil {
		all.Used, classes.Used = new(int64(ofClasses+others)), new(int64(ofClasses))
	}
	if compressed, err := s.Tables.Flags.Bool("UseCompressedClassPointers"); err != nil || !compressed {
		return []model.MetadataSpace{all}
	}
	return []model.MetadataSpace{all, classes}
}

// metadataInUse reads the VM's running counts, which only libjvm's symbol table leads to.
func (s *Reader) metadataInUse() (ofClasses, others mem.Offset, err error) {
	lookup := func(name string) mem.Addr {
		addr, _ := s.Libjvm.Lookup(name)
		return addr
	}
	word, r := s.Memory.WordSize, s.Memory.Reader()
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

// systemProperties reads what System.getProperties returns, so that it has those which the program has set too.
func (s *Reader) systemProperties() (map[string]string, error) {
	const longest, mostDefaults = 1 << 20, 100
	r := s.Memory.Reader()
	r.Fail(s.Objects.FormatErr)
	hierarchy := s.Objects.Meta.Hierarchy(r)
	if r.Err() != nil {
		return nil, r.Err()
	}
	text := func(object oop.Instance) string {
		if !object.Is("java.lang.String") {
			return fmt.Sprintf("an object at %v", object.Addr)
		}
		text, cut := object.Text(longest)
		if cut {
			r.Fail(model.Because("one is longer than a million characters", model.FixOverLimit))
		}
		return text
	}
	all := map[string]string{}
	properties := s.Objects.StaticsOf(r, hierarchy.Subclass(r, hierarchy.Root(r), "java.lang.System")).Ref("props")
	for depth := 0; properties.Addr != 0 && depth < mostDefaults && r.Err() == nil; depth++ {
		properties = properties.As("java.util.Properties")
		for key, node := range properties.Entries() {
			name, value := text(key), text(node.Ref("val", "value"))
			if _, overridden := all[name]; !overridden && r.Err() == nil {
				all[name] = value
			}
		}
		properties = properties.Ref("defaults")
	}
	return all, r.Err()
}
