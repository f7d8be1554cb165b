package live

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// isFile says that reading the area can make its pages resident. Reading anonymous memory only maps the zero page.
func (a area) isFile() bool { return a.Path != "" || a.shared || a.vdso }

// measureFiles notes which pages of files are resident, before corewalk reads any.
func (t *target) measureFiles() error {
	t.files = &model.Residency{}
	return t.measure(t.files, area.isFile)
}

// residency is the process's Residency. It needs no pause.
func (t *target) residency() (model.Residency, error) {
	residency, wanted := t.residencyOfFiles()
	if err := t.measure(&residency, wanted); err != nil {
		return residency, t.explain(err)
	}
	return residency, t.RefreshMappings()
}

// residencyOfFiles returns what is known already, and the test for the areas that are still to be measured.
func (t *target) residencyOfFiles() (residency model.Residency, unmeasured func(area) bool) {
	unmeasured = func(area) bool { return true }
	if t.files != nil {
		residency, unmeasured = *t.files, func(a area) bool { return !a.isFile() }
	}
	residency.Basis = model.ResidencyMeasured
	residency.Cgroup = t.cgroup
	return residency, unmeasured
}

// measure adds the wanted areas to a residency.
func (t *target) measure(residency *model.Residency, wanted func(area) bool) error {
	s, err := t.newSurvey()
	if err != nil {
		return err
	}
	defer s.pagemap.Close()
	areas, err := s.areas()
	if err != nil {
		return err
	}
	return s.measure(residency, areas, wanted)
}

func (s *survey) measure(residency *model.Residency, areas []area, wanted func(area) bool) error {
	var resident, swapped, repeated, droppable, shared []mem.Range
	seen := map[fileID]mem.Ranges{} // by offset in the file
	for _, a := range areas {
		if !wanted(a) {
			continue
		}
		pages, err := s.pagesOf(a)
		if err != nil {
			return err
		}
		present := s.withoutZeroPages(a, pages)
		resident, swapped = append(resident, present...), append(swapped, pages.swapped...)
		residency.HugeTLB += int64(a.hugeTLB)
		if s.isSharedMemory(a) {
			shared = append(shared, pages.ofFile...)
		} else if a.isFile() && !a.locked {
			droppable = append(droppable, pages.ofFile...)
		}
		if a.shared && a.Inode != 0 {
			id, toOffset := a.fileID(), mem.Addr(a.FileOffset).Sub(a.Start)
			earlier := seen[id].Within(mem.Span(mem.Addr(a.FileOffset), a.Size()))
			repeated = append(repeated, present.Intersect(earlier.Shifted(-toOffset))...)
			seen[id] = mem.Union(seen[id], present.Shifted(toOffset))
		}
	}
	residency.Resident, residency.Swapped = mem.Union(residency.Resident, resident), mem.Union(residency.Swapped, swapped)
	residency.Repeated = mem.Union(residency.Repeated, repeated)
	residency.Droppable, residency.SharedMemory = mem.Union(residency.Droppable, droppable), mem.Union(residency.SharedMemory, shared)
	return nil
}

func (s *survey) isSharedMemory(a area) bool {
	return a.shared && a.Path == "" || a.IsNamelessMemory() || a.Path != "" && s.inMemory[fmt.Sprintf("%d:%d", unix.Major(a.Device), unix.Minor(a.Device))]
}

// withoutZeroPages returns the present pages of an area, less those where the kernel has mapped its one page of zeros
// for a read. The page map shows them as it does pages that are shared with a forked process.
func (s *survey) withoutZeroPages(a area, pages areaPages) mem.Ranges {
	excess := pages.present.Size() - a.resident - a.hugeTLB
	if a.isFile() || excess <= 0 {
		return pages.present
	}
	exclusive := pages.present.Without(pages.notExclusive)
	if a.sharedResident == 0 && (len(exclusive) > 0 || a.resident == 0) { // before Linux 4.2 no page is marked exclusive
		return exclusive
	}
	var zero mem.Ranges
	page, zeros := make([]byte, os.Getpagesize()), make([]byte, os.Getpagesize())
	for _, r := range pages.notExclusive {
		for at := r.Start; at < r.End && excess > 0; at += mem.Addr(len(page)) {
			if _, err := s.space.read(page, at); err == nil && bytes.Equal(page, zeros) {
				zero, excess = zero.Append(mem.Span(at, mem.Offset(len(page)))), excess-mem.Offset(len(page))
			}
		}
	}
	return pages.present.Without(zero)
}
