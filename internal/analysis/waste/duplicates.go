package waste

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
	"corewalk/internal/spill"
)

// digest is a hash of contents. Among the most objects that a heap can have, the chance that two with different
// contents share one is below 1 in 10¹⁸, so the bytes are not compared.
type digest [2]uint64

// ordinal is the number of an object in an index, plus one. Zero stands for none.
type ordinal uint32

func ordinalOf(index *heap.AddrIndex, addr mem.Addr) ordinal {
	if number, found := index.Rank(addr); found {
		return ordinal(number + 1)
	}
	return 0
}

// duplicates finds the strings and arrays with equal contents. Of each value, the copy at the lowest address is kept.
// A value is the ordinal of the first of the data that has it.
type duplicates struct {
	*analysis
	dataIndex, stringIndex *heap.AddrIndex
	// digests has two words for each of the data. They are zero for what is not compared.
	digests []uint64
	// arrays has the data of each string.
	arrays []ordinal
	// values has the value of each of the data, and keptStrings the string that is kept of a value.
	values, keptStrings []ordinal
	// copies pairs the id of a group with a value, for each duplicate.
	copies []uint64
}

func newDuplicates(a *analysis) *duplicates {
	d := &duplicates{analysis: a, dataIndex: a.data.Index(), stringIndex: a.strings.Index()}
	data, strings := d.dataIndex.Len()+1, d.stringIndex.Len()+1
	d.digests, d.copies = spill.Make[uint64](a.Space, 2*data), spill.Make[uint64](a.Space, data+strings)[:0]
	d.arrays, d.values, d.keptStrings = spill.Make[ordinal](a.Space, strings), spill.Make[ordinal](a.Space, data), spill.Make[ordinal](a.Space, data)
	return d
}

func (d *duplicates) free() {
	spill.Free(d.Space, d.digests)
	spill.Free(d.Space, d.copies)
	for _, array := range [][]ordinal{d.arrays, d.values, d.keptStrings} {
		spill.Free(d.Space, array)
	}
}

func (d *duplicates) digestOf(data ordinal) *digest { return (*digest)(d.digests[2*int(data):]) }

// setDigest and link are safe for concurrent use.
func (d *duplicates) setDigest(data mem.Addr, hash digest) {
	*d.digestOf(ordinalOf(d.dataIndex, data)) = hash
}

func (d *duplicates) link(text, array mem.Addr) {
	if number := ordinalOf(d.stringIndex, text); number != 0 {
		d.arrays[number] = ordinalOf(d.dataIndex, array)
	}
}

// checkEvery is the number of objects between two looks at whether the work is cancelled.
const checkEvery = 1 << 16

// findValues turns the digests into values, with a hash table.
func (d *duplicates) findValues(ctx context.Context) {
	table := spill.Make[ordinal](d.Space, 1<<bits.Len(uint(len(d.values)*3/2)))
	defer spill.Free(d.Space, table)
	mask := uint64(len(table) - 1)
	for data := ordinal(1); int(data) < len(d.values) && (data%checkEvery != 0 || ctx.Err() == nil); data++ {
		hash := *d.digestOf(data)
		if hash == (digest{}) {
			continue
		}
		slot := hash[0] & mask
		for table[slot] != 0 && *d.digestOf(table[slot]) != hash {
			slot = (slot + 1) & mask
		}
		table[slot] = cmp.Or(table[slot], data)
		d.values[data] = table[slot]
	}
	spill.Free(d.Space, d.digests)
	d.digests = nil
}

// charge adds the duplicates to the ledger.
func (d *duplicates) charge(ctx context.Context) error {
	d.findValues(ctx)
	layouts, contents := heap.ByClass[heap.Layout]{}, d.NewContents()
	var number ordinal
	for addr := range d.data.All() {
		if number++; number%checkEvery == 0 && ctx.Err() != nil {
			break
		}
		if value := d.values[number]; value != 0 && value != number && !d.narrow.Has(addr) && !d.wide.Has(addr) {
			class, size := d.owners.Shape(addr)
			f := finding{kind: DuplicateArrays, object: addr, class: class, bytes: int64(size)}
			if layouts.Get(class, contents.Layout).Form == heap.InlineString {
				f.kind = DuplicateStrings
			}
			d.add(f, value)
		}
	}
	d.chargeStrings(ctx)
	return context.Cause(ctx)
}

// chargeStrings charges an array to the first string that has it. The others that share it waste only themselves.
func (d *duplicates) chargeStrings(ctx context.Context) {
	taken := heap.NewAddrSetIn(d.Space, d.Ranges())
	defer taken.Free(d.Space)
	var number ordinal
	for addr := range d.strings.All() {
		if number++; number%checkEvery == 0 && ctx.Err() != nil {
			return
		}
		data := d.arrays[number]
		value := d.values[data]
		if value == 0 {
			continue
		}
		if d.keptStrings[value] == 0 {
			d.keptStrings[value] = number
			continue
		}
		class, size := d.owners.Shape(addr)
		if data != d.arrays[d.keptStrings[value]] {
			array := d.dataIndex.Addr(uint32(data - 1))
			if isFirst, _ := taken.Add(array); isFirst {
				_, arraySize := d.owners.Shape(array)
				size += arraySize
			}
		}
		d.add(finding{kind: DuplicateStrings, object: addr, class: class, bytes: int64(size)}, value)
	}
}

func (d *duplicates) add(f finding, value ordinal) {
	d.copies = append(d.copies, uint64(d.ledger.add(f).id)<<32|uint64(value))
}

// listValues counts the values of some groups, and lists up to limit for each.
func (d *duplicates) listValues(groups []*Group, limit int) {
	byID := make([]*Group, len(d.ledger.groups))
	for _, g := range groups {
		byID[g.id] = g
	}
	copies := slices.DeleteFunc(d.copies, func(pair uint64) bool { return byID[pair>>32] == nil })
	slices.Sort(copies)
	for len(copies) > 0 {
		g, value, count := byID[copies[0]>>32], ordinal(copies[0]), 1
		for count < len(copies) && copies[count] == copies[0] {
			count++
		}
		g.Distinct, copies = g.Distinct+1, copies[count:]
		v := Value{Kept: d.dataIndex.Addr(uint32(value - 1)), Copies: int64(count)}
		_, size := d.owners.Shape(v.Kept)
		v.bytes = v.Copies * int64(size)
		// Of equal ones, the earlier stays ahead.
		at, _ := slices.BinarySearchFunc(g.Values, v.bytes-1, func(listed Value, bytes int64) int { return cmp.Compare(bytes, listed.bytes) })
		if at < limit {
			if kept := d.keptStrings[value]; kept != 0 {
				v.Kept = d.stringIndex.Addr(uint32(kept - 1))
			}
			g.Values = slices.Insert(g.Values[:min(len(g.Values), limit-1)], at, v)
		}
	}
}
