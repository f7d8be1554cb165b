package lang

import (
	"context"
	"slices"
	"sort"
	"sync"

	"corewalk/internal/model"
)

// bookmarkEvery is the number of items from one bookmark to the next. No collection that is shorter gets any.
const bookmarkEvery = 2048

// Bookmarks lets a far page of a linked or hashed collection be read without a walk from its start. Expanders of
// the same objects may share it, also concurrently. The zero value is empty.
type Bookmarks struct {
	mutex  sync.Mutex
	places map[model.Ref][]bookmark
	// counted has the nodes of the long collections that keep no count.
	counted map[model.Ref][]model.Ref
}

// bookmark says where a walk goes on with the item of an index.
type bookmark struct {
	index int
	cursor
}

// cursor is where the outermost loop of a walk stands: past a number of slots, or past a node. The zero value is the start.
type cursor struct {
	slots int
	node  model.Ref
	// above has the nodes of a tree that are still to be visited.
	above []model.Ref
}

// takeCursor gives the cursor to the first loop that asks, which starts there and keeps it up to date. Others get nil.
func (o Object) takeCursor() *cursor {
	taken := o.r.cursor
	o.r.cursor = nil
	return taken
}

// UseBookmarks has far pages read through bookmarks, which are made when they are first needed.
func (e *Expander) UseBookmarks(bookmarks *Bookmarks) { e.bookmarks = bookmarks }

// IsCollection reports whether the value is of a class of collection that the language knows.
func (n Node) IsCollection() bool { return n.class.Items != nil }

// Bookmark makes the bookmarks of a collection ahead of their need.
func (n Node) Bookmark(ctx context.Context) {
	if o := n.object(pageSteps); n.IsCollection() {
		o.bookmarksOf(ctx, o.Collection())
	}
}

// seek moves the start of the next walk of a collection as near to an item as it can, and returns the index there.
func (o Object) seek(c Collection, item int) int {
	if item < bookmarkEvery {
		return 0
	}
	marks := o.bookmarksOf(context.Background(), c)
	past := sort.Search(len(marks), func(i int) bool { return marks[i].index > item })
	if past == 0 {
		return 0
	}
	o.r.cursor = new(marks[past-1].clone())
	return marks[past-1].index
}

func (c cursor) clone() cursor { return cursor{c.slots, c.node, slices.Clone(c.above)} }

func (o Object) bookmarksOf(ctx context.Context, c Collection) []bookmark {
	all := o.r.bookmarks
	if all == nil || c.nodes == nil || c.owner == 0 || c.Len <= bookmarkEvery || o.Failed() {
		return nil
	}
	marks, known := recall(all, &all.places, c.owner)
	if !known {
		// A reading of its own, since a failure far on does not spoil the pages before it.
		whole := o.r.Node(model.Reference(c.owner)).object(pageSteps)
		if marks = whole.makeBookmarks(ctx, whole.Collection()); ctx.Err() == nil {
			remember(all, &all.places, c.owner, marks)
		}
	}
	return marks
}

// makeBookmarks walks a collection to its end. One that is not sound gets none.
func (o Object) makeBookmarks(ctx context.Context, c Collection) (marks []bookmark) {
	if o.Failed() {
		return nil
	}
	var at cursor
	var pending *cursor
	o.r.cursor = &at
	index, due := 0, bookmarkEvery
	for range c.nodes {
		switch {
		case index == c.Len:
			return nil
		case pending != nil && (pending.slots != at.slots || pending.node != at.node): // else it is in the same bucket
			if ctx.Err() != nil {
				return nil
			}
			marks, pending, due = append(marks, bookmark{index, *pending}), nil, index+bookmarkEvery
			clear(o.r.visited) // a longer cycle shows as too many items
		case pending == nil && index+1 >= due:
			pending = new(at.clone())
		}
		index++
	}
	if o.Failed() || index != c.Len {
		return nil
	}
	return marks
}

// countNodes lists the nodes of a collection that keeps no count.
func (o Object) countNodes(nodes Nodes) (refs []model.Ref) {
	all, keeps := o.r.bookmarks, o.r.bookmarks != nil && o.Ref != 0
	if keeps {
		if refs, known := recall(all, &all.counted, o.Ref); known {
			return refs
		}
	}
	for node := range nodes {
		refs = append(refs, node.Ref)
	}
	if keeps && len(refs) > bookmarkEvery && !o.Failed() {
		remember(all, &all.counted, o.Ref, refs)
	}
	return refs
}

func recall[T any](all *Bookmarks, table *map[model.Ref]T, collection model.Ref) (T, bool) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	value, known := (*table)[collection]
	return value, known
}

func remember[T any](all *Bookmarks, table *map[model.Ref]T, collection model.Ref, value T) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if *table == nil {
		*table = map[model.Ref]T{}
	}
	(*table)[collection] = value
}
