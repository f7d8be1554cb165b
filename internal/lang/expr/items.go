package expr

import (
	"cmp"
	"errors"
	"fmt"
	"go/constant"
	"iter"

	"corewalk/internal/lang"
	"corewalk/internal/model"
)

// itemsOf returns the elements of an array or a text, or the items of a collection.
func itemsOf(e *lang.Expander, node lang.Node, shape lang.Shape) *Elements {
	elements := &Elements{Len: shape.Len, Read: func(start, count int) ([]Value, error) {
		items, err := node.Items(start, count)
		if err != nil && shape.Dimensions == nil {
			return nil, unsoundError{err}
		}
		values := make([]Value, len(items))
		for i, item := range items {
			if item.Key != nil {
				item.Name = "[" + e.Text(*item.Key) + "]"
			}
			values[i] = NewValue(e, item.Variable)
		}
		return values, err
	}}
	if shape.Keyed {
		elements.locate = func(subscripts []subscript) (int, error) { return findKey(e, node, shape.Len, subscripts) }
	} else if len(shape.Dimensions) > 0 {
		elements.locate = func(subscripts []subscript) (int, error) { return positionIn(shape.Dimensions, subscripts) }
	}
	return elements
}

// unsoundError says why a collection's items can't be listed. Its fields then stand for it.
type unsoundError struct{ error }

func positionIn(shape []model.Dimension, subscripts []subscript) (position int, err error) {
	if len(subscripts) != len(shape) {
		return 0, subscriptError{fmt.Errorf("the array's rank is %d", len(shape))}
	}
	for i, dimension := range shape {
		index, err := indexIn(subscripts[i].scalar, dimension)
		if err != nil {
			return 0, err
		}
		position = position*dimension.Length + index
	}
	return position, nil
}

// indexIn checks a subscript against the range of a dimension, and returns its distance from the start.
func indexIn(subscript constant.Value, dimension model.Dimension) (int, error) {
	if subscript.Kind() != constant.Int {
		return 0, subscriptError{errors.New("an index must be an integer")}
	}
	index, exact := constant.Int64Val(subscript)
	if lower := int64(dimension.Lower); !exact || index < lower || index >= lower+int64(dimension.Length) {
		return 0, absentError{fmt.Errorf("index %v is out of range: the length is %d", subscript, dimension.Length)}
	}
	return int(index) - dimension.Lower, nil
}

func findKey(e *lang.Expander, node lang.Node, size int, subscripts []subscript) (int, error) {
	if len(subscripts) != 1 {
		return 0, subscriptError{errors.New("a map takes one key")}
	}
	// Numbers of several types can be equal. In a map that is not huge, a second key that is equal is looked for too.
	const huge = 1 << 16
	search, position, found := newKeySearch(subscripts[0].operand), 0, -1
	isNumeric := subscripts[0].scalar.Kind() == constant.Int || subscripts[0].scalar.Kind() == constant.Float
	for item, err := range allItems(node, size) {
		same := false
		if err == nil {
			same, err = search.is(&operand{Value: *item.Key, in: e})
		}
		switch {
		case err != nil || same && (!isNumeric || size > huge):
			return position, err
		case same && found >= 0:
			return 0, subscriptError{errors.New("keys of several types equal this one")}
		case same:
			found = position
		}
		position++
	}
	if found >= 0 {
		return found, nil
	}
	return 0, cmp.Or(search.doubt(), error(absentError{errors.New("no key equals this one")}))
}

// allItems reads the items of an array or a collection. Each run of a map is found from its start, so the runs double.
func allItems(node lang.Node, size int) iter.Seq2[lang.Item, error] {
	const firstRun, longestRun = 64, 1 << 19
	return func(yield func(lang.Item, error) bool) {
		for start, count := 0, firstRun; start < size; start, count = start+count, min(2*count, longestRun) {
			items, err := node.Items(start, count)
			if err != nil {
				yield(lang.Item{}, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// subscript is an index or a key. Its scalar is unknown if it has none.
type subscript struct {
	*operand
	scalar constant.Value
}

// subscriptError is for a subscript that could not be right, and absentError for one that only finds nothing.
type (
	subscriptError struct{ error }
	absentError    struct{ error }
)

// Elements are those of an array or a collection.
type Elements struct {
	Len int
	// Read reads a run that lies within Len.
	Read func(start, count int) ([]Value, error)
	// locate turns the subscripts of an expression into a position for Read. If it is nil, one
	// subscript that counts from zero is taken.
	locate func(subscripts []subscript) (int, error)
}

// Page reads as much of a run of elements as there is. For a collection that proves unsound, it gives the reason and the fields.
func (v Value) Page(start, count int) ([]Value, error) {
	if v.Elements == nil || start < 0 || start >= v.Elements.Len || count <= 0 {
		return nil, nil
	}
	page, err := v.Elements.Read(start, min(count, v.Elements.Len-start))
	if _, unsound := errors.AsType[unsoundError](err); !unsound {
		return page, err
	}
	page = []Value{{Name: "items", Err: err}}
	members, err := v.Members()
	for _, member := range members {
		if member.internal {
			page = append(page, member.Read())
		}
	}
	return page, err
}

func (e *Elements) position(subscripts []subscript) (int, error) {
	if e.locate != nil {
		return e.locate(subscripts)
	}
	if len(subscripts) != 1 {
		return 0, subscriptError{errors.New("it takes one index")}
	}
	return indexIn(subscripts[0].scalar, model.Dimension{Length: e.Len})
}

func (ev *Evaluator) element(n *node, into *operand) *Error {
	whole, failure := ev.nonNull(n.operands[0])
	if failure != nil {
		return failure
	}
	value := whole.value()
	if value.Elements == nil {
		if _, _, err := ev.length(whole); err != nil {
			return ev.unreadable(n.operands[0], err)
		}
		return ev.mistakef(n, "%s is no array or collection that corewalk knows; name one of its fields", n.operands[0].source)
	}
	var subscripts []subscript
	for _, operand := range n.operands[1:] {
		o, failure := ev.readable(operand)
		if failure != nil {
			return failure
		}
		subscripts = append(subscripts, subscript{o, constant.MakeUnknown()})
		if scalar := o.value().Scalar; scalar != nil {
			var err error
			if subscripts[len(subscripts)-1].scalar, err = scalar(); err != nil {
				return ev.unreadable(operand, err)
			}
		}
	}
	position, err := value.Elements.position(subscripts)
	if err == nil {
		var values []Value
		if values, err = value.Elements.Read(position, 1); len(values) == 1 {
			*into = operandOf(values[0])
			return nil
		} else if err == nil {
			err = errors.New("it ends too soon")
		}
	}
	return ev.searchFailure(n, err)
}

// searchFailure sorts the error of a search for an element.
func (ev *Evaluator) searchFailure(n *node, err error) *Error {
	switch {
	case errors.As(err, new(absentError)):
		return ev.absent(n, fmt.Errorf("%s: %w", n.source, err))
	case errors.As(err, new(subscriptError)):
		return ev.mistakef(n, "%s: %w", n.source, err)
	default:
		return ev.unreadable(n, err)
	}
}
