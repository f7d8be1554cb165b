package page

import (
	"fmt"
	"slices"
	"testing"

	"corewalk/internal/render/rendertest"
	"corewalk/internal/report"
)

func TestLockGraphsOfOddShapes(t *testing.T) {
	user := func(id int64) report.LockUser {
		return report.LockUser{ThreadRef: report.ThreadRef{Name: fmt.Sprint("t", id), ID: id}}
	}
	page := &report.Page{Triage: rendertest.Crash()}
	add := func(owner *report.LockUser, blocked int64) {
		id := report.LockID{Class: "L", Address: report.Addr(len(page.Locks) + 1)}
		page.Locks = append(page.Locks, report.Lock{LockID: id, Owner: owner, Blocked: []report.LockUser{user(blocked)}})
	}
	add(new(user(1)), 2) // a cycle that is no deadlock, as when a wait has a time limit
	add(new(user(2)), 1)
	add(nil, 3)
	for id := range int64(1000) {
		add(new(user(100+id)), 101+id)
	}
	for id := range int64(100) { // a cycle whose last lock is not drawn must not be closed at another
		add(new(user(2000+id)), 2000+(id+1)%100)
	}
	var got []string
	for _, graph := range newLockGraphs(page, newThreadData(page.Triage)) {
		got = append(got, fmt.Sprint(graph.Title, ": ", len(graph.Nodes), graph.Omitted, graph.Closing, graph.Nodes[0].InCycle))
	}
	want := []string{"L 0x3 blocks 1 thread: 2 0 0 false", `Waiting for "t100": 120 1881 0 false`, `Waiting for "t1": 4 0 3 false`, `Waiting for "t2000": 120 80 0 false`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
