package core

import (
	"encoding/binary"
	"encoding/json"
	"errors"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// residencyNote is the part of a capture's note that says which pages were in memory. docs/cores.md states the format.
type residencyNote struct {
	Resident []byte                `json:"resident"`
	Swapped  []byte                `json:"swapped,omitempty"`
	Repeated []byte                `json:"repeated,omitempty"`
	HugeTLB  int64                 `json:"hugetlb,omitempty"`
	Cgroup   *process.CgroupRecord `json:"cgroup,omitempty"`

	Droppable    []byte `json:"droppable,omitempty"`
	SharedMemory []byte `json:"shared_memory,omitempty"`
}

// runUnit divides the size of a page on every system.
const runUnit = 4096

var errResidencyNote = errors.New("the capture's record of resident pages is damaged")

func encodeResidency(r *model.Residency) json.RawMessage {
	if r == nil {
		return nil
	}
	note := residencyNote{
		encodeRuns(r.Resident), encodeRuns(r.Swapped), encodeRuns(r.Repeated), r.HugeTLB, (*process.CgroupRecord)(r.Cgroup),
		encodeRuns(r.Droppable), encodeRuns(r.SharedMemory),
	}
	text, _ := json.Marshal(note) // plain data can't fail
	return text
}

func decodeResidency(text json.RawMessage) (model.Residency, error) {
	var note residencyNote
	sound := json.Unmarshal(text, &note) == nil
	decode := func(data []byte) mem.Ranges {
		set, ok := decodeRuns(data)
		sound = sound && ok
		return set
	}
	residency := model.Residency{
		Basis: model.ResidencyMeasured, Resident: decode(note.Resident), Swapped: decode(note.Swapped), Repeated: decode(note.Repeated),
		HugeTLB: note.HugeTLB, Cgroup: (*model.Cgroup)(note.Cgroup), Droppable: decode(note.Droppable), SharedMemory: decode(note.SharedMemory),
	}
	if !sound || len(residency.Resident) == 0 {
		return model.Residency{}, model.WithFix(errResidencyNote, model.FixDamagedFile)
	}
	return residency, nil
}

// encodeRuns writes, for each range, its distance from the one before and its length.
func encodeRuns(set mem.Ranges) (data []byte) {
	var end mem.Addr
	for _, r := range set {
		data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(r.Start-end)/runUnit), uint64(r.Size())/runUnit)
		end = r.End
	}
	return data
}

func decodeRuns(data []byte) (set mem.Ranges, ok bool) {
	const units = 1 << 62 / runUnit // beyond every address of a process, and short of any overflow
	var bounds [2]uint64
	for len(data) > 0 {
		at := bounds[1]
		for i := range bounds {
			step, n := binary.Uvarint(data)
			if n <= 0 || step > units-at {
				return nil, false
			}
			at, data = at+step, data[n:]
			bounds[i] = at
		}
		set = set.Append(mem.Range{Start: mem.Addr(bounds[0] * runUnit), End: mem.Addr(bounds[1] * runUnit)})
	}
	return set, true
}
