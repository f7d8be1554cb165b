package source

import (
	"slices"
	"testing"

	"corewalk/internal/model"
)

func TestChooseThreads(t *testing.T) {
	var all []*model.Thread
	for i, name := range []string{"main", "Main", "worker-1", "worker-2", "101", "7", "GC Thread#0"} {
		all = append(all, &model.Thread{Name: name, TID: 100 + i, ID: int64(1 + i), First: i == 6})
	}
	for choice, want := range map[string][]int{
		"main": {100}, "MAIN": {100, 101}, "worker-*": {102, 103}, "101": {101}, "0x66": {102}, "7": {105},
		"#7": {106}, "GC Thread#0": {106}, "worker": nil, "#99": nil, "(": nil, "\xff(": nil,
	} {
		threads, err := Choose(all, []string{choice})
		var got []int
		for _, th := range threads {
			got = append(got, th.TID)
		}
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q chose %v with error %v, want %v", choice, got, err, want)
		}
	}
}
