package lang_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/lang"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// noise is a heap in which every field and element has any value at all, though always the same.
type noise struct {
	seed   uint64
	types  []*model.Type
	fields []*model.Field
	t      *testing.T
}

const noiseObjects = 24

func (n *noise) random(a model.Ref, b int) *rand.Rand {
	return rand.New(rand.NewPCG(n.seed+uint64(a), uint64(b)))
}

func (n *noise) value(of model.Ref, part int) model.Value {
	random := n.random(of, part)
	if name := n.fields[part%len(n.fields)].Name; strings.Contains(numbers, " "+name+" ") == (random.IntN(8) > 0) {
		return model.Primitive(model.KindInt, 8, []uint64{0, 1, 2, 3, 5, 1 << 30, random.Uint64()}[random.IntN(7)])
	}
	return model.Reference(model.Ref(random.IntN(noiseObjects)))
}

func (n *noise) TypeOf(object model.Ref) (*model.Type, error) {
	if random := n.random(object, -1); random.IntN(3) > 0 {
		return n.types[1+random.IntN(len(n.types)-1)], nil
	}
	return n.types[0], nil
}

func (n *noise) Address(object model.Ref) (mem.Addr, error)            { return mem.Addr(object), nil }
func (n *noise) Super(*model.Type) (*model.Type, error)                { return nil, nil }
func (n *noise) Fields(*model.Type) ([]*model.Field, error)            { return n.fields, nil }
func (n *noise) Field(object model.Ref, f *model.Field) model.Value    { return n.value(object, f.ID) }
func (n *noise) Mirrored(model.Ref) (*model.Type, error)               { return n.types[0], nil }
func (n *noise) Static(*model.Type, string, string) model.Value        { return model.Reference(1) }
func (n *noise) OverridesCause(model.Ref, *model.Type) (bool, error)   { return false, nil }
func (n *noise) Backtrace(lang.Object) ([]model.ExceptionFrame, error) { return nil, nil }

func (n *noise) Dimensions(array model.Ref) ([]model.Dimension, error) {
	return []model.Dimension{{Length: n.random(array, -2).IntN(6)}}, nil
}

// Elements also checks what a debugger agent answers by ending its program.
func (n *noise) Elements(array model.Ref, start, count int) (elements []model.Value, err error) {
	if shape, _ := n.Dimensions(array); start < 0 || count < 0 || start+count > shape[0].Length {
		n.t.Fatalf("seed %d: %d elements from %d were asked of %d", n.seed, count, start, shape[0].Length)
	}
	for i := range count {
		elements = append(elements, n.value(array, start+i))
	}
	return elements, nil
}

func (n *noise) Chars(array model.Ref, _ bool, count int) ([]uint16, error) {
	elements, err := n.Elements(array, 0, count)
	return make([]uint16, len(elements)), err
}

const (
	numbers = " size count head tail hash baseCount takeIndex freecount lastindex hashcode chunkoffset chunklength flags hi mid lo " +
		"datedata ticks sign signum scale intCompact seconds nanos coder hasvalue iswriterinprogress "
	references = "value val key item next after first root left right table nextTable counterCells map m c set list items elements " +
		"elementData array entries slots buckets tables countperlock e0 e1 cause detailMessage stackTrace backtrace message innerexception " +
		"chunkchars chunkprevious mag bits intVal name referent remotestacktracestring stacktracestring"
)

// However an object is damaged, showing it ends, and no collection is listed short.
func FuzzShowNoise(f *testing.F) {
	for seed := range uint64(200) {
		f.Add(seed << 8)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		heap := &noise{seed: seed, t: t, types: []*model.Type{{Form: model.FormArray, Name: "byte[]", Element: "byte"}}}
		language := java.Language(heap)
		if seed>>8%2 == 0 {
			language = csharp.Language(heap.Backtrace)
		}
		for _, name := range slices.Sorted(maps.Keys(language.Classes)) {
			heap.types = append(heap.types, &model.Type{Name: name, Definition: name})
		}
		for i, name := range strings.Fields(numbers + references) {
			heap.fields = append(heap.fields, &model.Field{ID: i, Name: name})
		}
		e := lang.NewExpander(heap, language, func(error) {})
		for ref := model.Ref(1); ref < noiseObjects; ref++ {
			shown := e.Show(model.Variable{Value: model.Reference(ref)}, model.View{Depth: 1, Elements: 10})
			if c := shown.Contents; c != nil && c.Size != nil && len(c.Elements)+len(c.Entries) != min(*c.Size, 10) {
				t.Errorf("%s lists %d of its items", shown.Text, len(c.Elements)+len(c.Entries))
			}
		}
	})
}
