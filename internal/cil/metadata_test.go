package cil_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"corewalk/internal/cil"
)

// uncompressed builds a #- stream as edit-and-continue leaves it: with extra data after the row counts,
// a MethodPtr table, and a table that is not sorted. Type A has methods z and x, and B has y.
func uncompressed(wide bool) []byte {
	le := binary.LittleEndian
	const extraData = 0x40
	tables := []byte{0, 0, 0, 0, 2, 0, extraData, 1}
	tables = le.AppendUint64(tables, 1<<cil.TableTypeDef|1<<cil.TableMethodPtr|1<<cil.TableMethodDef|1<<cil.TableNestedClass)
	tables = le.AppendUint64(tables, 0)
	longs := func(values ...uint32) {
		for _, v := range values {
			tables = le.AppendUint32(tables, v)
		}
	}
	indices := func(values ...uint32) {
		for _, v := range values {
			if tables = le.AppendUint32(tables, v); !wide {
				tables = tables[:len(tables)-2]
			}
		}
	}
	longs(3, 3, 3, 2, 0xdeadbeef)
	for i, firstMethod := range []uint32{1, 3, 4} {
		longs(0)
		indices(uint32(1+2*i), 0, 0, 1, firstMethod)
	}
	indices(3, 1, 2)
	for i := range uint32(3) {
		longs(0, 0)
		indices(7+2*i, 0, 1)
	}
	indices(3, 2, 2, 1)

	const heap, start = "\x00A\x00B\x00C\x00x\x00y\x00z\x00", 96
	root := []byte("BSJB\x01\x00\x01\x00\x00\x00\x00\x00\x04\x00\x00\x00v4\x00\x00\x00\x00\x03\x00")
	stream := func(offset, size int, name string) {
		root = append(le.AppendUint32(le.AppendUint32(root, uint32(offset)), uint32(size)), name...)
	}
	stream(start, len(tables), "#-\x00\x00")
	stream(start+len(tables), len(heap), "#Strings\x00\x00\x00\x00")
	stream(0, 0, map[bool]string{true: "#JTD\x00\x00\x00\x00", false: "#Odd\x00\x00\x00\x00"}[wide])
	return slices.Concat(root, make([]byte, start-len(root)), tables, []byte(heap))
}

func TestUncompressedTables(t *testing.T) {
	for _, wide := range []bool{false, true} {
		m, err := cil.ParseMetadata(uncompressed(wide), nil)
		if err != nil {
			t.Fatal(err)
		}
		r := m.Reader()
		var got []string
		for typeDef := range r.Tokens(cil.TableTypeDef) {
			got = append(got, r.TypePath(typeDef).String())
			for method := range r.Methods(typeDef).All() {
				got = append(got, r.Name(r.Owner(method))+"."+r.Name(method))
			}
		}
		if want := []string{"A", "A.z", "A.x", "A+B", "B.y", "A+B+C"}; !slices.Equal(got, want) || r.Err() != nil {
			t.Errorf("wide %v: got %v, %v; want %v", wide, got, r.Err(), want)
		}
	}
}
