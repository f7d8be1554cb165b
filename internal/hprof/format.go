// Package hprof reads the records of a heap dump in the binary HPROF format. What they mean to a JVM is
// left to package dumpread.
package hprof

import (
	"bytes"
	"encoding/binary"

	"corewalk/internal/mem"
)

const magic = "JAVA PROFILE "

// Is reports whether a file begins as a dump does.
func Is(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// The tags of records.
const (
	TagString     = 0x01
	TagLoadClass  = 0x02
	TagFrame      = 0x04
	TagTrace      = 0x05
	TagHeapDump   = 0x0c
	TagSegment    = 0x1c
	TagSegmentEnd = 0x2c
)

// The tags of what a segment holds, besides roots.
const (
	TagClass          = 0x20
	TagInstance       = 0x21
	TagObjectArray    = 0x22
	TagPrimitiveArray = 0x23
)

// RootKind is the tag of a root.
type RootKind uint8

// The kinds of root.
const (
	RootJNIGlobal   RootKind = 0x01
	RootJNILocal    RootKind = 0x02
	RootVariable    RootKind = 0x03
	RootNativeStack RootKind = 0x04
	RootStickyClass RootKind = 0x05
	RootThreadBlock RootKind = 0x06
	RootMonitor     RootKind = 0x07
	RootThread      RootKind = 0x08
	RootUnknown     RootKind = 0xff
)

// Type is that of a field or of an array's elements.
type Type uint8

// The types.
const (
	Reference Type = 2
	Boolean   Type = 4
	Char      Type = 5
	Float     Type = 6
	Double    Type = 7
	Byte      Type = 8
	Short     Type = 9
	Int       Type = 10
	Long      Type = 11
)

// Letter returns the first letter of the type's descriptor, or '?' for a damaged type.
func (t Type) Letter() byte { return "??L?ZCFDBSIJ?"[min(t, Long+1)] }

// Width returns the bytes of a value, given those of a reference. It is zero for a damaged type.
func (t Type) Width(reference int) int {
	if t == Reference {
		return reference
	}
	return int([...]uint8{Boolean: 1, Char: 2, Float: 4, Double: 8, Byte: 1, Short: 2, Int: 4, Long: 8, Long + 1: 0}[min(t, Long+1)])
}

// ID returns the id at the start of data. HotSpot's id of an object is its address.
func (f *File) ID(data []byte) mem.Addr {
	if f.IDSize == 8 {
		return mem.Addr(binary.BigEndian.Uint64(data))
	}
	return mem.Addr(binary.BigEndian.Uint32(data))
}
