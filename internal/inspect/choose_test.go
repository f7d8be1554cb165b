package inspect

import (
	"slices"
	"testing"

	"corewalk/internal/process"
	"corewalk/internal/report"
)

func TestChooseThreads(t *testing.T) {
	now := &instant{Target: &Target{process: &process.Process{OwnPID: 106}}}
	for i, name := range []string{"main", "Main", "worker-1", "worker-2", "101", "7", "GC Thread#0"} {
		now.threads = append(now.threads, &thread{Thread: report.Thread{Name: name, TID: 100 + i, ID: int64(1 + i)}})
	}
	for choice, want := range map[string][]int{
		"main": {100}, "MAIN": {100, 101}, "worker-*": {102, 103}, "101": {101}, "0x66": {102}, "7": {105},
		"#7": {106}, "GC Thread#0": {106}, "worker": nil, "#99": nil, "(": nil, "\xff(": nil,
	} {
		threads, err := now.choose([]string{choice})
		var got []int
		for _, th := range threads {
			got = append(got, th.TID)
		}
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q chose %v with error %v, want %v", choice, got, err, want)
		}
	}
	if _, err := now.chooseOne("worker-*"); err == nil {
		t.Error("two threads passed for one")
	}
}
