// Package hprof reads the records of a heap dump in the binary HPROF format. What they mean to a JVM is
// left to package dumpread.
package hprof

import (
	"bytes"
	"encoding/binary"
	"strings"

	"corewalk/internal/mem"
)

// Magic begins a dump. A version follows, and then a zero.
const Magic = "JAVA PROFILE "

// The versions that matter.
const (
	// VersionSegmented is the first whose heap may come in segments.
	VersionSegmented = "1.0.2"
	VersionAndroid   = "1.0.3"
)

// Is reports whether a file begins as a dump does.
func Is(head []byte) bool { return start(head) >= 0 }

// start returns where a dump begins in a file, or -1. Lines of text may come first, as kubectl and ssh print them.
func start(head []byte) int {
	const longestBanner = 2 << 10
	if bytes.HasPrefix(head, []byte(Magic)) {
		return 0
	}
	text, _, isBinary := bytes.Cut(head[:min(len(head), longestBanner)], []byte{0})
	if at := bytes.LastIndexByte(text, '\n') + 1; isBinary && bytes.HasPrefix(text[at:], []byte(Magic)) {
		return at
	}
	return -1
}

// wentThroughTerminal reports whether a dump has a carriage return before each line feed, which no JVM's has.
func wentThroughTerminal(data []byte) bool {
	const looked, enough = 256 << 10, 16
	head := data[:min(len(data), looked)]
	feeds := bytes.Count(head, []byte("\n"))
	return feeds >= enough && feeds == bytes.Count(head, []byte("\r\n"))
}

// The tags of records.
const (
	TagString     = 0x01
	TagLoadClass  = 0x02
	TagFrame      = 0x04
	TagTrace      = 0x05
	TagHeapDump   = 0x0c
	TagSegment    = 0x1c
	TagSegmentEnd = 0x2c

	// Only the hprof agent, which JDK 9 removed, writes these.
	tagUnloadClass = 0x03
	tagAllocSites  = 0x06
	tagHeapSummary = 0x07
	tagStartThread = 0x0a
	tagEndThread   = 0x0b
	tagCPUSamples  = 0x0d
	tagSettings    = 0x0e
)

// ConstantsField is the static field that HotSpot makes up for the objects in a class's constant pool.
const ConstantsField = "<resolved_references>"

// RecordHeader is the size of a record's tag, time and length.
const RecordHeader = 9

// The tags of what a segment holds, besides roots.
const (
	TagClass          = 0x20
	TagInstance       = 0x21
	TagObjectArray    = 0x22
	TagPrimitiveArray = 0x23

	// Only Android writes these.
	TagUnreachable      = 0x90
	TagArrayWithoutData = 0xc3
	TagHeapInfo         = 0xfe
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

	// Only Android has these.
	RootInternedString   RootKind = 0x89
	RootFinalizing       RootKind = 0x8a
	RootDebugger         RootKind = 0x8b
	RootReferenceCleanup RootKind = 0x8c
	RootVMInternal       RootKind = 0x8d
	RootJNIMonitor       RootKind = 0x8e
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

// letters has the first letter of each type's descriptor.
const letters = "??L?ZCFDBSIJ?"

// TypeOf returns the type whose descriptor begins with a letter.
func TypeOf(letter byte) Type {
	if t := strings.IndexByte(letters[Boolean:Long+1], letter); t >= 0 {
		return Boolean + Type(t)
	}
	return Reference
}

// Letter returns the first letter of the type's descriptor, or '?' for a damaged type.
func (t Type) Letter() byte { return letters[min(t, Long+1)] }

// Width returns the bytes of a value, given those of a reference. It is zero for a damaged type.
func (t Type) Width(reference int) int {
	if t == Reference {
		return reference
	}
	return int(primitiveWidths[t])
}

var primitiveWidths = [256]uint8{Boolean: 1, Char: 2, Float: 4, Double: 8, Byte: 1, Short: 2, Int: 4, Long: 8}

// ID returns the id at the start of data. HotSpot's id of an object is its address.
func (f *File) ID(data []byte) mem.Addr {
	if f.IDSize == 8 {
		return mem.Addr(binary.BigEndian.Uint64(data))
	}
	return mem.Addr(binary.BigEndian.Uint32(data))
}

func u32(data []byte) uint32 { return binary.BigEndian.Uint32(data) }

// span is a stretch of the file.
type span struct{ start, end int }

func (s span) size() int { return s.end - s.start }
