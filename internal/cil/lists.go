package cil

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"
)

// A List is a run of rows of one table.
type List struct {
	table      Table
	first, end int
	pointers   *table  // the FieldPtr table or its like, in a #- stream
	order      []int32 // the rows by key, if the table is not sorted
}

// Len returns the number of rows.
func (l List) Len() int { return l.end - l.first }

// At returns the i-th row, counting from 0.
func (l List) At(i int) Token {
	row := l.first + i
	switch {
	case l.pointers != nil:
		row = int(min(l.pointers.cell(row, 0), maxRow))
	case l.order != nil:
		row = int(l.order[row-1])
	}
	return l.table.Token(row)
}

// All yields the rows in order.
func (l List) All() iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for i := range l.Len() {
			if !yield(l.At(i)) {
				return
			}
		}
	}
}

// A lazyOrder holds row numbers in ascending order of some column. It stays nil
// for the usual table, whose rows are in that order already.
type lazyOrder struct {
	once sync.Once
	rows []int32
}

// search returns the position, from 1, of the first row in the order whose
// column is at least value.
func (t *table) search(order []int32, col int, value uint32) int {
	if order != nil {
		return 1 + sort.Search(len(order), func(i int) bool { return t.cell(int(order[i]), col) >= value })
	}
	return 1 + sort.Search(t.rows, func(i int) bool { return t.cell(i+1, col) >= value })
}

func (t *table) ascends(col int) bool {
	for row := 1; row < t.rows; row++ {
		if t.cell(row, col) > t.cell(row+1, col) {
			return false
		}
	}
	return true
}

// Find returns the rows of a table that belong to owner: its custom attributes,
// generic parameters, constant, layout, interfaces, local scopes and so on.
func (m *Metadata) Find(id Table, owner Token) List {
	t, key := &m.tables[id], schemas[id].key
	if t.rows == 0 || owner.IsNull() {
		return List{}
	}
	targets := schemas[id].columns[key].targets
	tag := slices.Index(targets, owner.Table())
	if tag < 0 || !m.Guard.Allows(t.data) {
		return List{}
	}
	t.byKey.once.Do(func() { t.indexKeys(key) })
	value := uint32(owner.Row()<<tagBits(targets) | tag)
	if word, mask := t.keyBit(value); *word&mask == 0 {
		return List{}
	}
	found := List{table: id, order: t.byKey.rows, first: t.search(t.byKey.rows, key, value)}
	for found.end = found.first; found.end <= t.rows && t.cell(found.At(found.Len()).Row(), key) == value; {
		found.end++
	}
	return found
}

func (t *table) indexKeys(key int) {
	t.keys = make([]uint64, t.rows/4+1)
	for row := 1; row <= t.rows; row++ {
		word, mask := t.keyBit(t.cell(row, key))
		*word |= mask
	}
	if t.ascends(key) {
		return
	}
	rows := make([]int32, t.rows)
	for i := range rows {
		rows[i] = int32(i + 1)
	}
	slices.SortStableFunc(rows, func(a, b int32) int { return cmp.Compare(t.cell(int(a), key), t.cell(int(b), key)) })
	t.byKey.rows = rows
}

// keyBit hashes a key to a bit of t.keys. Most rows own nothing, and a clear bit says so without a search.
func (t *table) keyBit(key uint32) (word *uint64, mask uint64) {
	const golden = 0x9e3779b9
	bit := uint64(key*golden) * uint64(len(t.keys)) * 64 >> 32
	return &t.keys[bit/64], 1 << (bit % 64)
}

// FindOne returns the first row that Find gives, if there is any.
func (m *Metadata) FindOne(id Table, owner Token) (Token, bool) {
	if found := m.Find(id, owner); found.Len() > 0 {
		return found.At(0), true
	}
	return 0, false
}

// indirection returns the pointer table that stands before a table, if one is in use.
func (m *Metadata) indirection(target Table) (Table, bool) {
	switch target {
	case TableField, TableMethodDef, TableParam, TableEvent, TableProperty:
		return target - 1, m.Len(target-1) > 0
	}
	return noTable, false
}

// listLimit is the value of a list column that stands for the end of its target.
func (m *Metadata) listLimit(target Table) uint32 {
	if pointers, ok := m.indirection(target); ok {
		target = pointers
	}
	return uint32(m.Len(target) + 1)
}

// trustedRows returns the rows whose list column can be believed, or nil for all.
// The column must ascend. Where it does not, the longest ascending subsequence
// is kept, so that one bad value costs two lists and no lists overlap.
func (m *Metadata) trustedRows(id Table, col int) []int32 {
	t := &m.tables[id]
	order := &t.byList[col%2] // a table's two list columns are neighbours
	order.once.Do(func() {
		limit := m.listLimit(schemas[id].columns[col].targets[0])
		if t.rows == 0 || t.ascends(col) && t.cell(1, col) > 0 && t.cell(t.rows, col) <= limit {
			return
		}
		tails, previous := []int32{}, make([]int32, t.rows+1)
		for row := 1; row <= t.rows; row++ {
			value := t.cell(row, col)
			if value == 0 || value > limit {
				continue
			}
			i := t.search(tails, col, value+1) - 1
			if i > 0 {
				previous[row] = tails[i-1]
			}
			if i == len(tails) {
				tails = append(tails, 0)
			}
			tails[i] = int32(row)
		}
		for i := len(tails) - 1; i > 0; i-- {
			tails[i-1] = previous[tails[i]]
		}
		order.rows = tails
	})
	return order.rows
}

// listStart returns where the list of an existing row starts, or fails.
func (r *Reader) listStart(owner Token, col int) (int, bool) {
	id := owner.Table()
	target := schemas[id].columns[col].targets[0]
	if owner.Row() > r.Len(id) || r.Len(target) == 0 {
		return int(r.listLimit(target)), true
	}
	start := r.tables[id].cell(owner.Row(), col)
	// Checking the order of the whole column would make every row a used one.
	if r.Guard != nil && start > 0 && start <= r.listLimit(target) {
		return int(start), r.hasRow(owner)
	}
	if !r.hasTable(id) {
		return 0, false
	}
	if trusted := r.trustedRows(id, col); trusted != nil {
		if _, ok := slices.BinarySearch(trusted, int32(owner.Row())); !ok {
			r.Failf("the %v list of %v starts at row %d, out of order or beyond the %d rows", target, owner, start, r.Len(target))
			return 0, false
		}
	}
	return int(start), true
}

func (r *Reader) list(id Table, owner Token, col int) List {
	if !r.Expect(owner, id) {
		return List{}
	}
	first, firstOK := r.listStart(owner, col)
	end, endOK := r.listStart(owner+1, col)
	if !firstOK || !endOK || end < first {
		return List{}
	}
	l := List{table: schemas[id].columns[col].targets[0], first: first, end: end}
	if pointers, ok := r.indirection(l.table); ok {
		if !r.hasTable(pointers) {
			return List{}
		}
		l.pointers = &r.tables[pointers]
	}
	return l
}

// The positions of the list columns.
const (
	fieldListColumn    = 4
	methodListColumn   = 5
	paramListColumn    = 5
	mapListColumn      = 1
	variableListColumn = 2
)

// Fields returns a type's fields.
func (r *Reader) Fields(typeDef Token) List { return r.list(TableTypeDef, typeDef, fieldListColumn) }

// Methods returns a type's methods.
func (r *Reader) Methods(typeDef Token) List { return r.list(TableTypeDef, typeDef, methodListColumn) }

// Params returns a method's Param rows. A parameter need not have one.
func (r *Reader) Params(method Token) List { return r.list(TableMethodDef, method, paramListColumn) }

// Events returns a type's events.
func (r *Reader) Events(typeDef Token) List { return r.mapped(TableEventMap, typeDef) }

// Properties returns a type's properties.
func (r *Reader) Properties(typeDef Token) List { return r.mapped(TablePropertyMap, typeDef) }

// Members returns a type's fields, methods, properties and events.
func (r *Reader) Members(typeDef Token) [4]List {
	return [...]List{r.Fields(typeDef), r.Methods(typeDef), r.Properties(typeDef), r.Events(typeDef)}
}

// LocalVariables returns the variables of a portable PDB's scope.
func (r *Reader) LocalVariables(scope Token) List {
	return r.list(TableLocalScope, scope, variableListColumn)
}

func (r *Reader) mapped(id Table, typeDef Token) List {
	if row, ok := r.FindOne(id, typeDef); ok {
		return r.list(id, row, mapListColumn)
	}
	return List{}
}

// Owner returns the type that declares a field, method, event or property, or
// the method that has a parameter.
func (r *Reader) Owner(member Token) Token {
	if !r.Expect(member, TableField, TableMethodDef, TableParam, TableEvent, TableProperty) {
		return 0
	}
	switch member.Table() {
	case TableField:
		return r.listOwner(TableTypeDef, fieldListColumn, member)
	case TableMethodDef:
		return r.listOwner(TableTypeDef, methodListColumn, member)
	case TableParam:
		return r.listOwner(TableMethodDef, paramListColumn, member)
	}
	id := TableEventMap
	if member.Table() == TableProperty {
		id = TablePropertyMap
	}
	return r.Row(id, r.listOwner(id, mapListColumn, member)).Token()
}

func (r *Reader) listOwner(id Table, col int, member Token) Token {
	if !r.hasTable(id) {
		return 0
	}
	position := member.Row()
	if pointers, ok := r.indirection(member.Table()); ok {
		pointer, _ := r.FindOne(pointers, member)
		position = pointer.Row()
	}
	trusted := r.trustedRows(id, col)
	row := r.tables[id].search(trusted, col, uint32(position+1)) - 1
	if row > 0 && trusted != nil {
		row = int(trusted[row-1])
	}
	if row > 0 {
		if l := r.list(id, id.Token(row), col); l.first <= position && position < l.end {
			return id.Token(row)
		}
	}
	r.Failf("%v %v belongs to nothing", member.Table(), member)
	return 0
}
