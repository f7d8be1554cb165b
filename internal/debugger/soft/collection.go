package soft

import (
	"cmp"
	"errors"
	"fmt"
	"go/constant"
	"go/token"
	"math"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
)

// chunk is how many elements one packet asks for.
const chunk = 1000

// array is an array object and its shape.
type array struct {
	*mirror
	object  sdb.ObjectID
	element sdb.TypeID
	shape   []sdb.Dimension
	length  int
}

func (m *mirror) array(object sdb.ObjectID, class sdb.TypeID) (*array, error) {
	t, typeErr := m.types.get(class)
	shape, shapeErr := m.conn.Dimensions(object)
	a := &array{m, object, t.Element, shape, 1}
	for _, dimension := range shape {
		a.length = int(min(int64(a.length)*int64(dimension.Length), math.MaxInt32))
	}
	return a, cmp.Or(typeErr, shapeErr)
}

// arrayIn returns the array in a field, or an empty one for null.
func (m *mirror) arrayIn(object sdb.ObjectID, field string) (*array, error) {
	raw, err := m.fieldNamed(object, field)
	if err != nil || raw.Kind != cil.KindVector {
		return &array{mirror: m}, err
	}
	class, err := m.conn.TypeOf(raw.Object)
	if err != nil {
		return nil, err
	}
	return m.array(raw.Object, class)
}

func (a *array) raw(start, count int) ([]sdb.Value, error) {
	if start < 0 || count < 0 || start > a.length-count {
		return nil, errors.New("the elements lie outside the array")
	}
	var all []sdb.Value
	for len(all) < count {
		more, err := a.conn.Elements(a.object, start+len(all), min(chunk, count-len(all)))
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

func (a *array) read(start, count int) ([]debugger.Value, error) {
	raw, err := a.raw(start, count)
	values := make([]debugger.Value, len(raw))
	for i := range raw {
		values[i] = a.value(a.subscripts(start+i), a.element, raw[i])
	}
	return values, err
}

func (a *array) subscripts(position int) string {
	indexes := make([]string, len(a.shape))
	for i, dimension := range slices.Backward(a.shape) {
		indexes[i] = strconv.Itoa(dimension.Lower + position%dimension.Length)
		position /= dimension.Length
	}
	return "[" + strings.Join(indexes, ",") + "]"
}

func (a *array) position(subscripts []constant.Value) (int, error) {
	if len(subscripts) != len(a.shape) {
		return 0, fmt.Errorf("the array's rank is %d", len(a.shape))
	}
	position := 0
	for i, dimension := range a.shape {
		index, err := debugger.Index(subscripts[i], dimension.Lower, dimension.Length)
		if err != nil {
			return 0, err
		}
		position = position*dimension.Length + index
	}
	return position, nil
}

func (m *mirror) asArray(value *debugger.Value, object sdb.ObjectID, class sdb.TypeID) error {
	a, err := m.array(object, class)
	if err != nil {
		return err
	}
	lengths := make([]string, len(a.shape))
	for i, dimension := range a.shape {
		lengths[i] = strconv.Itoa(dimension.Length)
	}
	// As in "new int[2][]": the lengths go in the first brackets that follow any type arguments.
	brackets := strings.LastIndexByte(value.Value, '>') + 1
	if before, rest, found := strings.Cut(value.Value[brackets:], "["); found {
		value.Value = value.Value[:brackets] + before + "[" + strings.Join(lengths, ",") + strings.TrimLeft(rest, ",")
	}
	value.Fields = func() ([]debugger.Member, error) { return []debugger.Member{debugger.Count("Length", a.length)}, nil }
	value.Length, value.Elements = &a.length, &debugger.Elements{Len: a.length, Read: a.read, Position: a.position}
	return nil
}

// asCollection gives a List or a Dictionary its elements, and hides its own fields behind them.
// One that another thread is in the middle of changing is left as a plain object.
func (m *mirror) asCollection(value *debugger.Value, object sdb.ObjectID, class sdb.TypeID) error {
	name, err := m.typeName(class)
	if err != nil {
		return err
	}
	switch name.Path.String() {
	case "System.Collections.Generic.List`1", "System.Collections.ArrayList":
		value.Elements, err = m.listElements(object)
	case "System.Collections.Generic.Dictionary`2":
		value.Elements, err = m.dictionaryElements(object)
	}
	if value.Elements == nil {
		return unlessRefused(err)
	}
	count, fields := value.Elements.Len, value.Fields
	value.Fields = func() ([]debugger.Member, error) {
		members, err := fields()
		for i := range members {
			members[i].Hidden = true
		}
		return append(members, debugger.Count("Count", count)), err
	}
	return nil
}

func (m *mirror) listElements(list sdb.ObjectID) (*debugger.Elements, error) {
	items, itemsErr := m.arrayIn(list, "items")
	size, sizeErr := m.fieldNamed(list, "size")
	if err := cmp.Or(itemsErr, sizeErr); err != nil || size.Bits < 0 || size.Bits > int64(items.length) {
		return nil, err
	}
	return &debugger.Elements{Len: int(size.Bits), Read: items.read}, nil
}

// dictionary reads the entries of a Dictionary, which has holes where some were removed.
type dictionary struct {
	entries *array
	// used counts the entries up to the last that was ever filled, and scanned those that have been read.
	used, scanned int
	pairs         [][2]slot
}

func (m *mirror) dictionaryElements(object sdb.ObjectID) (*debugger.Elements, error) {
	entries, entriesErr := m.arrayIn(object, "entries")
	used, usedErr := m.fieldNamed(object, "count")
	free, freeErr := m.fieldNamed(object, "freeCount")
	if err := cmp.Or(entriesErr, usedErr, freeErr); err != nil || free.Bits < 0 || free.Bits > used.Bits || used.Bits > int64(entries.length) {
		return nil, err
	}
	d := &dictionary{entries: entries, used: int(used.Bits)}
	return &debugger.Elements{Len: int(used.Bits - free.Bits), Read: d.read, Position: d.position}, nil
}

// scan reads entries until it has the wanted number of pairs, or all.
func (d *dictionary) scan(wanted int) error {
	for len(d.pairs) < wanted && d.scanned < d.used {
		raw, err := d.entries.raw(d.scanned, min(chunk, d.used-d.scanned))
		if err != nil {
			return err
		}
		d.scanned += len(raw)
		for _, entry := range raw {
			// Its fields are the hash code, which is negative in a hole, a link, the key and the value.
			slots, err := d.entries.instanceSlots(entry)
			if err != nil || len(slots) != 4 || len(entry.Fields) != 4 {
				return cmp.Or(err, errors.New("this Mono's dictionaries have an unknown layout"))
			}
			if entry.Fields[0].Bits >= 0 {
				d.pairs = append(d.pairs, [2]slot{slots[2], slots[3]})
			}
		}
	}
	return nil
}

func (d *dictionary) key(position int) debugger.Value {
	key := d.pairs[position][0]
	return d.entries.member("", key.declared, key.read).Read()
}

func (d *dictionary) read(start, count int) ([]debugger.Value, error) {
	err := d.scan(start + count)
	var values []debugger.Value
	for i := start; i < min(start+count, len(d.pairs)); i++ {
		item := d.pairs[i][1]
		values = append(values, d.entries.member("["+d.key(i).Value+"]", item.declared, item.read).Read())
	}
	return values, err
}

// position finds a key by plain equality, since the dictionary's own comparer would have to be run.
func (d *dictionary) position(subscripts []constant.Value) (int, error) {
	if len(subscripts) != 1 {
		return 0, errors.New("a dictionary takes one key")
	}
	for i := 0; ; i++ {
		if err := d.scan(i + 1); err != nil || i == len(d.pairs) {
			return 0, cmp.Or(err, errors.New("no key equals this one"))
		}
		if key := d.key(i); key.Scalar != nil {
			c, err := key.Scalar()
			if err != nil {
				return 0, err
			}
			if debugger.Comparable(c, subscripts[0]) && constant.Compare(c, token.EQL, subscripts[0]) {
				return i, nil
			}
		}
	}
}
