package meta

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type methodLayout struct {
	Size        mem.Offset      `vm:"sizeof Method"`
	Body        mem.Offset      `vm:"Method::_constMethod"`
	Access      mem.Offset      `vm:"Method::_access_flags"`
	AccessFlags vmstructs.Field `vm:"AccessFlags::_flags"`

	// A ConstMethod is followed by the bytecode, the line table, and further tables that count from its end.
	BodyHeader mem.Offset      `vm:"sizeof ConstMethod"`
	BodyWords  mem.Offset      `vm:"ConstMethod::_constMethod_size"`
	BodyFlags  vmstructs.Field `vm:"ConstMethod::_flags._flags|ConstMethod::_flags"`
	Constants  mem.Offset      `vm:"ConstMethod::_constants"`
	CodeSize   mem.Offset      `vm:"ConstMethod::_code_size"`
	Name       mem.Offset      `vm:"ConstMethod::_name_index"`
	Descriptor mem.Offset      `vm:"ConstMethod::_signature_index"`

	HasLines int64 `vm:"ConstMethodFlags::_misc_has_linenumber_table|ConstMethod::_has_linenumber_table"`
}

// maxBodySize is above what the class file format's limits on code and tables add up to.
const maxBodySize = 4 << 20

// Method is a Java method.
type Method struct {
	Addr  mem.Addr
	Class *Class
	Name  string
	// Descriptor is as the class file spells it: "(ILjava/lang/String;)V".
	Descriptor                   string
	Static, Synchronized, Native bool
	// Code is where the bytecode lies, as the VM has rewritten it.
	Code mem.Range
	// Pool is the address of the method's constant pool.
	Pool mem.Addr

	// body is the whole ConstMethod, and flags says which tables it has.
	body  mem.Range
	flags int64
	lines []lineEntry
}

// Position is a place in a method.
type Position struct {
	Method *Method
	// BCI is negative before the method's first bytecode, as while it takes its lock.
	BCI int
}

type lineEntry struct {
	bci, line int
}

func (m *Method) String() string { return m.Class.Name + "." + m.Name }

// Method reads the Method at addr. It fails on anything else.
func (m *Metadata) Method(addr mem.Addr) (*Method, error) {
	if method, ok := m.methods[addr]; ok {
		return method, nil
	}
	method, err := m.readMethod(addr)
	if err != nil {
		return nil, fmt.Errorf("method at %v: %w", addr, err)
	}
	m.memory.KeepWhole(mem.Span(addr, m.method.Size))
	m.memory.KeepWhole(method.body)
	m.methods[addr] = method
	return method, nil
}

func (m *Metadata) readMethod(addr mem.Addr) (*Method, error) {
	r := m.memory.Reader()
	body := r.Ptr(addr.Add(m.method.Body))
	pool := r.Ptr(body.Add(m.method.Constants))
	access := m.method.AccessFlags.Int(r, addr.Add(m.method.Access))
	method := &Method{
		Addr:         addr,
		Name:         m.PoolSymbol(r, pool, int(r.U16(body.Add(m.method.Name)))),
		Descriptor:   m.PoolSymbol(r, pool, int(r.U16(body.Add(m.method.Descriptor)))),
		Static:       access&accStatic != 0,
		Synchronized: access&accSynchronized != 0,
		Native:       access&accNative != 0,
		Code:         mem.Span(body.Add(m.method.BodyHeader), mem.Offset(r.U16(body.Add(m.method.CodeSize)))),
		Pool:         pool,
		body:         mem.Span(body, mem.Offset(r.U32(body.Add(m.method.BodyWords)))*m.memory.WordSize),
		flags:        m.method.BodyFlags.Int(r, body),
	}
	holder := r.Ptr(pool.Add(m.pool.Holder))
	if !strings.HasPrefix(method.Descriptor, "(") || method.Code.End > method.body.End || method.body.Size() > maxBodySize {
		r.Fail(errors.New("it is not a method"))
	}
	if method.flags&m.method.HasLines != 0 {
		method.lines = decodeLines(m.Stream(r.Bytes(method.Code.End, int(method.body.End.Sub(method.Code.End)))))
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	var err error
	method.Class, err = m.Class(holder)
	return method, err
}

// decodeLines reads a line table: steps in bytecode index and line, packed in one byte if they
// are small. It returns nothing if the table is damaged.
func decodeLines(s Stream) []lineEntry {
	const end, longForm = 0x00, 0xff
	var lines []lineEntry
	var entry lineEntry
	for {
		switch packed := int(s.U8()); packed {
		case end:
			if s.Err() != nil {
				return nil
			}
			return lines
		case longForm:
			entry.bci += int(s.Int())
			entry.line += int(s.Int())
		default:
			entry.bci += packed >> 3
			entry.line += packed & 7
		}
		lines = append(lines, entry)
	}
}

// NoBCI stands for a position in a method that is not known.
const NoBCI = -2

// Line returns the source line of a bytecode index, or zero if the class has no line numbers.
// NoBCI has one only in a method of one line.
func (m *Method) Line(bci int) int {
	if bci == NoBCI {
		if len(m.lines) == 0 || slices.ContainsFunc(m.lines, func(entry lineEntry) bool { return entry.line != m.lines[0].line }) {
			return 0
		}
		return m.lines[0].line
	}
	bci = max(bci, 0) // a synchronized method takes its lock before its first bytecode
	// The table is in the class file's order, which need not be sorted.
	var best lineEntry
	for _, entry := range m.lines {
		if entry.bci == bci {
			return entry.line
		}
		if entry.bci < bci && entry.bci >= best.bci {
			best = entry
		}
	}
	return best.line
}

type counterLayout struct {
	Profile     mem.Offset `vm:"Method::_method_data"`
	Counters    mem.Offset `vm:"Method::_method_counters"`
	Invocations mem.Offset `vm:"MethodCounters::_invocation_counter"`
	Loops       mem.Offset `vm:"MethodCounters::_backedge_counter"`
	CountShift  int64      `vm:"InvocationCounter::count_shift,optional"`
}

// Cold reports whether a method has no profile, and has run far too little for any compiler to take it up.
func (m *Metadata) Cold(method *Method) bool {
	// The lowest of the default thresholds are 100 calls with 2,000 turns of a loop, or 200 calls.
	const fewCalls, fewTurns, jdk8CountShift = 50, 1000, 3
	l, r := &m.counter, m.memory.Reader()
	counters, shift := r.Ptr(method.Addr.Add(l.Counters)), cmp.Or(l.CountShift, jdk8CountShift)
	cold := r.Ptr(method.Addr.Add(l.Profile)) == 0 && counters != 0 &&
		r.U32(counters.Add(l.Invocations))>>shift < fewCalls && r.U32(counters.Add(l.Loops))>>shift < fewTurns
	return cold && r.Err() == nil && m.counterErr == nil
}
