package meta

import (
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type bodyLayout struct {
	MaxLocals mem.Offset `vm:"ConstMethod::_max_locals"`

	ClassMethods mem.Offset      `vm:"InstanceKlass::_methods"`
	MethodNumber vmstructs.Field `vm:"ConstMethod::_method_idnum,optional"`

	HasThrows     int64 `vm:"ConstMethodFlags::_misc_has_checked_exceptions|ConstMethod::_has_checked_exceptions"`
	HasVariables  int64 `vm:"ConstMethodFlags::_misc_has_localvariable_table|ConstMethod::_has_localvariable_table"`
	HasHandlers   int64 `vm:"ConstMethodFlags::_misc_has_exception_table|ConstMethod::_has_exception_table"`
	HasGeneric    int64 `vm:"ConstMethodFlags::_misc_has_generic_signature|ConstMethod::_has_generic_signature"`
	HasParameters int64 `vm:"ConstMethodFlags::_misc_has_method_parameters|ConstMethod::_has_method_parameters"`

	HasMethodAnnotations    int64 `vm:"ConstMethodFlags::_misc_has_method_annotations|ConstMethod::_has_method_annotations"`
	HasParameterAnnotations int64 `vm:"ConstMethodFlags::_misc_has_parameter_annotations|ConstMethod::_has_parameter_annotations"`
	HasTypeAnnotations      int64 `vm:"ConstMethodFlags::_misc_has_type_annotations|ConstMethod::_has_type_annotations"`
	HasDefaultAnnotations   int64 `vm:"ConstMethodFlags::_misc_has_default_annotations|ConstMethod::_has_default_annotations"`

	Breakpoints         vmstructs.Field `vm:"InstanceKlass::_breakpoints,optional"`
	BreakpointBCI       mem.Offset      `vm:"BreakpointInfo::_bci,optional"`
	BreakpointOriginal  mem.Offset      `vm:"BreakpointInfo::_orig_bytecode,optional"`
	BreakpointName      mem.Offset      `vm:"BreakpointInfo::_name_index,optional"`
	BreakpointSignature mem.Offset      `vm:"BreakpointInfo::_signature_index,optional"`
	BreakpointNext      mem.Offset      `vm:"BreakpointInfo::_next,optional"`

	// The operands of rewritten bytecodes are indices into the pool's cache. Up to JDK 20 it has one
	// array of entries, which follows it; then call sites get their own, and in 22 fields and methods.
	Cache        mem.Offset      `vm:"ConstantPool::_cache"`
	CacheHeader  mem.Offset      `vm:"sizeof ConstantPoolCache"`
	EntrySize    mem.Offset      `vm:"sizeof ConstantPoolCacheEntry,optional"`
	EntryIndices mem.Offset      `vm:"ConstantPoolCacheEntry::_indices,optional"`
	Sites        vmstructs.Field `vm:"ConstantPoolCache::_resolved_indy_entries,optional"`
	SiteSize     mem.Offset      `vm:"sizeof ResolvedIndyEntry,optional"`
	SiteIndex    mem.Offset      `vm:"ResolvedIndyEntry::_cpool_index,optional"`
	Fields       vmstructs.Field `vm:"ConstantPoolCache::_resolved_field_entries,optional"`
	FieldSize    mem.Offset      `vm:"sizeof ResolvedFieldEntry,optional"`
	FieldIndex   mem.Offset      `vm:"ResolvedFieldEntry::_cpool_index,optional"`
	Methods      vmstructs.Field `vm:"ConstantPoolCache::_resolved_method_entries,optional"`
	MethodSize   mem.Offset      `vm:"sizeof ResolvedMethodEntry,optional"`
	MethodIndex  mem.Offset      `vm:"ResolvedMethodEntry::_cpool_index,optional"`
}

// Body is a method's bytecode with the tables that say how it uses its frame.
type Body struct {
	// Code is as the VM has rewritten it, but without a debugger's breakpoints.
	Code      []byte
	MaxLocals int
	Handlers  []classfile.Handler
	// Variables is the local variable table, which only javac -g writes.
	Variables []Variable
	// Parameters has the names that javac -parameters writes. Some may be empty.
	Parameters []string
}

// Variable names a slot for the bytecodes in [Start, End).
type Variable struct {
	Name, Descriptor string
	Slot, Start, End int
}

// Body reads a method's bytecode and tables.
func (m *Metadata) Body(method *Method) (*Body, error) {
	r := m.memory.Metadata().Reader()
	r.Fail(m.bodyErr)
	body := &Body{Code: m.readCode(r, method), MaxLocals: int(r.U16(method.body.Start.Add(m.body.MaxLocals)))}
	tables := m.readBodyTables(r, method)
	text := func(index uint16) string {
		if index == 0 {
			return ""
		}
		return m.PoolSymbol(r, method.Pool, int(index))
	}
	for row := range slices.Chunk(tables.parameters, parameterColumns) {
		body.Parameters = append(body.Parameters, text(row[0]))
	}
	body.Handlers = tables.handlers
	for row := range slices.Chunk(tables.variables, variableColumns) {
		start, length, name, descriptor, slot := int(row[0]), int(row[1]), row[2], row[3], int(row[5])
		body.Variables = append(body.Variables, Variable{Name: text(name), Descriptor: text(descriptor), Slot: slot, Start: start, End: start + length})
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("the tables of %v: %w", method, err)
	}
	return body, nil
}

// annotationKind numbers a method's kinds of annotation, in the order of their pointers from the ConstMethod's end.
type annotationKind int

const (
	methodAnnotations annotationKind = iota
	parameterAnnotations
	typeAnnotations
	defaultAnnotations
	annotationKinds
)

// The widths of a method's tables. Their columns are the class file's, but a variable has its signature before its slot.
const parameterColumns, handlerColumns, variableColumns = 2, 4, 6

// bodyTables is what follows a method's bytecode and lines.
type bodyTables struct {
	// annotations and signature are the addresses of a pointer and of an index, or zero.
	annotations                   [annotationKinds]mem.Addr
	signature                     mem.Addr
	parameters, throws, variables []uint16
	handlers                      []classfile.Handler
}

// readBodyTables reads backwards from the end of the ConstMethod. Each table is followed by its length.
func (m *Metadata) readBodyTables(r *mem.Reader, method *Method) (tables bodyTables) {
	const short = 2
	l, end := &m.body, method.body.End
	for kind, flag := range [annotationKinds]int64{l.HasMethodAnnotations, l.HasParameterAnnotations, l.HasTypeAnnotations, l.HasDefaultAnnotations} {
		if method.flags&flag != 0 {
			end = end.Add(-m.memory.WordSize)
			tables.annotations[kind] = end
		}
	}
	if method.flags&l.HasGeneric != 0 {
		end -= short
		tables.signature = end
	}
	table := func(flag int64, columns int) []uint16 {
		size := 0
		if method.flags&flag != 0 {
			size = int(r.U16(end-short)) * columns * short
			end = end.Add(-mem.Offset(short + size))
		}
		if end < method.Code.End {
			r.Fail(errors.New("they overlap the bytecode"))
		}
		return r.Units(end, true, size/short)
	}
	tables.parameters = table(l.HasParameters, parameterColumns)
	tables.throws = table(l.HasThrows, 1)
	for row := range slices.Chunk(table(l.HasHandlers, handlerColumns), handlerColumns) {
		tables.handlers = append(tables.handlers, classfile.Handler{Start: int(row[0]), End: int(row[1]), Target: int(row[2]), Class: classfile.Index(row[3])})
	}
	tables.variables = table(l.HasVariables, variableColumns)
	return tables
}

// readCode returns a copy of a method's bytecode, without a debugger's breakpoints.
func (m *Metadata) readCode(r *mem.Reader, method *Method) []byte {
	const breakpoint = 0xca
	l, code := &m.body, slices.Clone(r.Bytes(method.Code.Start, int(method.Code.Size())))
	if !l.Breakpoints.Present {
		return code
	}
	name, descriptor := r.U16(method.body.Start.Add(m.method.Name)), r.U16(method.body.Start.Add(m.method.Descriptor))
	for record := range vmstructs.Chain(r, l.Breakpoints.Ptr(r, method.Class.Addr), l.BreakpointNext) {
		bci := int(r.U32(record.Add(l.BreakpointBCI)))
		ofMethod := r.U16(record.Add(l.BreakpointName)) == name && r.U16(record.Add(l.BreakpointSignature)) == descriptor
		if ofMethod && bci < len(code) && code[bci] == breakpoint {
			code[bci] = byte(r.U32(record.Add(l.BreakpointOriginal)))
		}
	}
	return code
}

// Operand is a kind of index that a bytecode holds.
type Operand uint8

// The kinds of operand. All but the first count in the constant pool's cache.
const (
	ConstantOperand Operand = iota
	FieldOperand
	MethodOperand
	CallSiteOperand
)

// OperandDescriptor returns the type of the constant, field, method or call site that a method's bytecode names.
func (m *Metadata) OperandDescriptor(method *Method, operand Operand, index int) (string, error) {
	r := m.memory.Metadata().Reader()
	if operand != ConstantOperand {
		index = m.poolIndex(r, method.Pool, operand, index)
	}
	descriptor := m.poolDescriptor(r, method.Pool, index)
	return descriptor, r.Err()
}

// Code returns only the bytecode of a Body.
func (m *Metadata) Code(method *Method) ([]byte, error) {
	r := m.memory.Metadata().Reader()
	r.Fail(m.bodyErr)
	return m.readCode(r, method), r.Err()
}

// CalleeName returns the name of the method that a method's bytecode calls.
func (m *Metadata) CalleeName(method *Method, index int) (string, error) {
	r := m.memory.Metadata().Reader()
	nameAndType := m.poolPair(r, method.Pool, m.poolIndex(r, method.Pool, MethodOperand, index)) >> 16
	name := m.PoolSymbol(r, method.Pool, m.poolPair(r, method.Pool, nameAndType)&0xffff)
	return name, r.Err()
}

// poolPair reads a member's entry or a name-and-type. Both hold two indices, of which the upper leads to the type.
func (m *Metadata) poolPair(r *mem.Reader, pool mem.Addr, index int) int {
	return int(r.U32(pool.Add(m.pool.Size + mem.Offset(index)*m.memory.WordSize)))
}

func (m *Metadata) poolIndex(r *mem.Reader, pool mem.Addr, operand Operand, index int) int {
	l := &m.body
	cache := r.Ptr(pool.Add(l.Cache))
	array, size, field := l.Sites, l.SiteSize, l.SiteIndex
	switch operand {
	case FieldOperand:
		array, size, field = l.Fields, l.FieldSize, l.FieldIndex
	case MethodOperand:
		array, size, field = l.Methods, l.MethodSize, l.MethodIndex
	}
	if array.Present {
		return int(r.U16(array.Ptr(r, cache).Add(m.array.Pointers + mem.Offset(index)*size + field)))
	}
	return int(uint16(r.Word(cache.Add(l.CacheHeader + mem.Offset(index)*l.EntrySize + l.EntryIndices))))
}

func (m *Metadata) poolDescriptor(r *mem.Reader, pool mem.Addr, index int) string {
	switch tag := standardTag(r.U8(r.Ptr(pool.Add(m.pool.Tags)).Add(m.array.Bytes + mem.Offset(index)))); tag {
	case classfile.Integer, classfile.Float, classfile.Long, classfile.Double:
		return string("IFJD"[tag-classfile.Integer])
	case classfile.Fieldref, classfile.Methodref, classfile.InterfaceMethodref, classfile.Dynamic, classfile.InvokeDynamic:
		return m.PoolSymbol(r, pool, m.poolPair(r, pool, m.poolPair(r, pool, index)>>16)>>16)
	default:
		return "Ljava/lang/Object;"
	}
}
