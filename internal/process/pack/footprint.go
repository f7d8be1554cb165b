package pack

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// footprint is a model.Footprint, without the runtime's part, which is read from the pack's memory.
type footprint struct {
	Anonymous []mappingUse          `json:"anonymous"`
	Cgroup    *process.CgroupRecord `json:"cgroup,omitempty"`
}

type mappingUse struct {
	Start mem.Addr `json:"start"`
	End   mem.Addr `json:"end"`
	Bytes int64    `json:"bytes"`
}

func describeFootprint(f *model.Footprint) *footprint {
	if f == nil {
		return nil
	}
	describe := func(use model.MappingUse) mappingUse { return mappingUse{use.Start, use.End, use.Bytes} }
	return &footprint{convert(f.Anonymous, describe), (*process.CgroupRecord)(f.Cgroup)}
}

// restore is a process.FootprintFunc.
func (f *footprint) restore(bool) *model.Footprint {
	if f == nil {
		return nil
	}
	restore := func(use mappingUse) model.MappingUse {
		return model.MappingUse{Range: mem.Range{Start: use.Start, End: use.End}, Bytes: use.Bytes}
	}
	return &model.Footprint{Anonymous: convert(f.Anonymous, restore), Cgroup: (*model.Cgroup)(f.Cgroup)}
}
