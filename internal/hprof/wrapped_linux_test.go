package hprof_test

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"corewalk/internal/hprof"
)

// The array's elements are pages that are never touched, and so cost no memory.
func TestALengthWrappedPast4GiB(t *testing.T) {
	const longs = 1<<29 + 1000
	b := newDump("1.0.1")
	addNodes(b, 0, 10)
	b.Subrecord(hprof.TagPrimitiveArray, b.IDs(nodeID(10)), u32(1), u32(longs), []byte{byte(hprof.Long)})
	at := b.Flush(hprof.TagHeapDump)
	head := b.Bytes()
	addNodes(b, 1<<28, 1<<28+10)
	b.Flush(hprof.TagHeapDump)
	tail := slices.Clone(b.Bytes()[len(head)+hprof.RecordHeader:])

	data, err := unix.Mmap(-1, 0, len(head)+8*longs+len(tail), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Munmap(data) //nolint:errcheck // nothing follows from it
	copy(data, head)
	copy(data[len(data)-len(tail):], tail)
	copy(data[at+lengthAt:], u32(uint32(len(data)-at-hprof.RecordHeader)))
	f, err := hprof.Open(t.Context(), data, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantContents(t, f, map[string]int{"a.Node": 20, "[J": 1})
}
