package code

import (
	"errors"
	"fmt"
	"math/bits"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type valueLayout struct {
	// Up to JDK 22 a compiled method records where its references are; then they begin its data.
	References vmstructs.Field `vm:"nmethod::_oops_offset|CodeBlob::_data_offset"`

	TypeMask    int64 `vm:"Location::TYPE_MASK"`
	WhereMask   int64 `vm:"Location::WHERE_MASK"`
	OffsetShift int64 `vm:"Location::OFFSET_SHIFT"`

	Invalid       int64 `vm:"Location::invalid"`
	Normal        int64 `vm:"Location::normal"`
	Oop           int64 `vm:"Location::oop"`
	NarrowOop     int64 `vm:"Location::narrowoop"`
	IntInLong     int64 `vm:"Location::int_in_long"`
	Long          int64 `vm:"Location::lng"`
	FloatInDouble int64 `vm:"Location::float_in_dbl"`
	Double        int64 `vm:"Location::dbl"`

	// merges says that C2 can remove objects whose allocations merge, which adds a flag to every
	// object's record. It came in JDK 22, and some vendors have it earlier.
	merges bool
	// ValueClasses is exported by the VMs that have such classes. They add a value to every object's record.
	ValueClasses mem.Offset `vm:"sizeof ValueKlass,optional"`
}

func (l *valueLayout) bind(tables *vmstructs.Tables) error {
	const mergesSince = 22
	l.merges = tables.Version.Feature >= mergesSince || tables.Flags.Has("ReduceAllocationMerges")
	return vmstructs.Bind(tables, l)
}

// Register is the VM's number for 32 bits of a machine register.
type Register int

// Location is a register, or a place in a compiled frame.
type Location struct {
	InRegister bool
	Register   Register
	// Offset counts from the frame's unextended sp.
	Offset mem.Offset
}

// stackSlotSize is the unit in which compilers count offsets in a frame.
const stackSlotSize = 4

// Form says how a scope records a value.
type Form uint8

// The forms of a value. Those from Bits32 to NarrowReference are at a Location.
const (
	Dead Form = iota
	Bits32
	Bits64
	IntInLong
	FloatInDouble
	Reference
	NarrowReference
	Constant32
	Constant64
	ConstantReference
	Removed
	// Opaque stands for a vector, and for the filler in a JVMCI compiler's arrays.
	Opaque
)

// Value is a scope's record of one slot. A long or double has two; on a 64-bit CPU the second holds all of it.
type Value struct {
	Form Form
	Location
	// Bits holds a number that is constant.
	Bits uint64
	// Root is where the compiled method keeps a constant reference, or zero for null.
	Root   mem.Addr
	Object *Object
}

// Object is one that escape analysis removed. Its values are those of a site, and may refer back to it.
type Object struct {
	// Mirror refers to the object's class.
	Mirror Value
	Fields []Value
	// Properties, from JDK 28, is zero if an object of a value class is null, and says how an array is laid out.
	Properties *Value

	// Where several allocations merge, Selector is the index of the candidate in use, or -1 for
	// an object that does exist, to which Allocated refers.
	Merged              bool
	Selector, Allocated Value
	Candidates          []Value
}

// Monitor is a lock that a scope holds.
type Monitor struct {
	// Lock is the place of the frame's BasicLock.
	Lock  Location
	Owner Value
	// Eliminated says that the compiler left the locking out, so that the object bears no trace of it.
	Eliminated bool
}

// State is what one call holds at a site.
type State struct {
	// Locals is empty where the compiler kept none.
	Locals, Expressions []Value
	// Monitors lists the oldest first.
	Monitors []Monitor
}

// States returns the state of each scope at a site.
func (c *Cache) States(blob *Blob, site Site, scopes []Scope) ([]State, error) {
	if c.valueErr != nil {
		return nil, c.valueErr
	}
	r := c.memory.Reader()
	d := &valueDecoder{
		Stream: c.meta.Stream(blob.Compiled.scopes), layout: &c.value, wordSize: c.memory.WordSize,
		roots: addressIn(r, c.value.References, blob.Addr, blob.Addr), objects: map[int]*Object{},
	}
	d.Fail(r.Err())
	d.valuesAt(site.Objects) // the scopes refer to these by number
	states := make([]State, len(scopes))
	for i, scope := range scopes {
		states[i] = State{Locals: d.valuesAt(scope.Locals), Expressions: d.valuesAt(scope.Expressions), Monitors: d.monitorsAt(scope.Monitors)}
	}
	if err := d.Err(); err != nil {
		return nil, fmt.Errorf("the values of %v at %v: %w", blob.Compiled.Method, site.PC, err)
	}
	return states, nil
}

// The tags of a ScopeValue, which the VM does not export.
const (
	tagLocation = iota
	tagInt
	tagReference
	tagLong
	tagDouble
	tagObject
	tagObjectID
	tagBox
	tagFiller
	tagMerge
)

// maxNesting bounds removed objects within removed objects.
const maxNesting = 1000

type valueDecoder struct {
	meta.Stream
	layout   *valueLayout
	wordSize mem.Offset
	roots    mem.Addr
	objects  map[int]*Object
	nesting  int
}

func (d *valueDecoder) valuesAt(at ScopeOffset) []Value {
	if at == 0 {
		return nil
	}
	d.MoveTo(int(at))
	return d.values()
}

func (d *valueDecoder) values() []Value {
	var values []Value
	for count := d.Uint(); count > 0 && d.Err() == nil; count-- {
		values = append(values, d.value())
	}
	return values
}

func (d *valueDecoder) monitorsAt(at ScopeOffset) []Monitor {
	if at == 0 {
		return nil
	}
	d.MoveTo(int(at))
	var monitors []Monitor
	for count := d.Uint(); count > 0 && d.Err() == nil; count-- {
		monitors = append(monitors, Monitor{Lock: d.located().Location, Owner: d.value(), Eliminated: d.U8() != 0})
	}
	return monitors
}

func (d *valueDecoder) value() Value {
	switch tag := d.Uint(); tag {
	case tagLocation:
		return d.located()
	case tagInt:
		return Value{Form: Constant32, Bits: uint64(uint32(d.Int()))}
	case tagLong:
		low, high := uint32(d.Int()), uint32(d.Int())
		return Value{Form: Constant64, Bits: uint64(high)<<32 | uint64(low)}
	case tagDouble: // reversed, so that round numbers are short
		high, low := bits.Reverse32(d.Uint()), bits.Reverse32(d.Uint())
		return Value{Form: Constant64, Bits: uint64(high)<<32 | uint64(low)}
	case tagReference:
		value := Value{Form: ConstantReference}
		if index := d.Uint(); index != 0 {
			value.Root = d.roots.Add(mem.Offset(index-1) * d.wordSize)
		}
		return value
	case tagObject, tagBox, tagMerge:
		return Value{Form: Removed, Object: d.object(tag == tagMerge)}
	case tagObjectID:
		object := d.objects[int(d.Uint())]
		if object == nil {
			d.Fail(errors.New("a removed object is not listed"))
		}
		return Value{Form: Removed, Object: object}
	case tagFiller:
		return Value{Form: Opaque}
	default:
		d.Fail(fmt.Errorf("unknown kind of value %d", tag))
		return Value{}
	}
}

func (d *valueDecoder) object(merged bool) *Object {
	object := &Object{Merged: merged}
	d.objects[int(d.Uint())] = object
	d.nesting++
	if d.nesting > maxNesting {
		d.Fail(errors.New("removed objects are nested without end"))
	}
	if merged {
		object.Selector, object.Allocated, object.Candidates = d.value(), d.value(), d.values()
	} else {
		if d.layout.merges {
			d.U8() // whether a scope refers to the object directly
		}
		object.Mirror = d.value()
		if d.layout.ValueClasses != 0 {
			object.Properties = new(d.value())
		}
		object.Fields = d.values()
	}
	d.nesting--
	return object
}

func (d *valueDecoder) located() Value {
	l, packed := d.layout, int64(d.Uint())
	value := Value{Form: l.form(packed & l.TypeMask)}
	if number := packed >> l.OffsetShift; packed&l.WhereMask != 0 {
		value.InRegister, value.Register = true, Register(number)
	} else {
		value.Offset = mem.Offset(number) * stackSlotSize
	}
	return value
}

func (l *valueLayout) form(locationType int64) Form {
	switch locationType {
	case l.Invalid:
		return Dead
	case l.Normal:
		return Bits32
	case l.Long, l.Double:
		return Bits64
	case l.IntInLong:
		return IntInLong
	case l.FloatInDouble:
		return FloatInDouble
	case l.Oop:
		return Reference
	case l.NarrowOop:
		return NarrowReference
	default:
		return Opaque
	}
}
