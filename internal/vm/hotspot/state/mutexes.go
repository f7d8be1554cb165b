package state

import (
	"regexp"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Older releases export none of this.
type mutexLayout struct {
	Array mem.Addr   `vm:"Mutex::_mutex_array"`
	Count mem.Addr   `vm:"Mutex::_num_mutex"`
	Name  mem.Offset `vm:"Mutex::_name"`
	Owner mem.Offset `vm:"Mutex::_owner"`
}

const (
	mostMutexes   = 1024
	maxMutexName  = 64
	largestMutex  = 256
	fewestMutexes = 40 // every release has over 60
)

// mutexTable is the VM's list of its global mutexes.
type mutexTable struct {
	mutexes     []mem.Addr
	name, owner mem.Offset
	// inlineName says that a mutex holds its name's text, and not a pointer to it.
	inlineName bool
}

func (t *mutexTable) nameOf(r *mem.Reader, mutex mem.Addr) string {
	if t.inlineName {
		return r.CString(mutex.Add(t.name), maxMutexName)
	}
	return r.CString(r.Ptr(mutex.Add(t.name)), maxMutexName)
}

func (s *Reader) heldMutexes() (held []model.RuntimeMutex, err error) {
	r := s.Memory.Reader()
	table := s.mutexTable(r)
	var threads map[mem.Addr]model.ThreadRef
	for _, mutex := range table.mutexes {
		owner := r.Ptr(mutex.Add(table.owner))
		if owner == 0 {
			continue
		}
		if threads == nil {
			threads = map[mem.Addr]model.ThreadRef{}
			for _, thread := range s.Threads() {
				threads[thread.Address] = thread.Ref()
			}
		}
		described := model.RuntimeMutex{Name: table.nameOf(r, mutex), Address: mutex}
		if thread, known := threads[owner]; known {
			described.Owner = &thread
		}
		held = append(held, described)
	}
	return held, r.Err()
}

func (s *Reader) mutexTable(r *mem.Reader) mutexTable {
	var l mutexLayout
	if vmstructs.Bind(s.Tables, &l) != nil {
		return s.findMutexTable(r)
	}
	table := mutexTable{name: l.Name, owner: l.Owner}
	for i := range mem.Offset(min(r.I32(l.Count), mostMutexes)) {
		table.mutexes = append(table.mutexes, r.Ptr(r.Ptr(l.Array).Add(i*s.Memory.WordSize)))
	}
	return table
}

var mutexName = regexp.MustCompile(`^[A-Za-z]\w+([lL]ock|_mon)$`)

// findMutexTable looks among libjvm's variables for the array: the longest run of pointers to mutexes.
func (s *Reader) findMutexTable(r *mem.Reader) (best mutexTable) {
	var run []mem.Addr
	for _, data := range s.Libjvm.Data() {
		for _, value := range s.Memory.Search().Words(data) {
			if mapping, _ := s.Process.MappingAt(value); mapping.Write {
				run = append(run, value)
				continue
			}
			if len(run) >= fewestMutexes {
				if table := s.asMutexTable(run); len(table.mutexes) > len(best.mutexes) {
					best = table
				}
			}
			run = run[:0]
		}
	}
	if best.mutexes == nil {
		r.Fail(s.Process.NotFound(model.Unsupported("their list was not found among libjvm's variables", vmstructs.FixUnknownBuild), s.Libjvm))
	}
	// Up to JDK 12 a word of the VM's own locking comes before the owner.
	if s.Tables.Version.Feature <= 12 {
		best.owner = s.Memory.WordSize
	}
	return best
}

// asMutexTable finds the place at which most of the pointers lead to the name of a mutex, and keeps those that do.
func (s *Reader) asMutexTable(run []mem.Addr) mutexTable {
	for _, inline := range [...]bool{false, true} {
		for offset := mem.Offset(0); offset < largestMutex; offset += 4 {
			table := mutexTable{name: offset, inlineName: inline}
			isNamed := func(mutex mem.Addr) bool {
				return mutexName.MatchString(table.nameOf(s.Memory.Search().Reader(), mutex))
			}
			if !isNamed(run[len(run)/2]) && !isNamed(run[len(run)/3]) {
				continue
			}
			for _, mutex := range run[:min(len(run), mostMutexes)] {
				if isNamed(mutex) && !slices.Contains(table.mutexes, mutex) { // the variables next to the array can repeat one
					table.mutexes = append(table.mutexes, mutex)
				}
			}
			if len(table.mutexes) >= fewestMutexes {
				return table
			}
		}
	}
	return mutexTable{}
}
