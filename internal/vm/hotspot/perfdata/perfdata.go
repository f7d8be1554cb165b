// Package perfdata reads the performance counters that a JVM keeps for jstat.
package perfdata

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type perfLayout struct {
	Prologue   mem.Addr   `vm:"PerfMemory::_start"`
	FirstEntry mem.Offset `vm:"PerfDataPrologue::entry_offset"`
	Entries    mem.Offset `vm:"PerfDataPrologue::num_entries"`
	Length     mem.Offset `vm:"PerfDataEntry::entry_length"`
	Name       mem.Offset `vm:"PerfDataEntry::name_offset"`
	Data       mem.Offset `vm:"PerfDataEntry::data_offset"`
	Elements   mem.Offset `vm:"PerfDataEntry::vector_length"`
	Unit       mem.Offset `vm:"PerfDataEntry::data_units"`
}

const (
	maxCounters    = 10_000
	maxCounterName = 256
)

// Counters gives the address of each counter. There are none under -XX:-UsePerfData, or when a core
// left out the file that holds them.
type Counters struct {
	memory *mem.Memory
	values map[string]mem.Addr
	// entries has the records that say what kind each value is.
	entries map[string]mem.Addr
	layout  perfLayout
	err     error
}

// Read indexes the counters.
func Read(p *process.Process, tables *vmstructs.Tables) *Counters {
	counters := &Counters{memory: tables.Memory, values: map[string]mem.Addr{}, entries: map[string]mem.Addr{}}
	l := &counters.layout
	if vmstructs.Bind(tables, l) != nil {
		return counters
	}
	r := tables.Memory.Metadata().Reader()
	relative := func(base mem.Addr, field mem.Offset) mem.Addr { return base.Add(mem.Offset(r.I32(base.Add(field)))) }
	prologue := cmp.Or(r.Ptr(l.Prologue), mappedFile(p))
	entry := relative(prologue, l.FirstEntry)
	for range min(r.I32(prologue.Add(l.Entries)), maxCounters) {
		if name, value := r.CString(relative(entry, l.Name), maxCounterName), relative(entry, l.Data); r.Err() == nil {
			counters.values[name], counters.entries[name] = value, entry
		}
		entry = relative(entry, l.Length)
	}
	counters.err = r.Err()
	return counters
}

// mappedFile returns where the file of the counters is mapped, or zero. Older VMs forget that as they abort.
func mappedFile(p *process.Process) mem.Addr {
	for _, mapping := range p.Mappings {
		if mapping.Write && strings.Contains(mapping.Path, "/hsperfdata_") && path.Base(mapping.Path) == strconv.Itoa(p.OwnPID) {
			return mapping.Start
		}
	}
	return 0
}

// Empty reports whether there are no counters.
func (c *Counters) Empty() bool { return len(c.values) == 0 }

// Addr returns where a counter's value is, or zero.
func (c *Counters) Addr(name string) mem.Addr { return c.values[name] }

// Number returns a counter's value, and whether it could be read.
func (c *Counters) Number(name string) (int64, bool) {
	r := c.memory.Metadata().Reader()
	addr, found := c.values[name]
	value := r.I64(addr)
	return value, found && r.Err() == nil
}

// text returns a counter that is a string, or nothing.
func (c *Counters) text(name string) string {
	const longest = 1 << 16
	r := c.memory.Reader()
	return r.CString(c.values[name], min(int(r.U32(c.entries[name].Add(c.layout.Elements))), longest))
}

// List returns the counters by name. The command line and the properties are among them only if private is set.
func (c *Counters) List(private bool) (counters []model.Counter, err error) {
	if c.Empty() {
		return nil, nil
	}
	units := map[uint8]string{2: "bytes", 3: "ticks", 4: "events", 6: "hertz"}
	r := c.memory.Reader()
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		entry := c.entries[name]
		counter := model.Counter{Name: name, Unit: units[r.U8(entry.Add(c.layout.Unit))]}
		// The public texts are listed, so that one which a later release adds is not shown unasked.
		isPublic := strings.HasPrefix(name, "sun.gc.") || strings.HasPrefix(name, "sun.ci.") || name == "sun.rt.internalVersion"
		switch {
		case r.U32(entry.Add(c.layout.Elements)) == 0:
			counter.Value = new(r.I64(c.values[name]))
		case isPublic || private:
			counter.Text = new(c.text(name))
		default:
			continue
		}
		if r.Err() == nil {
			counters = append(counters, counter)
		}
	}
	return counters, cmp.Or(c.err, r.Err())
}

// Started returns when the VM began to start.
func (c *Counters) Started() (started time.Time, counted bool) {
	millis, counted := c.Number("sun.rt.createVmBeginTime")
	return time.UnixMilli(millis), counted && millis != 0
}

// Age returns how long the VM had run at the last count. Up to JDK 24 a task counts every 50 ms, even during a safepoint.
func (c *Counters) Age() (age time.Duration, counted bool) {
	age, counted = c.duration("sun.os.hrt.ticks")
	return age, counted && age > 0
}

// duration returns a counter that is kept in ticks, and whether it could be read.
func (c *Counters) duration(name string) (time.Duration, bool) {
	ticks, known := c.Number(name)
	frequency, _ := c.Number("sun.os.hrt.frequency")
	if !known || frequency <= 0 {
		return 0, false
	}
	return time.Duration(float64(ticks) / float64(frequency) * float64(time.Second)), true
}

// Collector is the number under which the counters list a collector.
type Collector string

// The collectors of a generational heap.
const (
	Young Collector = "0"
	Full  Collector = "1"
)

// Collecting reports whether a collector has begun a collection and not ended it.
func (c *Counters) Collecting(collector Collector) (running, known bool) {
	entered, _ := c.Number("sun.gc.collector." + string(collector) + ".lastEntryTime")
	left, known := c.Number("sun.gc.collector." + string(collector) + ".lastExitTime")
	return known && entered > left, known
}

// Generations lists the generations of the heap.
func (c *Counters) Generations() (generations []model.Generation) {
	const most, mostSpaces = 4, 4
	for i := range most {
		prefix := fmt.Sprintf("sun.gc.generation.%d.", i)
		generation := model.Generation{Name: c.text(prefix + "name")}
		generation.Capacity, _ = c.Number(prefix + "capacity")
		generation.Max, _ = c.Number(prefix + "maxCapacity")
		for space := range mostSpaces {
			used, _ := c.Number(fmt.Sprintf("%sspace.%d.used", prefix, space))
			generation.Used += used
		}
		if generation.Name != "" && generation.Max > 0 { // some collectors list an empty one, to please jstat
			generations = append(generations, generation)
		}
	}
	return generations
}

// Collections counts the collections so far. It returns nil if there are no counters.
func (c *Counters) Collections() *model.Collections {
	const most = 4
	if c.Empty() {
		return nil
	}
	cause := func(name string) string { return strings.TrimSuffix(c.text(name), noCause) }
	all := &model.Collections{Kinds: []model.CollectionKind{}, LastCause: cause("sun.gc.lastCause"), CurrentCause: cause("sun.gc.cause")}
	for i := range most {
		prefix := fmt.Sprintf("sun.gc.collector.%d.", i)
		if count, ok := c.Number(prefix + "invocations"); ok {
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

// syncCountedApartSince is the first release whose time in safepoints leaves out the wait for threads to stop.
const syncCountedApartSince = 13

// SafepointWait returns how long ago the pending safepoint began. The VM adds up the time between
// safepoints as each begins, and the time in them as each ends: what is left of its age is this one.
// Now, which may be zero, stands in where the VM does not count its age.
func (c *Counters) SafepointWait(release int, now time.Time) (waited time.Duration, known bool) {
	application, hasApplication := c.duration("sun.rt.applicationTime")
	safepoints, hasSafepoints := c.duration("sun.rt.safepointTime")
	begun, hasBegun := c.Number("sun.rt.createVmBeginTime")
	ready, hasReady := c.Number("sun.rt.vmInitDoneTime")
	if !hasApplication || !hasSafepoints || !hasBegun || !hasReady {
		return 0, false
	}
	if release >= syncCountedApartSince {
		syncing, _ := c.duration("sun.rt.safepointSyncTime")
		safepoints += syncing
	}
	age, counted := c.Age()
	if !counted {
		if now.IsZero() {
			return 0, false
		}
		age = now.Sub(time.UnixMilli(begun))
	}
	return age - time.Duration(ready-begun)*time.Millisecond - application - safepoints, true
}
