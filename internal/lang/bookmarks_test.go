package lang_test

import (
	"math/rand/v2"
	"testing"

	"corewalk/internal/lang"
	"corewalk/internal/lang/java"
	"corewalk/internal/model"
)

// builtHeap is a heap of objects that a test has made. It counts what is read of them.
type builtHeap struct {
	noise
	objects []builtObject
	classes map[string]*model.Type
	reads   int
}

type builtObject struct {
	class    *model.Type
	fields   fields
	elements []model.Value
}

type fields map[string]model.Value

func newBuiltHeap() *builtHeap {
	h := &builtHeap{objects: []builtObject{{}}, classes: map[string]*model.Type{"[]": {Form: model.FormArray}}}
	for _, name := range []string{"size", "table", "map", "first", "head", "root", "key", "value", "item", "next", "left", "right"} {
		h.fields = append(h.fields, &model.Field{Name: name})
	}
	return h
}

func (h *builtHeap) add(class string, values fields, elements ...model.Value) model.Value {
	if h.classes[class] == nil {
		h.classes[class] = &model.Type{Name: class, Definition: "java.util." + class}
	}
	h.objects = append(h.objects, builtObject{h.classes[class], values, elements})
	return model.Reference(model.Ref(len(h.objects) - 1))
}

func (h *builtHeap) TypeOf(object model.Ref) (*model.Type, error) {
	return h.objects[object].class, nil
}

func (h *builtHeap) Field(object model.Ref, f *model.Field) model.Value {
	h.reads++
	return h.objects[object].fields[f.Name]
}

func (h *builtHeap) Dimensions(array model.Ref) ([]model.Dimension, error) {
	return []model.Dimension{{Length: len(h.objects[array].elements)}}, nil
}

func (h *builtHeap) Elements(array model.Ref, start, count int) ([]model.Value, error) {
	h.reads += count
	return h.objects[array].elements[start : start+count], nil
}

func number(n int) model.Value { return model.Primitive(model.KindInt, 8, uint64(n)) }

// chain links nodes that hold the numbers from start up to end.
func (h *builtHeap) chain(start, end int) (first model.Value) {
	for i := end - 1; i >= start; i-- {
		first = h.add("Node", fields{"key": number(i), "value": number(i), "item": number(i), "next": first})
	}
	return first
}

func (h *builtHeap) tree(start, end int) model.Value {
	if start == end {
		return model.Value{}
	}
	middle := (start + end) / 2
	return h.add("Node", fields{"key": number(middle), "value": number(middle), "left": h.tree(start, middle), "right": h.tree(middle+1, end)})
}

const manyItems = 40_000

// collections returns one of each way of walking. The value of each item is its index.
func (h *builtHeap) collections() map[string]model.Value {
	random, size := rand.New(rand.NewPCG(1, 2)), number(manyItems)
	var buckets, pairs []model.Value
	for start := 0; start < manyItems; {
		end := min(start+random.IntN(5), manyItems)
		buckets, start = append(buckets, h.chain(start, end)), end
	}
	for i := range manyItems {
		pairs = append(append(pairs, number(-1), number(i)), make([]model.Value, 2*random.IntN(2))...)
	}
	hashed := h.add("HashMap", fields{"size": size, "table": h.add("[]", nil, buckets...)})
	return map[string]model.Value{
		"buckets": hashed,
		"wrapped": h.add("HashSet", fields{"map": hashed}),
		"pairs":   h.add("ImmutableCollections$MapN", fields{"size": size, "table": h.add("[]", nil, pairs...)}),
		"chain":   h.add("LinkedList", fields{"size": size, "first": h.chain(0, manyItems)}),
		"counted": h.add("concurrent.ConcurrentLinkedQueue", fields{"head": h.chain(0, manyItems)}),
		"tree":    h.add("TreeMap", fields{"size": size, "root": h.tree(0, manyItems)}),
	}
}

func (h *builtHeap) expander(bookmarks *lang.Bookmarks) *lang.Expander {
	e := lang.NewExpander(h, java.Language(h), func(error) {})
	e.UseBookmarks(bookmarks)
	return e
}

func TestBookmarksLeadToFarPages(t *testing.T) {
	h, bookmarks := newBuiltHeap(), &lang.Bookmarks{}
	for name, collection := range h.collections() {
		h.expander(bookmarks).Node(collection).Bookmark(t.Context())
		for _, start := range []int{0, 2040, 2047, 2048, 2049, 2052, 4100, 31_000, manyItems - 10} {
			h.reads = 0
			items, err := h.expander(bookmarks).Node(collection).Items(start, 10)
			if err != nil || len(items) != 10 || h.reads > manyItems/4 {
				t.Fatalf("%s from %d: %d items by %d reads: %v", name, start, len(items), h.reads, err)
			}
			for i, item := range items {
				if int(item.Value.Bits) != start+i {
					t.Fatalf("%s: item %d is %d", name, start+i, item.Value.Bits)
				}
			}
		}
	}
}

func TestBookmarksDoNotHideACycle(t *testing.T) {
	h := newBuiltHeap()
	first := h.chain(0, manyItems/2)
	h.objects[1].fields["next"] = first
	list := h.expander(&lang.Bookmarks{}).Node(h.add("LinkedList", fields{"size": number(manyItems), "first": first}))
	if items, err := list.Items(manyItems-100, 10); err == nil {
		t.Errorf("a list that leads round in a circle has the items %v", items)
	}
	if items, err := list.Items(5000, 10); err != nil || items[0].Value.Bits != 5000 {
		t.Errorf("the items before the damage are %v: %v", items, err)
	}
}
