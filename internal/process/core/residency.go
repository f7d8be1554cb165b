package core

import (
	"bytes"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/input"
)

// residencyReader finds out what a core tells of the pages that were in memory.
type residencyReader struct {
	process *process.Process
	file    *input.File
	layout  *layout
	notes   *notes
}

func (r *residencyReader) read() (model.Residency, error) {
	if recorded := r.notes.capture.Memory; recorded != nil {
		return decodeResidency(recorded)
	}
	residency := model.Residency{Basis: model.ResidencyContents}
	extents := r.file.Extents()
	if r.hasKernelHoles(extents) {
		residency.Basis = model.ResidencyExtents
	}
	seenViews := map[process.Mapping]bool{}
	for i, m := range r.layout.mappings {
		saved, view := &r.layout.regions[i], process.Mapping{Range: mem.Span(0, m.Size()), Path: m.Path, FileOffset: m.FileOffset}
		var pages mem.Ranges
		switch {
		case m.Path == "" && residency.Basis == model.ResidencyExtents:
			pages = saved.written(extents)
		case m.Path == "" || isSharedMemory(m) && !seenViews[view]: // to dump shared memory is to fill it in
			pages = r.pagesWhere(saved, extents, func(_ mem.Addr, page []byte) bool { return !isZero(page) })
			seenViews[view] = strings.HasPrefix(m.Path, memfdPrefix) // the others' names don't tell them apart
		case m.Write && !isSharedMemory(m):
			pages = r.pagesWhere(saved, extents, r.differsFromFile)
		}
		for _, run := range pages {
			residency.Resident = residency.Resident.Append(run)
		}
	}
	return residency, nil
}

const memfdPrefix = "/memfd:"

// isSharedMemory knows memory that only looks like a file.
func isSharedMemory(m process.Mapping) bool {
	return m.Path == "/dev/zero" || m.Path == "/anon_hugepage" || strings.HasPrefix(m.Path, memfdPrefix) ||
		strings.HasPrefix(m.Path, "/SYSV") || strings.HasPrefix(m.Path, "/dev/shm/")
}

// differsFromFile knows a page that the process has changed, and so has a copy of.
func (r *residencyReader) differsFromFile(addr mem.Addr, page []byte) bool {
	original, err := r.process.ViewFile(&mem.Fault{Addr: addr, Reason: mem.NotDumped, Resume: ^mem.Addr(0)}, len(page))
	return err == nil && !bytes.HasPrefix(page, original)
}

func (r *residencyReader) pageSize() mem.Offset {
	if size := mem.Offset(r.process.Auxv[process.AuxPageSize]); size > runUnit && size <= 1<<16 && size&(size-1) == 0 {
		return size
	}
	return runUnit
}

// written returns the region's addresses that are no hole in the file. With no extents, that is all.
func (r *region) written(extents mem.Ranges) mem.Ranges {
	inFile := mem.Span(mem.Addr(r.offset), mem.Offset(len(r.data)))
	if extents == nil {
		extents = mem.Ranges{inFile}
	}
	return extents.Within(inFile).Shifted(r.Start.Sub(inFile.Start))
}

// pagesWhere returns the pages of a region that pass a test. It does not read holes.
func (r *residencyReader) pagesWhere(saved *region, extents mem.Ranges, test func(mem.Addr, []byte) bool) (pages mem.Ranges) {
	size := r.pageSize()
	for _, run := range saved.written(extents) {
		for at := max(run.Start.AlignDown(size), saved.Start); at < run.End; at = at.Add(size) {
			if page := saved.view(at, int(size)); test(at, page) {
				pages = pages.Append(mem.Span(at, mem.Offset(len(page))))
			}
		}
	}
	return pages
}

// hasKernelHoles reports whether the file's holes are those that the kernel left, for the pages that the process did not
// have. A copy has no holes, or coarser ones, or has made one of every page of zeros. Those of the kernel's are as fine as
// single pages, and any process has pages of zeros among those that it has touched.
func (r *residencyReader) hasKernelHoles(extents mem.Ranges) bool {
	if extents == nil || r.notes.byDebugger || r.notes.solaris != nil || !r.notes.capture.Time.IsZero() {
		return false
	}
	var fine, zeros bool
	for i := len(r.layout.regions) - 1; i >= 0 && (!fine || !zeros); i-- { // the last are small, and a heap comes first
		saved := &r.layout.regions[i]
		if r.layout.mappings[i].Path != "" {
			continue
		}
		for _, run := range saved.written(extents) {
			for _, edge := range [...]mem.Addr{run.Start, run.End} {
				inFile := mem.Addr(saved.offset) + edge - saved.Start
				fine = fine || saved.Start < edge && edge < saved.End && inFile.AlignDown(2*r.pageSize()) != inFile
			}
		}
		zeros = zeros || len(r.pagesWhere(saved, extents, func(_ mem.Addr, page []byte) bool { return isZero(page) })) > 0
	}
	return fine && zeros
}
