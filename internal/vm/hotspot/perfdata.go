package hotspot

import (
	"cmp"
	"path"
	"strconv"
	"strings"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type perfLayout struct {
	Prologue   mem.Addr   `vm:"PerfMemory::_start"`
	FirstEntry mem.Offset `vm:"PerfDataPrologue::entry_offset"`
	Entries    mem.Offset `vm:"PerfDataPrologue::num_entries"`
	Length     mem.Offset `vm:"PerfDataEntry::entry_length"`
	Name       mem.Offset `vm:"PerfDataEntry::name_offset"`
	Data       mem.Offset `vm:"PerfDataEntry::data_offset"`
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
}

func (s *snapshot) perfCounters() *perfCounters {
	if s.counters == nil {
		s.counters = s.readPerfCounters()
	}
	return s.counters
}

func (j *jvm) readPerfCounters() *perfCounters {
	tables := j.tables
	counters := &perfCounters{memory: tables.Memory, values: map[string]mem.Addr{}}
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
			counters.values[name] = value
		}
		entry = relative(entry, l.Length)
	}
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
