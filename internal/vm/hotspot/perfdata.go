package hotspot

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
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

// perfCounters gives the address of each counter that jstat reads. There are none under
// -XX:-UsePerfData, or when a core left out the file that holds them.
type perfCounters struct {
	memory *mem.Memory
	values map[string]mem.Addr
	// entries has the records that say what kind each value is.
	entries map[string]mem.Addr
	layout  perfLayout
	err     error
}

func (s *snapshot) perfCounters() *perfCounters {
	if s.counters == nil {
		s.counters = s.readPerfCounters()
	}
	return s.counters
}

func (j *jvm) readPerfCounters() *perfCounters {
	tables := j.tables
	counters := &perfCounters{memory: tables.Memory, values: map[string]mem.Addr{}, entries: map[string]mem.Addr{}}
	var l perfLayout
	if vmstructs.Bind(tables, &l) != nil {
		return counters
	}
	r := tables.Memory.Reader()
	relative := func(base mem.Addr, field mem.Offset) mem.Addr { return base.Add(mem.Offset(r.I32(base.Add(field)))) }
	prologue := cmp.Or(r.Ptr(l.Prologue), j.perfFile())
	entry := relative(prologue, l.FirstEntry)
	for range min(r.I32(prologue.Add(l.Entries)), maxCounters) {
		if name, value := r.CString(relative(entry, l.Name), maxCounterName), relative(entry, l.Data); r.Err() == nil {
			counters.values[name], counters.entries[name] = value, entry
		}
		entry = relative(entry, l.Length)
	}
	counters.layout, counters.err = l, r.Err()
	return counters
}

// perfFile returns where the file of the counters is mapped, or zero. Older VMs forget that as they abort.
func (j *jvm) perfFile() mem.Addr {
	for _, mapping := range j.process.Mappings {
		if mapping.Write && strings.Contains(mapping.Path, "/hsperfdata_") && path.Base(mapping.Path) == strconv.Itoa(j.process.OwnPID) {
			return mapping.Start
		}
	}
	return 0
}

// number returns a counter's value, and whether it could be read.
func (c *perfCounters) number(name string) (int64, bool) {
	r := c.memory.Reader()
	addr, found := c.values[name]
	value := r.I64(addr)
	return value, found && r.Err() == nil
}

// text returns a counter that is a string, or nothing.
func (c *perfCounters) text(name string) string {
	const longest = 1 << 16
	r := c.memory.Reader()
	return r.CString(c.values[name], min(int(r.U32(c.entries[name].Add(c.layout.Elements))), longest))
}

// list returns the counters by name. The command line and the properties are among them only if private is set.
func (c *perfCounters) list(private bool) (counters []model.Counter, err error) {
	if len(c.values) == 0 {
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

// age returns how long the VM had run at the last count. Up to JDK 24 a task counts every 50 ms, even during a safepoint.
func (c *perfCounters) age() (age time.Duration, counted bool) {
	age, counted = c.duration("sun.os.hrt.ticks")
	return age, counted && age > 0
}

// duration returns a counter that is kept in ticks, and whether it could be read.
func (c *perfCounters) duration(name string) (time.Duration, bool) {
	ticks, known := c.number(name)
	frequency, _ := c.number("sun.os.hrt.frequency")
	if !known || frequency <= 0 {
		return 0, false
	}
	return time.Duration(float64(ticks) / float64(frequency) * float64(time.Second)), true
}

// The numbers under which the counters list collectors.
const youngCollector, fullCollector = "0", "1"

// collecting reports whether a collector has begun a collection and not ended it.
func (c *perfCounters) collecting(collector string) (running, known bool) {
	entered, _ := c.number("sun.gc.collector." + collector + ".lastEntryTime")
	left, known := c.number("sun.gc.collector." + collector + ".lastExitTime")
	return known && entered > left, known
}
