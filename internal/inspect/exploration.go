package inspect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/lang"
	"corewalk/internal/lang/expr"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// Exploration keeps a target open for a browser. Its threads can be read at once, and its heap when Load has
// built the indexes. It is safe for concurrent use.
type Exploration struct {
	evidence *findings.Evidence

	// threads guards the browser, and the addresses that it has shown, which are thus known to be of objects.
	threads sync.Mutex
	browser *Browser
	shown   map[mem.Addr]bool

	// loaded is closed once the lanes each hold their Explorer, or the heap is known to be lacking.
	loaded      chan struct{}
	quick, slow chan *Explorer
	bookmarks   lang.Bookmarks

	// state guards the rest.
	state  sync.Mutex
	status Status
	page   *report.Page
}

// HeapState says how far the heap of an Exploration is.
type HeapState string

// The states, in their order.
const (
	HeapLoading HeapState = "loading"
	// HeapIndexing answers every question, though a far page of a collection may be slow.
	HeapIndexing HeapState = "indexing"
	HeapLoaded   HeapState = "loaded"
	HeapLacking  HeapState = "lacking"
)

// Status is what an Exploration is doing.
type Status struct {
	Heap HeapState
	// Lack says why the heap is lacking.
	Lack error
	// Step, Done and Total are the latest progress, of the loading or of a slow question.
	Step        string
	Done, Total int64
}

// Explore opens a target and walks its stacks. A running process is triaged, and then read from a private copy.
func Explore(ctx context.Context, spec source.Spec) (*Exploration, error) {
	x := &Exploration{
		shown: map[mem.Addr]bool{}, status: Status{Heap: HeapLoading},
		loaded: make(chan struct{}), quick: make(chan *Explorer, 1), slow: make(chan *Explorer, 1),
	}
	outer := spec.Progress
	spec.Progress = func(step string, done, total int64) {
		outer.Update(step, done, total)
		x.update(func() { x.status.Step, x.status.Done, x.status.Total = step, done, total })
	}
	var err error
	if x.browser, x.evidence, err = openBrowser(ctx, spec); err != nil {
		return nil, err
	}
	if x.page, err = x.newPage(ctx, nil); err != nil {
		return nil, errors.Join(err, x.browser.Close())
	}
	x.browser.adopt(x.page.Triage)
	if x.evidence.Dumped != nil {
		x.page.Triage.Findings, x.page.Triage.Verdict = nil, report.Verdict{
			Kind: model.VerdictUnknown, Health: model.HealthWarning, Summary: "the verdict on a heap dump comes once its heap is loaded",
		}
	}
	return x, nil
}

func (x *Exploration) newPage(ctx context.Context, heap *weighedHeap) (*report.Page, error) {
	page, err := x.browser.target.page(ctx, x.evidence, heap)
	if err == nil {
		x.browser.target.Finish(page)
	}
	return page, err
}

func (x *Exploration) update(change func()) {
	x.state.Lock()
	defer x.state.Unlock()
	change()
}

// Status says how far Load is.
func (x *Exploration) Status() (status Status) {
	x.update(func() { status = x.status })
	return status
}

// Page returns the report that the target gives. It is provisional, and lacks the suspects, until the heap is loaded.
func (x *Exploration) Page() (page *report.Page, provisional bool) {
	x.update(func() { page, provisional = x.page, x.status.Heap == HeapLoading })
	return page, provisional
}

// Load builds the graph of the heap and its indexes. It is called once. Status tells of a failure.
func (x *Exploration) Load(ctx context.Context) {
	e, err := x.openHeap(ctx)
	page, _ := x.Page()
	if err == nil || x.evidence.Dumped != nil {
		page, err = x.conclude(ctx, e, err)
	}
	if err == nil {
		err = x.prepare(ctx, e)
	}
	if err != nil {
		x.update(func() { x.page, x.status = page, Status{Heap: HeapLacking, Lack: err} })
		close(x.loaded)
		return
	}
	indexer := e.fork(&x.bookmarks)
	x.slow <- e.fork(&x.bookmarks)
	x.quick <- e
	x.update(func() { x.page, x.status = page, Status{Heap: HeapIndexing} })
	close(x.loaded)
	indexer.bookmarkCollections(ctx)
	x.update(func() { x.status = Status{Heap: HeapLoaded} })
}

// prepare does all the work that a click would have to wait for.
func (x *Exploration) prepare(ctx context.Context, e *Explorer) (err error) {
	if err := e.Prepare(ctx); err != nil {
		return err
	}
	e.values.UseBookmarks(&x.bookmarks)
	e.classes.At(0) // the first call lists the classes
	e.target.progress.Update("Ranking the objects of each class", 0, 0)
	e.largest, err = e.builtTree.LargestByClass(ctx, indexedObjects)
	return err
}

// conclude returns the page with the suspects and the verdict that the heap gives, or its lack. The lack is returned too.
func (x *Exploration) conclude(ctx context.Context, e *Explorer, lack error) (*report.Page, error) {
	var graph *heapgraph.Graph
	var leaks *heapgraph.Leaks
	if lack == nil {
		graph, lack = e.graph(ctx)
	}
	if lack == nil {
		leaks, lack = graph.Leaks(ctx, weighedSuspects, e.target.progress)
	}
	if lack == nil {
		gaps := e.heap.Gaps()
		leaks.Gaps = slices.Concat(graph.Lost.Gaps(), gaps.Objects, gaps.Roots, leaks.Gaps)
	}
	heap, stopped := addHeap(ctx, x.evidence, graph, leaks, lack)
	page, err := x.newPage(ctx, heap)
	return page, cmp.Or(lack, stopped, err)
}

// fork returns an Explorer for another goroutine, which shares the graph and the tree.
func (e *Explorer) fork(bookmarks *lang.Bookmarks) *Explorer {
	values := e.heap.NewValues()
	values.UseBookmarks(bookmarks)
	return &Explorer{
		target: e.target, heap: e.heap, values: values, classes: expr.NewClasses(values),
		built: e.built, builtTree: e.builtTree, groups: maps.Clone(e.groups),
	}
}

// bookmarkCollections finds the long collections by what they retain. One that shares its insides gets its bookmarks when it is paged.
func (e *Explorer) bookmarkCollections(ctx context.Context) {
	const leastRetained = 32 << 10
	node := func(addr mem.Addr) lang.Node { return e.values.Node(model.Reference(model.Ref(addr))) }
	e.target.progress.Update("Indexing long collections", 0, 0)
	for _, addr := range e.builtTree.Retainers(leastRetained, func(addr mem.Addr) bool { return node(addr).IsCollection() }) {
		if ctx.Err() == nil {
			node(addr).Bookmark(ctx)
		}
	}
}

// openHeap keeps the browser out, since it walks the stacks again with the same caches.
func (x *Exploration) openHeap(ctx context.Context) (*Explorer, error) {
	x.threads.Lock()
	defer x.threads.Unlock()
	return x.browser.target.Explorer(ctx)
}

// Quickly lends the Explorer for questions that its indexes answer. It waits for the heap to load.
func (x *Exploration) Quickly(ctx context.Context, ask func(*Explorer) error) error {
	return x.lend(ctx, x.quick, ask)
}

// Slowly lends another, for questions that scan the heap, so that they do not hold up the quick ones.
// Of the dominator tree, they may use only what is safe for concurrent use.
func (x *Exploration) Slowly(ctx context.Context, ask func(*Explorer) error) error {
	return x.lend(ctx, x.slow, func(e *Explorer) error {
		defer e.target.progress.Update("", 0, 0)
		return ask(e)
	})
}

func (x *Exploration) lend(ctx context.Context, lane chan *Explorer, ask func(*Explorer) error) error {
	select {
	case <-x.loaded:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if lack := x.Status().Lack; lack != nil {
		return lack
	}
	select {
	case e := <-lane:
		err := ask(e)
		lane <- e // not after a panic
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// hasHeap reports whether questions about the heap are answered without a wait.
func (x *Exploration) hasHeap() bool {
	state := x.Status().Heap
	return state == HeapIndexing || state == HeapLoaded
}

// Thread reads count frames from start on, of the thread that has an index in the page's triage.
func (x *Exploration) Thread(ctx context.Context, index, start, count int) (*report.ThreadPage, error) {
	if index >= len(x.browser.Triage.Threads) {
		return nil, errors.New("the target has no such thread")
	}
	index, found := x.browser.threadIndex(index)
	if !found {
		return nil, errors.New("the thread ended before the process was copied")
	}
	page := x.readFrames(index, start, count)
	if !x.hasHeap() {
		return page, nil
	}
	return page, x.Quickly(ctx, func(e *Explorer) error {
		var locals []report.Variable
		for _, frame := range page.Frames {
			locals = append(locals, frame.Locals...)
		}
		page.Retained = e.retainedSizes(locals...)
		return nil
	})
}

// ThreadWithID returns the index in the page's triage of a managed thread, or nil.
func (x *Exploration) ThreadWithID(id int64) *int {
	if index := slices.IndexFunc(x.browser.Triage.Threads, func(thread report.Thread) bool { return thread.ID == id }); id != 0 && index >= 0 {
		return &index
	}
	return nil
}

func (x *Exploration) readFrames(thread, start, count int) *report.ThreadPage {
	x.threads.Lock()
	defer x.threads.Unlock()
	page := &report.ThreadPage{Thread: &x.browser.Threads[thread]}
	x.browser.Notes = nil
	for call := start; call < min(start+count, len(page.Thread.Frames)); call++ {
		frame := page.Thread.Frames[call]
		variables, err := x.browser.Locals(thread, call)
		if err != nil && !slices.Contains(page.Notes, "No variables: "+err.Error()) {
			page.Notes = append(page.Notes, "No variables: "+err.Error())
		}
		if len(variables) > 0 {
			frame.Locals = report.Each(x.browser.Values().ShowAll(variables, model.View{}), report.NewVariable)
		}
		eachReferent(func(addr mem.Addr) { x.shown[addr] = true }, frame.Locals...)
		page.Frames = append(page.Frames, frame)
	}
	page.Notes = append(page.Notes, x.browser.Notes...)
	return page
}

// EarlyObject is Explorer.Object while the heap is loading or lacking. It returns nil at other times, and for an address
// that no variable has led to: without the graph, there is no telling whether an object starts there.
func (x *Exploration) EarlyObject(addr mem.Addr, start, count int) (*report.ObjectPage, error) {
	if x.hasHeap() {
		return nil, nil
	}
	x.threads.Lock()
	defer x.threads.Unlock()
	if !x.shown[addr] {
		return nil, nil
	}
	page, err := objectPage(x.browser.Values(), addr, start, count)
	if err == nil {
		eachReferent(func(addr mem.Addr) { x.shown[addr] = true }, *page.Object)
	}
	return page, err
}
