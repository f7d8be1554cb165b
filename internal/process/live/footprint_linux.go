package live

import "corewalk/internal/model"

// footprint returns nil for a process that has ended.
func (t *target) footprint() *model.Footprint {
	smaps, err := t.proc.read("smaps")
	if err != nil {
		return nil
	}
	footprint := &model.Footprint{Cgroup: t.cgroup}
	for _, a := range parseAreas(string(smaps)) {
		if bytes := a.resident + a.swap; !a.isFile() && bytes > 0 {
			footprint.Anonymous = append(footprint.Anonymous, model.MappingUse{Range: a.Range, Bytes: int64(bytes)})
		}
	}
	return footprint
}
