package model

import "corewalk/internal/mem"

// DamageKind says which part of an object was overwritten.
type DamageKind string

// The kinds of damage.
const (
	// DamagedClass is the word of the header that names the object's class.
	DamagedClass DamageKind = "class"
	// DamagedMark is the word of the header that holds the object's lock and age.
	DamagedMark   DamageKind = "mark"
	DamagedLength DamageKind = "length"
	// DamagedReference is a field or element that leads out of the heap.
	DamagedReference DamageKind = "reference"
	// StaleReference is one that leads into the heap, where no object begins.
	StaleReference DamageKind = "stale_reference"
)

// HeapDamage is the object in the managed heap on which a process crashed.
type HeapDamage struct {
	Kind   DamageKind
	Object HeapObject
	// Found is what the damaged part holds.
	Found Junk
	// Field is the damaged reference. If it is stale, Target is where it leads, and Inside the object that covers that, or nil.
	Field  Referrer
	Target mem.Addr
	Inside *HeapObject
	// Before is the nearest intact object at a lower address, or nil. Gap counts the bytes between the two.
	Before *HeapObject
	Gap    mem.Offset
	// Overrun is nil unless Before is an array from whose end the damage may have come.
	Overrun *Overrun
}

// HeapObject is an object, with some of what refers to it.
type HeapObject struct {
	Addr mem.Addr
	// Type is spelled as in source. It is empty if the header no longer tells it.
	Type string
	// Length is nil unless the object is an array or a string, and that is intact.
	Length    *int64
	Referrers []Referrer
}

// Referrer is a field, an element or a root that holds a reference.
type Referrer struct {
	// Name is as in a path through the heap: "Shop.cart", "static Shop.CACHE" or "a JNI global reference".
	Name string
	// Holder is zero for a root or a static field.
	Holder mem.Addr
	// Declared is the type of what it may refer to, if that says more than "any object".
	Declared string
}

// Junk is what has taken the place of a word that the runtime needs.
type Junk struct {
	Value uint64
	Size  mem.Offset
	// Private says that the word is neither an address nor a filler. It can be part of a password, so Value is withheld.
	Private bool
}

// Overrun is a write past the end of an array.
type Overrun struct {
	Bytes mem.Offset
	// Traced says that one value fills all of those bytes. Otherwise the overrun is only likely, and Bytes is the least that it took.
	Traced bool
	Fill   byte
	// Longer says that the fill may go on.
	Longer bool
}

// MayComeFromDamage reports whether the crash is a bad access or a failed check, as the runtime meets on a damaged object.
func (c *Crash) MayComeFromDamage() bool {
	faulted := (c.Cause == CauseFault || c.Cause == CauseNullPointer) && c.Signal.Fault &&
		(c.Signal.IsMemory() || c.Signal.Name == "") // a log may not tell the two signals apart
	return faulted || c.Cause == CauseAssertion && c.Request == ""
}

// HeapClue is what a crash log shows of a damaged object: the runtime failed as it described a register.
type HeapClue struct {
	Register string
	// Addr is a place in the heap at which it found no object. If Field is set, it is the object whose field it could not follow.
	Addr  mem.Addr
	Field string
}
