package core

import "corewalk/internal/model"

// footprint is the process's Footprint. It reads no pages, so a core without the kernel's holes has none.
func (r *residencyReader) footprint(unrecorded bool) *model.Footprint {
	footprint := &model.Footprint{}
	var bytesOf func(mapping int) int64
	if recorded := r.notes.capture.Memory; recorded != nil {
		residency, err := decodeResidency(recorded)
		if err != nil {
			return nil
		}
		footprint.Cgroup = residency.Cgroup
		bytesOf = func(i int) int64 {
			within := r.layout.mappings[i].Range
			return int64(residency.Resident.SizeWithin(within) + residency.Swapped.SizeWithin(within))
		}
	} else if !unrecorded {
		return nil
	} else if extents := r.file.Extents(); r.hasKernelHoles(extents) {
		bytesOf = func(i int) int64 { return int64(r.layout.regions[i].written(extents).Size()) }
	} else {
		return nil
	}
	for i, m := range r.layout.mappings {
		if bytes := bytesOf(i); m.Path == "" && bytes > 0 {
			footprint.Anonymous = append(footprint.Anonymous, model.MappingUse{Range: m.Range, Bytes: bytes})
		}
	}
	return footprint
}
