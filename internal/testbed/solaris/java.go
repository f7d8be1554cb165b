package solaris

import "slices"

// The constant pool of class Shop, which all methods share. Entry 1 refers to a method that takes an int.
const (
	poolMethodRef, poolNameAndType, poolDescriptor, poolSourceFile = 1, 2, 3, 4
	poolSize                                                       = 128
)

func (j *JVM) symbol(text string) Addr {
	return j.Heap.Add(j.Struct(uint16(len(text)), uint16(1), []byte(text)))
}

func (j *JVM) defineClass() {
	const tagMethodRef, tagNameAndType, upper = 10, 12, 16
	j.tags = j.Heap.Add(j.Struct(int32(poolSize), []byte{0, tagMethodRef, tagNameAndType}, make([]byte, poolSize)))
	j.Cache = j.New("ConstantPoolCache", Fields{"_length": 1}, j.encode("ConstantPoolCacheEntry", Fields{"_indices": poolMethodRef}))
	j.pool = j.New("ConstantPool", Fields{"_tags": j.tags, "_cache": j.Cache, "_length": poolSize}, make([]byte, poolSize*j.Word))
	// Such an entry is an int at the start of its word.
	j.Put(j.poolEntry(poolMethodRef), j.Struct(uint32(poolNameAndType<<upper)))
	j.Put(j.poolEntry(poolNameAndType), j.Struct(uint32(poolDescriptor<<upper)))
	j.constants = poolNameAndType
	j.text("(I)V")
	j.text("Shop.java")
	j.class = j.New("InstanceKlass", Fields{
		"_layout_helper": 2 * j.Word, "_name": j.symbol("Shop"), "_constants": j.pool,
		"_fields": j.Heap.Add(make([]byte, 8)), "_source_file_name_index": poolSourceFile,
	})
	j.Set(j.pool, "ConstantPool", "_pool_holder", j.class)
}

func (j *JVM) poolEntry(index Addr) Addr { return j.pool + j.types["ConstantPool"].size + index*j.Word }

// text adds a constant to the pool, and returns its index.
func (j *JVM) text(text string) Addr {
	const tagUTF8 = 1
	j.constants++
	j.Put(j.tags+4+j.constants, []byte{tagUTF8})
	j.Put(j.poolEntry(j.constants), j.Words(j.symbol(text)))
	return j.constants
}

// NewShop returns a new object.
func (j *JVM) NewShop() Addr {
	return j.New("oopDesc", Fields{"_mark": 1, "_metadata._klass": j.class})
}

// Method is a static method of Shop.
type Method struct {
	Addr, Code Addr
}

// CallBCI is where each method that is not native makes its call. It then holds a lock on its second
// argument, and has the int 7 below the call's own argument. That is on the line after its first.
const CallBCI = 5

// Define adds the method "void name(int count, Shop lock)".
func (j *JVM) Define(name string, line byte, native bool) Method {
	const static, nativeFlag, hasLines, hasVariables = 0x8, 0x100, 1, 4
	access, flags := Addr(static), Addr(hasLines|hasVariables)
	// aload_1, monitorenter, bipush 7, iload_0, invokestatic, iload_0, pop2, aload_1, monitorexit, return
	code := []byte{0x2b, 0xc2, 0x10, 7, 0x1a, 0xb8, 0, 0, 0x1a, 0x58, 0x2b, 0xc3, 0xb1}
	lines := []byte{0xff, 0, line << 1, CallBCI<<3 | 1, 0}
	variables := j.Struct([]uint16{0, 13, uint16(j.text("count")), uint16(j.text("I")), 0, 0})
	variables = slices.Concat(variables, j.Struct([]uint16{0, 13, uint16(j.text("lock")), uint16(j.text("LShop;")), 0, 1, 2}))
	if native {
		access, flags, code, lines, variables = access|nativeFlag, 0, nil, nil, nil
	}
	header := j.types["ConstMethod"].size
	size := alignUp(header+Addr(len(code)+len(lines)+len(variables)), j.Word)
	body := j.New("ConstMethod", Fields{
		"_constants": j.pool, "_constMethod_size": size / j.Word, "_flags": flags, "_code_size": Addr(len(code)),
		"_name_index": j.text(name), "_signature_index": j.text("(ILShop;)V"), "_max_locals": 2,
	}, code, lines, make([]byte, size-header-Addr(len(code)+len(lines)+len(variables))), variables)
	return Method{j.New("Method", Fields{"_constMethod": body, "_access_flags": access}), body + header}
}

// Interpret calls a method from where the thread stands, and runs it in the interpreter up to its own
// call. The interpreter makes room for the locals by lowering its caller's sp.
func (j *JVM) Interpret(t *Thread, method Method, count int32, lock Addr) {
	const extension, frameWords, vmWords = 4, 40, 6
	locals := t.Top.SP + 23*j.Word
	t.O[5] = t.Top.SP - j.Bias
	t.Top.SP -= extension * j.Word
	j.Put(locals-j.Word, j.Struct(Long(lock), count)) // an int lies at the start of its slot
	t.Call(j.Return-8, frameWords)
	monitors := j.FP(t.Top) - (vmWords+2)*j.Word
	j.Put(monitors-2*j.Word, slices.Concat(j.intSlot(count), j.intSlot(7), j.Words(1, lock)))
	t.Top.L = [8]Addr{monitors - 3*j.Word, method.Code + CallBCI, method.Addr, locals, monitors, 0, j.Cache}
}

// InterpretNative is Interpret for a native method, and returns the anchor that it leaves. The interpreter
// opens a second window, from which it calls first a handler that passes the arguments, and then the function.
// The anchor names the outer window, and has the address of the first of those calls.
func (j *JVM) InterpretNative(t *Thread, method Method, lock Addr) (sp, pc Addr) {
	const handlerCall, nativeCall = 20, 28
	j.Interpret(t, method, 0, lock)
	outer := t.Top
	outer.L[1] = 0 // it has no bytecode
	t.save((j.FP(outer) - outer.SP) / j.Word)
	t.Top.L[2], t.Top.L[3], t.Top.I[7] = method.Addr, outer.L[3], j.nativeEntry+handlerCall
	t.PC = j.nativeEntry + nativeCall
	return outer.SP, j.nativeEntry + handlerCall
}

func (j *JVM) intSlot(value int32) []byte { return append(j.Struct(value), make([]byte, j.Word-4)...) }

// Compiled is a method's machine code.
type Compiled struct {
	// Entry is its first instruction. Call and HandleCall are those of an ordinary call and of a method handle's.
	Entry, Call, HandleCall Addr
	// Deopt and HandleDeopt are the handlers to which those calls return once the frame is deoptimized.
	Deopt, HandleDeopt Addr
}

// The layout of a compiled frame, in words.
const (
	CompiledWords = 32
	// CountSlot holds the first local of the outer method, and OriginalPCSlot a deoptimized frame's pc.
	CountSlot      = 26
	OriginalPCSlot = 28
)

// unsigned5 encodes numbers for a compressed stream.
func unsigned5(values ...Addr) (data []byte) {
	for _, value := range values {
		for ; value >= 192; value >>= 6 {
			value -= 192
			data = append(data, byte(192+value%64))
		}
		data = append(data, byte(value))
	}
	return data
}

// Compile adds the code of a method with another inlined. The outer one keeps its count on the stack, and the inner in l1.
func (j *JVM) Compile(outer, inner Method) Compiled {
	const normal, intInLong, inRegister, offsetShift, l1 = 1, 3, 16, 5, 17
	code := Code(Nop, Save, Call, Nop, Call, Nop, Ret, Restore, Call, Nop, Nop, Nop, Nop, Nop)
	scopes := []byte{0xff}
	add := func(values ...Addr) Addr {
		scopes = append(scopes, unsigned5(values...)...)
		return Addr(len(scopes) - len(unsigned5(values...)))
	}
	registerKind := map[Addr]Addr{4: normal, 8: intInLong}[j.Word]
	outerLocals := add(2, 0, CountSlot*j.Word/4<<offsetShift|normal, 0, 0)
	innerLocals := add(2, 0, 2*l1<<offsetShift|inRegister|registerKind, 0, 0)
	scope := add(add(0, 1, CallBCI+1, outerLocals, 0, 0), 2, CallBCI+1, innerLocals, 0, 0)
	scopes = append(scopes, make([]byte, -len(scopes)&7)...)
	site := func(pc, flags Addr) []byte {
		return j.encode("PcDesc", Fields{"_pc_offset": pc, "_scope_decode_offset": scope, "_flags": flags})
	}
	metadata, sites := j.Words(outer.Addr, inner.Addr), slices.Concat(site(16, 0), site(24, 2))
	header := j.types["nmethod"].size
	tables := header + Addr(len(code))
	sitesAt := tables + Addr(len(metadata)+len(scopes))
	start := j.addBlob("nmethod", "nmethod", Fields{
		"_frame_size": CompiledWords, "_frame_complete_offset": 8, "_method": outer.Addr, "_comp_level": 4, "_entry_bci": 1<<32 - 1,
		"_stub_offset": header + 32, "_exception_offset": header + 32, "_deoptimize_offset": header + 40, "_deoptimize_mh_offset": header + 48,
		"_orig_pc_offset": OriginalPCSlot * j.Word, "_oops_offset": tables, "_metadata_offset": tables,
		"_scopes_data_offset": tables + Addr(len(metadata)), "_scopes_pcs_offset": sitesAt, "_dependencies_offset": sitesAt + Addr(len(sites)),
	}, code, slices.Concat(metadata, scopes, sites))
	return Compiled{Entry: start, Call: start + 8, HandleCall: start + 16, Deopt: start + 40, HandleDeopt: start + 48}
}
