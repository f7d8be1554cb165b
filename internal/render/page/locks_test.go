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
	for _, graph := range newLockGraphs(page, newThreadData(page)) {
		got = append(got, fmt.Sprint(graph.Title, ": ", len(graph.Nodes), graph.Omitted, graph.Closing, graph.Nodes[0].InCycle))
	}
	want := []string{"L 0x3 blocks 1 thread: 2 0 0 false", `Waiting for "t100": 120 1881 0 false`, `Waiting for "t1": 4 0 3 false`, `Waiting for "t2000": 120 80 0 false`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLockGraphDrawsReadersAndTellsNamesakesApart(t *testing.T) {
	user := func(id int64) report.LockUser {
		return report.LockUser{ThreadRef: report.ThreadRef{Name: "worker", ID: id, Namesake: true}}
	}
	table, monitor, index := report.LockID{Class: "Table"}, report.LockID{Class: "Monitor"}, report.LockID{Class: "Index"}
	page := &report.Page{Triage: rendertest.Crash(), Locks: []report.Lock{
		{LockID: table, Readers: []report.LockUser{user(3), user(1)}, Blocked: []report.LockUser{user(2), user(4)}},
		{LockID: monitor, Owner: new(user(2)), Blocked: []report.LockUser{user(1)}},
		{LockID: index, Readers: []report.LockUser{user(5)}, Blocked: []report.LockUser{user(6)}},
	}}
	page.Triage.Deadlocks = []report.Deadlock{
		{Threads: []string{"worker", "worker"}, IDs: []int64{1, 2}, Namesakes: []int64{1, 2}, Locks: []report.LockID{monitor, table}},
	}
	var got []string
	for _, graph := range newLockGraphs(page, newThreadData(page)) {
		got = append(got, fmt.Sprint(graph.Title, ", closed at ", graph.Closing))
		for _, node := range graph.Nodes {
			got = append(got, fmt.Sprint(node.Title, " ", node.Parent, node.Shared))
		}
	}
	want := []string{
		`Deadlock: "worker" #1 → "worker" #2 → "worker" #1, closed at 3`,
		`"worker" #1 -1 false`, `Table 0 true`, `"worker" #2 1 false`, `Monitor 2 false`, `"worker" #4 1 false`, `"worker" #3 1 true`,
		`Waiting for "worker" #5, closed at 0`, `"worker" #5 -1 false`, `Index 0 true`, `"worker" #6 1 false`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
