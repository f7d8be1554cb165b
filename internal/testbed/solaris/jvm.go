package solaris

import (
	"debug/elf"
	"slices"
	"strconv"
	"strings"
)

// JVM is an imaginary HotSpot 8. A real one describes its own structures, so any layout will do for
// them. What is not described, such as frames and streams, follows HotSpot's sources.
type JVM struct {
	*Core
	Library *Object
	// The entries of the interpreter, and where the VM's own calls of Java code stand.
	Return, Bytecode, MethodEntry, CallStub Addr
	nativeEntry                             Addr
	// Cache is the constant pool cache.
	Cache Addr

	types    map[string]*vmType
	statics  map[string]Addr
	code     *Area
	segments Addr
	// constants counts the pool's entries.
	class, pool, tags, constants Addr
	newestThread                 Addr
}

type vmType struct {
	size    Addr
	offsets map[string]Addr
	kinds   map[string]string
}

// Fields holds the values of a structure's fields.
type Fields map[string]Addr

// structures lists each type with its fields. A field is a pointer unless its type follows a colon.
// A type that begins with another's name extends it.
const structures = `
	u1; u2 _:u2; int _:int; AccessFlags _flags:int
	oopDesc _mark _metadata._klass
	Symbol _length:u2 _refcount:u2 _body:u1
	Array<int> _length:int; Array<u1> _length:int _data:u1; Array<u2> _length:int _data:u2; Array<Method*> _length:int _data
	Klass _layout_helper:int _name _super _java_mirror
	InstanceKlass Klass _constants _methods _fields _source_file_name_index:u2
	ConstantPool _tags _cache _pool_holder _length:int
	ConstantPoolCache _length:int _constant_pool; ConstantPoolCacheEntry _indices _f1 _f2 _flags
	Method _constMethod _access_flags:int
	ConstMethod _constants _constMethod_size:int _flags:u2 _code_size:u2 _name_index:u2 _signature_index:u2 _max_locals:u2
	VirtualSpace _low _high_boundary; CodeHeap _memory:VirtualSpace _segmap:VirtualSpace _log2_segment_size:int
	GenericGrowableArray _len:int; GrowableArray<int> _len:int _data
	HeapBlock::Header _length _used:u1; HeapBlock HeapBlock::Header
	CodeBlob _name _size:int _frame_size:int _frame_complete_offset:int _code_offset:int _data_offset:int _oop_maps
	nmethod CodeBlob _method _comp_level:int _entry_bci:int _stub_offset:int _exception_offset:int _orig_pc_offset:int
		_deoptimize_offset:int _deoptimize_mh_offset:int _oops_offset:int _metadata_offset:int _scopes_data_offset:int
		_scopes_pcs_offset:int _dependencies_offset:int
	PcDesc _pc_offset:int _scope_decode_offset:int _obj_decode_offset:int _flags:int
	OopMapSet _om_count:int _om_data; OopMap _pc_offset:int _omv_count:int _omv_data_size:int _omv_data
	StubQueue _stub_buffer _queue_end:int; InterpreterCodelet _size:int _description
	JavaFrameAnchor _last_Java_sp _last_Java_pc _flags:int; JavaCallWrapper _thread _callee_method _receiver _anchor:JavaFrameAnchor
	OSThread _thread_id:int; NamedThread _name
	JavaThread _next _threadObj _osthread _thread_state:int _stack_base _stack_size _vframe_array_head _anchor:JavaFrameAnchor
	vframeArrayElement _method _bci:int; vframeArray _frames:int _elements:vframeArrayElement
	Flag _name _addr`

const statics = `Abstract_VM_Version::_s_vm_release Abstract_VM_Version::_s_internal_vm_info_string
	Abstract_VM_Version::_vm_major_version Abstract_VM_Version::_vm_minor_version Flag::flags Flag::numFlags
	Threads::_thread_list CodeCache::_heap AbstractInterpreter::_code StubRoutines::_call_stub_return_address
	Universe::_narrow_oop._base Universe::_narrow_oop._shift Universe::_narrow_klass._base Universe::_narrow_klass._shift
	vmSymbols::_symbols[0] VMRegImpl::stack0 VMRegImpl::regName[0]`

const constants = `_thread_new=2 _thread_in_native=4 _thread_in_vm=6 _thread_blocked=10 _thread_in_Java=8 FIELDINFO_TAG_SIZE=2
	ConstMethod::_has_linenumber_table=1 ConstMethod::_has_checked_exceptions=2 ConstMethod::_has_localvariable_table=4
	ConstMethod::_has_exception_table=8 ConstMethod::_has_generic_signature=16 ConstMethod::_has_method_parameters=32
	ConstMethod::_has_method_annotations=128 ConstMethod::_has_parameter_annotations=256
	ConstMethod::_has_type_annotations=512 ConstMethod::_has_default_annotations=1024
	PcDesc::PCDESC_is_method_handle_invoke=2
	Location::TYPE_MASK=15 Location::WHERE_MASK=16 Location::OFFSET_SHIFT=5 Location::invalid=0 Location::normal=1 Location::oop=2
	Location::int_in_long=3 Location::lng=4 Location::float_in_dbl=5 Location::dbl=6 Location::narrowoop=8
	OopMapValue::type_mask_in_place=31 OopMapValue::register_shift=5 OopMapValue::oop_value=1 OopMapValue::narrowoop_value=4
	OopMapValue::callee_saved_value=8 OopMapValue::derived_oop_value=16`

// LoadJVM adds libjvm.so, with an interpreter and an empty class Shop.
func (c *Core) LoadJVM() *JVM {
	j := &JVM{Core: c, Library: c.Load("/usr/jdk/jre/lib/server/libjvm.so"), types: map[string]*vmType{}, statics: map[string]Addr{}}
	j.layOut()
	j.describe()
	j.Put(j.statics["Abstract_VM_Version::_vm_major_version"], c.Struct(int32(25)))
	j.Put(j.statics["Abstract_VM_Version::_vm_minor_version"], c.Struct(int32(202)))
	j.setStatic("Abstract_VM_Version::_s_vm_release", c.Heap.Text("25.202-b08"))
	j.setStatic("Abstract_VM_Version::_s_internal_vm_info_string", c.Heap.Text("OpenJDK Server VM (25.202-b08) for solaris-sparc"))
	j.setStatic("VMRegImpl::stack0", 128)
	j.setFlags()
	j.generateCode()
	j.defineClass()
	return j
}

func (j *JVM) setStatic(name string, value Addr) { j.Put(j.statics[name], j.Words(value)) }

// setFlags lists the flags that choose layouts. The booleans are all off.
func (j *JVM) setFlags() {
	flags := map[string]Addr{"UseCompiler": 0}
	if j.Word == 8 {
		flags = map[string]Addr{"UseCompiler": 0, "UseCompressedOops": 0, "UseCompressedClassPointers": 0, "ObjectAlignmentInBytes": 8}
	}
	var table []byte
	for name, value := range flags {
		table = append(table, j.encode("Flag", Fields{"_name": j.Heap.Text(name), "_addr": j.Heap.Add(j.Words(value, 0))})...)
	}
	j.setStatic("Flag::flags", j.Heap.Add(table))
	j.setStatic("Flag::numFlags", Addr(len(flags)))
}

func (j *JVM) sizeOf(kind string) (size, align Addr) {
	if size, ok := map[string]Addr{"u1": 1, "u2": 2, "int": 4, "void*": j.Word}[kind]; ok {
		return size, size
	}
	return j.types[kind].size, j.Word
}

func (j *JVM) layOut() {
	for declaration := range strings.FieldsFuncSeq(strings.ReplaceAll(structures, "\n\t\t", " "), func(r rune) bool { return r == ';' || r == '\n' }) {
		words := strings.Fields(declaration)
		t := &vmType{offsets: map[string]Addr{}, kinds: map[string]string{}}
		for _, word := range words[1:] {
			name, kind, typed := strings.Cut(word, ":")
			if base := j.types[word]; base != nil {
				name, kind = word, word
			} else if !typed {
				kind = "void*"
			}
			size, align := j.sizeOf(kind)
			t.offsets[name], t.kinds[name] = alignUp(t.size, align), kind
			t.size = t.offsets[name] + size
		}
		j.types[words[0]] = t
		if words[0][0] < 'a' || len(words[0]) > 3 { // not a number
			t.size = alignUp(t.size, j.Word)
		}
	}
}

// describe exports the tables.
func (j *JVM) describe() {
	text := func(s string) Long { return Long(j.Library.Text(s)) }
	var fields, types, numbers [][]any
	for name, t := range j.types {
		types = append(types, []any{text(name), t.size, int32(min(strings.Count(name, "u"), 1))})
		for field, offset := range t.offsets {
			fields = append(fields, []any{text(name), text(field), text(t.kinds[field]), int32(0), offset, Long(0)})
		}
	}
	for name := range strings.FieldsSeq(statics) {
		owner, field, _ := strings.Cut(name, "::")
		j.statics[name] = j.Library.Add(make([]byte, 8))
		fields = append(fields, []any{text(owner), text(field), text("void*"), int32(1), uint64(0), Long(j.statics[name])})
	}
	for definition := range strings.FieldsSeq(constants) {
		name, digits, _ := strings.Cut(definition, "=")
		value, _ := strconv.Atoi(digits)
		numbers = append(numbers, []any{text(name), int32(value)})
	}
	j.exportTable("Struct", "TypeName FieldName TypeString IsStatic Offset Address", fields)
	j.exportTable("Type", "TypeName Size IsUnsigned", types)
	j.exportTable("IntConstant", "Name Value", numbers)
	j.exportTable("LongConstant", "Name Value", [][]any{{text("markOopDesc::hash_shift"), uint64(8)}})
}

func (j *JVM) exportTable(table, columns string, rows [][]any) {
	for i, column := range strings.Fields(columns) {
		offset := len(j.Struct(rows[0][:i+1]...)) - len(j.Struct(rows[0][i]))
		j.Library.Export("gHotSpotVM"+table+"Entry"+column+"Offset", j.Struct(uint64(offset)))
	}
	stride := alignUp(Addr(len(j.Struct(rows[0]...))), 8)
	data := make([]byte, Addr(len(rows)+1)*stride)
	for i, row := range rows {
		copy(data[Addr(i)*stride:], j.Struct(row...))
	}
	j.Library.Export("gHotSpotVM"+table+"EntryArrayStride", j.Struct(stride))
	j.Library.Export("gHotSpotVM"+table+"s", j.Words(j.Library.Add(data)))
}

// find follows a path such as "_anchor/_last_Java_sp" through a type and those that it extends.
func (j *JVM) find(kind, path string) (offset Addr, fieldKind string) {
	name, rest, nested := strings.Cut(path, "/")
	t := j.types[kind]
	if _, own := t.offsets[name]; !own {
		for base := range t.offsets {
			if j.types[base] != nil {
				return j.find(base, path)
			}
		}
		panic(kind + " has no field " + path)
	}
	if nested {
		offset, fieldKind = j.find(t.kinds[name], rest)
		return t.offsets[name] + offset, fieldKind
	}
	return t.offsets[name], t.kinds[name]
}

func (j *JVM) encode(kind string, fields Fields) []byte {
	data := make([]byte, j.types[kind].size)
	for path, value := range fields {
		offset, fieldKind := j.find(kind, path)
		size, _ := j.sizeOf(fieldKind)
		copy(data[offset:], j.Struct(value)[8-size:])
	}
	return data
}

// New puts a structure on the heap, followed by more bytes.
func (j *JVM) New(kind string, fields Fields, more ...[]byte) Addr {
	return j.Heap.Add(slices.Concat(append([][]byte{j.encode(kind, fields)}, more...)...))
}

// Set changes one field.
func (j *JVM) Set(addr Addr, kind, path string, value Addr) {
	offset, fieldKind := j.find(kind, path)
	size, _ := j.sizeOf(fieldKind)
	j.Put(addr+offset, j.Struct(value)[8-size:])
}

// Attach makes a thread a Java thread in native code, whose anchor has an unbiased sp and a pc that may be zero.
func (j *JVM) Attach(t *Thread, anchorSP, anchorPC Addr) {
	j.newestThread = j.New("JavaThread", Fields{
		"_next": j.newestThread, "_osthread": j.New("OSThread", Fields{"_thread_id": Addr(t.ID)}), "_thread_state": 4,
		"_stack_base": t.Stack.End(), "_stack_size": t.Stack.End() - t.Stack.Start,
		"_anchor/_last_Java_sp": anchorSP, "_anchor/_last_Java_pc": anchorPC, "_anchor/_flags": 1,
	})
	j.setStatic("Threads::_thread_list", j.newestThread)
}

const (
	segmentShift = 6
	codeSize     = 1 << 16
)

// addBlob puts a blob in the code heap, and returns where its code begins. The tables follow the code.
func (j *JVM) addBlob(kind, name string, fields Fields, code, tables []byte) Addr {
	header := j.types[kind].size
	fields["_name"], fields["_code_offset"], fields["_data_offset"] = j.Heap.Text(name), header, header+Addr(len(code))
	fields["_size"] = header + Addr(len(code)+len(tables))
	block := slices.Concat(j.encode("HeapBlock", Fields{"_used": 1}), j.encode(kind, fields), code, tables)
	block = append(block, make([]byte, -len(block)&(1<<segmentShift-1))...)
	addr := j.code.Add(block)
	for i := range len(block) >> segmentShift {
		j.Put(j.segments+(addr-j.code.Start)>>segmentShift+Addr(i), []byte{byte(i)})
	}
	return addr + j.types["HeapBlock"].size + header
}

func (j *JVM) generateCode() {
	j.code = j.Map(codeSize, elf.PF_R|elf.PF_W|elf.PF_X)
	j.segments = j.Heap.Add(slices.Repeat([]byte{0xff}, codeSize>>segmentShift))
	j.setStatic("CodeCache::_heap", j.New("CodeHeap", Fields{
		"_memory/_low": j.code.Start, "_memory/_high_boundary": j.code.End(), "_segmap/_low": j.segments, "_log2_segment_size": segmentShift,
	}))
	j.CallStub = j.addBlob("CodeBlob", "StubRoutines (1)", Fields{}, Code(Save, Call, Nop, Ret, Restore), nil) + 4
	j.setStatic("StubRoutines::_call_stub_return_address", j.CallStub+8)

	const codeletSize, codeAlignment = 128, 32
	const extend, setMethod, setLocals = 0x9c238003, 0xa4100005, 0xa6212008 // sub %sp,%g3,%sp; mov %g5,%l2; sub %g4,8,%l3
	entry := Code(extend, Save, setMethod, setLocals)
	start := alignUp(j.addBlob("CodeBlob", "Interpreter", Fields{}, make([]byte, 5*codeletSize), nil), codeAlignment)
	j.setStatic("AbstractInterpreter::_code", j.New("StubQueue", Fields{"_stub_buffer": start, "_queue_end": 4 * codeletSize}))
	codelet := func(name string, code []byte) Addr {
		j.Put(start, j.encode("InterpreterCodelet", Fields{"_size": codeletSize, "_description": j.Heap.Text(name)}))
		j.Put(start+codeAlignment, code)
		start += codeletSize
		return start - codeletSize + codeAlignment
	}
	j.Return, j.Bytecode = codelet("invoke return entry points", Code(Nop, Nop)), codelet("iload", Code(Nop, Nop))
	j.MethodEntry = codelet("method entry point (kind = zerolocals)", slices.Concat(entry, Code(Call, Nop)))
	j.nativeEntry = codelet("method entry point (kind = native)", slices.Concat(entry, Code(Save, Call, Nop, Call, Nop, Restore, Ret, Restore)))
}
