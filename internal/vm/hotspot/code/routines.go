package code

import (
	"strings"

	"corewalk/internal/mem"
)

// Routine is one of the stubs that share a blob, under the name that an hs_err log gives it.
type Routine struct {
	mem.Range
	Name string
}

// routineList leads to the VM's list of StubCodeDesc, which no release exports. Each has the next, the
// names of its group and of itself, in older releases a number, and then its start and end.
type routineList struct {
	// library is the VM's own, and variables its data.
	library   mem.Range
	variables []mem.Range
	searched  bool
	// head is the variable, or zero, and bounds the offset of a record's start and end.
	head   mem.Addr
	bounds mem.Offset
}

const maxRoutines = 10_000

// RoutineAt returns the stub that holds pc. It may be called after the pause: stubs are never freed.
func (c *Cache) RoutineAt(blob *Blob, pc mem.Addr) (Routine, bool) {
	if !strings.HasPrefix(blob.Name, "StubRoutines") && blob.Name != "MethodHandles adapters" {
		return Routine{}, false
	}
	list, word, r := &c.routines, c.memory.WordSize, c.memory.Reader()
	if !list.searched {
		list.head, list.bounds = c.findRoutines()
		list.searched = true
	}
	// The newest come first, so that one inside another, such as a second entry, wins.
	for record, n := r.Ptr(list.head), 0; record != 0 && n < maxRoutines; record, n = r.Ptr(record), n+1 {
		if code := c.routineBounds(r, record, list.bounds); code.Contains(pc) {
			name := r.CString(r.Ptr(record.Add(2*word)), maxBlobName)
			return Routine{code, RoutineName(name)}, r.Err() == nil && name != ""
		}
	}
	return Routine{}, false
}

// RoutineName drops what JDK 26 and later add to a stub's name, so that it is the same in every release.
func RoutineName(name string) string {
	bare := strings.TrimSuffix(strings.TrimPrefix(name, "Stub Generator "), " (stub gen)")
	if bare == name {
		return name
	}
	return strings.TrimSuffix(bare, "_stub")
}

func (c *Cache) routineBounds(r *mem.Reader, record mem.Addr, bounds mem.Offset) mem.Range {
	return mem.Range{Start: r.Ptr(record.Add(bounds)), End: r.Ptr(record.Add(bounds + c.memory.WordSize))}
}

// findRoutines knows the list by its first records, so that it needs no symbols.
func (c *Cache) findRoutines() (head mem.Addr, bounds mem.Offset) {
	const proofLength = 3
	list, word := &c.routines, c.memory.WordSize
	leadsToList := func(r *mem.Reader, variable mem.Addr, bounds mem.Offset) bool {
		record := variable
		for range proofLength {
			record = r.Ptr(record)
			if !list.library.Contains(r.Ptr(record.Add(word))) {
				return false
			}
			if code := c.routineBounds(r, record, bounds); !c.Contains(code.Start) || code.Size() < 0 || code.Size() > maxBlobSize {
				return false
			}
		}
		return r.Err() == nil
	}
	const lowestRecord = 1 << 16
	for _, data := range list.variables {
		for variable, value := range c.memory.Search().Words(data) {
			if value < lowestRecord || value%mem.Addr(word) != 0 || list.library.Contains(value) || c.Contains(value) {
				continue
			}
			for _, bounds := range [...]mem.Offset{3 * word, 4 * word} {
				if leadsToList(c.memory.Search().Reader(), variable, bounds) && leadsToList(c.memory.Reader(), variable, bounds) {
					return variable, bounds
				}
			}
		}
	}
	return 0, 0
}
