package page

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/render/digest"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// maxLockNodes bounds one drawing. What lies beyond it is counted.
const maxLockNodes = 120

// lockGraph is a connected part of who waits for whom. A thread waits for one lock and a lock is drawn under one
// holder, so it is a tree under the thread that all wait for; in a deadlock, the root waits too.
type lockGraph struct {
	Title string     `json:"title"`
	Nodes []lockNode `json:"nodes"`
	// Closing is the node of the lock for which the root waits, or zero if there is no cycle or that
	// lock is not drawn.
	Closing int `json:"closing,omitempty"`
	// Stacks are those of the cycle's threads, or of the root.
	Stacks  []titledStack `json:"stacks"`
	Omitted int           `json:"omitted,omitempty"`
	// Set has all its threads, drawn or not.
	Set setNumber `json:"set,omitempty"`
}

type lockNode struct {
	Lock  bool   `json:"lock,omitempty"`
	Title string `json:"title"`
	Note  string `json:"note"`
	// Shared marks a lock that its parent holds for reading, and the other readers, whose parent is that lock.
	Shared bool `json:"shared,omitempty"`
	// Set has the node's threads: for a lock, all that hold it or wait for it.
	Set     setNumber `json:"set,omitempty"`
	InCycle bool      `json:"inCycle,omitempty"`
	Parent  int       `json:"parent"`
	Column  int       `json:"column"`
	Row     int       `json:"row"`
}

type lockDrawer struct {
	threads *threadData
	byKey   map[report.ThreadKey]*report.Thread
	// holder has the owner or the reader under which a lock is drawn.
	holder map[*report.Lock]*report.LockUser
	byID   map[report.LockID]*report.Lock
	// owned lists the contended locks of each thread. The first is the one of its cycle, if it is in one.
	owned   map[report.ThreadKey][]*report.Lock
	blocked map[report.ThreadKey]bool
	cyclic  map[report.LockID]bool
	drawn   map[*report.Lock]bool
	graph   *lockGraph
	root    report.ThreadKey
	column  int
	// members are the threads of the graph so far.
	members []report.ThreadRef
}

func newLockGraphs(page *report.Page, threads *threadData) []lockGraph {
	d := lockDrawer{threads: threads, byKey: map[report.ThreadKey]*report.Thread{}, owned: map[report.ThreadKey][]*report.Lock{},
		blocked: map[report.ThreadKey]bool{}, cyclic: map[report.LockID]bool{}, drawn: map[*report.Lock]bool{},
		holder: map[*report.Lock]*report.LockUser{}, byID: map[report.LockID]*report.Lock{}}
	for i := range page.Triage.Threads {
		d.byKey[page.Triage.Threads[i].Ref().Key()] = &page.Triage.Threads[i]
	}
	contended := d.index(page)
	graphs := []lockGraph{}
	for _, cycle := range page.Triage.Deadlocks {
		graphs = append(graphs, d.drawCycle(cycle))
	}
	// Roots first. What is then left is a cycle that a time limit will break.
	for _, rootsOnly := range []bool{true, false} {
		for _, lock := range contended {
			if !d.drawn[lock] && (!rootsOnly || d.holder[lock] == nil || !d.blocked[d.holder[lock].Key()]) {
				graphs = append(graphs, d.drawTree(lock))
			}
		}
	}
	return graphs
}

func (d *lockDrawer) index(page *report.Page) (contended []*report.Lock) {
	for i := range page.Locks {
		if lock := &page.Locks[i]; len(lock.Blocked) > 0 {
			contended, d.byID[lock.LockID] = append(contended, lock), lock
			for _, user := range lock.Blocked {
				d.blocked[user.Key()] = true
			}
		}
	}
	for _, cycle := range page.Triage.Deadlocks {
		for i, id := range cycle.Locks {
			d.cyclic[id] = true
			d.placeUnder(cycle.Thread(i+1).Key(), d.byID[id])
		}
	}
	for _, lock := range contended {
		if holder := cmp.Or(lock.Owner, d.gravestReader(lock)); holder != nil && !d.cyclic[lock.LockID] {
			d.placeUnder(holder.Key(), lock)
		}
	}
	return contended
}

// placeUnder has a lock drawn under one of its holders.
func (d *lockDrawer) placeUnder(key report.ThreadKey, lock *report.Lock) {
	if lock == nil {
		return
	}
	d.holder[lock] = lock.Owner
	if i := slices.IndexFunc(lock.Readers, func(reader report.LockUser) bool { return reader.Key() == key }); i >= 0 && lock.Owner == nil {
		d.holder[lock] = &lock.Readers[i]
	}
	if key != 0 && !slices.Contains(d.owned[key], lock) {
		d.owned[key] = append(d.owned[key], lock)
	}
}

// gravestReader prefers a reader that has ended, and then one that is blocked. It returns nil if there is no reader.
func (d *lockDrawer) gravestReader(lock *report.Lock) *report.LockUser {
	if len(lock.Readers) == 0 {
		return nil
	}
	index := slices.IndexFunc(lock.Readers, func(reader report.LockUser) bool { return reader.Ended })
	if index < 0 {
		index = slices.IndexFunc(lock.Readers, func(reader report.LockUser) bool { return d.blocked[reader.Key()] })
	}
	return &lock.Readers[max(index, 0)]
}

func (d *lockDrawer) drawCycle(cycle report.Deadlock) lockGraph {
	const maxNames, maxStacks = 6, 20
	var names []string
	for i := range min(len(cycle.IDs)+1, maxNames) {
		names = append(names, cycle.Thread(i).Label())
	}
	if len(cycle.IDs) >= maxNames {
		names = append(names, "…")
	}
	for i, id := range cycle.Locks { // a lock with several readers can be in several cycles
		d.placeUnder(cycle.Thread(i+1).Key(), d.byID[id])
		delete(d.drawn, d.byID[id])
	}
	d.begin("Deadlock: "+strings.Join(names, " → "), cycle.Thread(0).Key())
	d.drawThread(cycle.Thread(0), -1)
	for i := range min(len(cycle.IDs), maxStacks) {
		d.addStack(cycle.Thread(i).Key())
	}
	return d.end()
}

func (d *lockDrawer) drawTree(lock *report.Lock) lockGraph {
	holder := d.holder[lock]
	if holder == nil || holder.Key() == 0 {
		d.begin(lock.Name()+" blocks "+digest.Counted(len(lock.Blocked), "thread"), 0)
		d.drawLock(lock, -1)
		return d.end()
	}
	d.begin("Waiting for "+digest.Owner(holder.ThreadRef), holder.Key())
	d.drawThread(holder.ThreadRef, -1)
	d.addStack(holder.Key())
	return d.end()
}

func (d *lockDrawer) begin(title string, root report.ThreadKey) {
	d.graph, d.root, d.column, d.members = &lockGraph{Title: title, Stacks: []titledStack{}}, root, 0, nil
}

func (d *lockDrawer) end() lockGraph {
	d.graph.Set, d.graph.Title = d.threads.addSet(d.graph.Title, d.members), text.Escape(d.graph.Title)
	return *d.graph
}

func (d *lockDrawer) addStack(id report.ThreadKey) {
	if thread := d.byKey[id]; thread != nil {
		const maxRows = 16
		excerpt := digest.Excerpt{Group: digest.Single(thread), View: digest.View{Brief: true, MaxRows: maxRows}}
		d.graph.Stacks = append(d.graph.Stacks, d.threads.titledStack(excerpt))
	}
}

// add places a node under its parent, in the current column, and returns its index. The title is that of its threads.
func (d *lockDrawer) add(node lockNode, parent int, title string, threads ...report.ThreadRef) int {
	nodes := d.graph.Nodes
	d.members = append(d.members, threads...)
	if len(nodes) == maxLockNodes {
		d.graph.Omitted++
		return len(nodes) - 1
	}
	if parent >= 0 {
		if node.Row = nodes[parent].Row + 1; parent != len(nodes)-1 { // not a first child
			d.column++
		}
	}
	node.Parent, node.Column = parent, d.column
	node.Title, node.Note, node.Set = text.Escape(node.Title), text.Escape(node.Note), d.threads.addSet(title, threads)
	d.graph.Nodes = append(d.graph.Nodes, node)
	return len(nodes)
}

func (d *lockDrawer) inCycle(id report.ThreadKey) bool {
	return len(d.owned[id]) > 0 && d.cyclic[d.owned[id][0].LockID]
}

func (d *lockDrawer) drawThread(ref report.ThreadRef, parent int) {
	node := lockNode{Title: ref.Label(), Note: "has ended", InCycle: d.inCycle(ref.Key())}
	if thread := d.byKey[ref.Key()]; thread != nil && !ref.Ended {
		node.Note = digest.Where(thread)
	}
	index := d.add(node, parent, node.Title, ref)
	for _, lock := range d.owned[ref.Key()] {
		if !d.drawn[lock] {
			d.drawLock(lock, index)
		}
	}
}

func (d *lockDrawer) drawLock(lock *report.Lock, parent int) {
	d.drawn[lock] = true
	id, note := lock.LockID, "no owner on record"
	id.Class = id.Class[strings.LastIndexByte(id.Class, '.')+1:]
	if holder := d.holder[lock]; holder != nil && holder.Key() == 0 {
		note = "held by " + digest.Owner(holder.ThreadRef)
	} else if holder != nil {
		note = holder.At
	}
	drawn := len(d.graph.Nodes) < maxLockNodes
	node := lockNode{Lock: true, Shared: lock.Owner == nil && d.holder[lock] != nil, Title: id.Name(), Note: note, InCycle: d.cyclic[lock.LockID]}
	users := report.Each(slices.Concat(holdersOf(lock), lock.Blocked, lock.Waiting), func(user report.LockUser) report.ThreadRef { return user.ThreadRef })
	index := d.add(node, parent, "the threads that hold or wait for "+lock.Name(), users...)

	var owners []report.LockUser
	var leaves []*report.Thread
	for _, user := range lock.Blocked {
		switch {
		case user.Key() == d.root && d.root != 0:
			if drawn {
				d.graph.Closing = index
			}
		case d.inCycle(user.Key()):
			owners = slices.Insert(owners, 0, user) // so that the cycle runs straight down
		case len(d.owned[user.Key()]) > 0:
			owners = append(owners, user)
		default:
			leaves = append(leaves, user.Bare())
		}
	}
	for _, user := range owners {
		d.drawThread(user.ThreadRef, index)
	}
	if len(leaves) == 1 {
		d.drawThread(leaves[0].Ref(), index)
	} else if len(leaves) > 1 {
		d.addSeveral(lockNode{Note: "blocked"}, index, leaves)
	}
	d.drawOtherReaders(lock, index)
}

func (d *lockDrawer) drawOtherReaders(lock *report.Lock, parent int) {
	var others []*report.Thread
	for i := range lock.Readers {
		if reader := &lock.Readers[i]; reader != d.holder[lock] && lock.Owner == nil && reader.Key() != 0 {
			others = append(others, reader.Bare())
		}
	}
	if len(others) == 0 {
		return
	}
	node := lockNode{Shared: true, Note: "hold it for reading too"}
	if len(others) == 1 {
		node.Note = "holds it for reading too"
	}
	d.addSeveral(node, parent, others)
}

func (d *lockDrawer) addSeveral(node lockNode, parent int, threads []*report.Thread) {
	node.Title = digest.Title(threads)
	d.add(node, parent, node.Title, report.Each(threads, (*report.Thread).Ref)...)
}
