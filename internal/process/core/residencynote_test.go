package core

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

func sampleResidency() model.Residency {
	return model.Residency{
		Basis: model.ResidencyMeasured, Resident: mem.Ranges{{Start: 0x1000, End: 0x3000}, {Start: 0x7fff_0000_0000, End: 0x7fff_0020_0000}},
		Swapped: mem.Ranges{{Start: 0x3000, End: 0x4000}}, Repeated: mem.Ranges{{Start: 0x2000, End: 0x3000}}, HugeTLB: 2 << 20,
		Cgroup: &model.Cgroup{Limit: 7, High: 6, Used: 5, Cache: 4, Shared: 3, Kernel: 2, Kills: 1},
	}
}

// The text is what captures hold, and so may never change its meaning.
func TestResidencyNoteKeepsItsFormat(t *testing.T) {
	const text = `{"resident":"AQL9/7//f4AE","swapped":"AwE=","repeated":"AgE=","hugetlb":2097152,` +
		`"cgroup":{"limit":7,"high":6,"used":5,"cache":4,"shared":3,"kernel":2,"kills":1}}`
	want := sampleResidency()
	got, err := decodeResidency([]byte(text))
	if diff := cmp.Diff(want, got); diff != "" || err != nil || string(encodeResidency(&want)) != text {
		t.Errorf("%v %s\nwritten as %s", err, diff, encodeResidency(&want))
	}
}

func FuzzResidencyNote(f *testing.F) {
	f.Add([]byte(encodeResidency(new(sampleResidency()))))
	f.Add([]byte(`{"resident":"////////////AQE="}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		residency, err := decodeResidency(text)
		if err != nil {
			return
		}
		again, err := decodeResidency(encodeResidency(&residency))
		if diff := cmp.Diff(residency, again); diff != "" || err != nil || residency.Resident.Size() <= 0 {
			t.Errorf("%v %s", err, diff)
		}
	})
}
