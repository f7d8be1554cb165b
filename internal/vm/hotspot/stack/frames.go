// Package stack reads the frames of the code that HotSpot generates: interpreted and compiled
// methods, entry frames, stubs and adapters.
//
// A Layout is fixed for a VM, and opens Frames for one instant. That has two jobs. A Guide leads
// package unwind from each frame to its caller, and sets the frame's Code to an *Interpreted,
// *Compiled, *Entry or *Stub. An Activation then reads one walked frame's variables, monitors and
// references. What differs between CPUs is behind the interface convention.
//
// Three terms are HotSpot's own. An anchor records the last Java frame of a thread that has called the VM or native
// code. A frame's unextended sp is where its sp stood before an interpreted callee made room for its locals. A frozen
// frame is one of a virtual thread that lies in the heap, in a stack chunk.
package stack

import (
	"cmp"
	"sync"

	"corewalk/internal/arch"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/provenance"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type anchorLayout struct {
	InThread  mem.Offset      `vm:"JavaThread::_anchor"`
	InWrapper mem.Offset      `vm:"JavaCallWrapper::_anchor"`
	SP        mem.Offset      `vm:"JavaFrameAnchor::_last_Java_sp"`
	PC        mem.Offset      `vm:"JavaFrameAnchor::_last_Java_pc"`
	FP        vmstructs.Field `vm:"JavaFrameAnchor::_last_Java_fp,optional"`

	ThreadObject   vmstructs.Field `vm:"JavaThread::_threadObj"`
	CallStubReturn mem.Addr        `vm:"StubRoutines::_call_stub_return_address"`
}

// Layout holds what is fixed about frames in one VM.
type Layout struct {
	tables       *vmstructs.Tables
	cpu          *arch.CPU
	memory       *mem.Memory
	anchors      anchorLayout
	deopt        deoptLayout
	continuation continuationLayout
	// callStubReturn is where Java code returns to when the VM called it.
	callStubReturn mem.Addr
	newConvention  func(*Frames) convention
	registers      callRegisters
}

// NewLayout resolves the layouts.
func NewLayout(tables *vmstructs.Tables, cpu *arch.CPU) (*Layout, error) {
	l := &Layout{tables: tables, cpu: cpu, memory: tables.Memory}
	switch cpu.Name {
	case "amd64":
		l.newConvention, l.registers = newX86, x86Calls
	case "arm64":
		l.newConvention, l.registers = newARM64, arm64Calls
	case "sparc", "sparc64":
		l.newConvention, l.registers = newSPARC, sparcCalls
	default:
		return nil, model.Unsupported("HotSpot's frames on "+cpu.Name+" are not supported", vmstructs.FixUnknownBuild)
	}
	r := l.memory.Reader()
	r.Fail(cmp.Or(vmstructs.Bind(tables, &l.anchors), vmstructs.Bind(tables, &l.deopt), vmstructs.Bind(tables, &l.continuation)))
	l.callStubReturn = r.Ptr(l.anchors.CallStubReturn)
	return l, r.Err()
}

// convention is how frames are laid out on one CPU. In the registers of a Java frame, the sp is the unextended one.
type convention interface {
	// interpreted reads a frame whose pc is in the interpreter.
	interpreted(regs *arch.Regs, codelet *code.Codelet) (interpretedFrame, error)
	// callerOfSized returns the caller of a whole frame of that size.
	callerOfSized(regs *arch.Regs, size mem.Offset) (arch.Regs, error)
	// callerByInstructions returns the caller of a frame that may be stopped anywhere in a blob.
	callerByInstructions(regs *arch.Regs, blob *code.Blob) (arch.Regs, bool)
	// entry reads the frame in which the VM called Java code.
	entry(regs *arch.Regs) (callWrapper mem.Addr, caller arch.Regs, err error)
	// interpreterAreas finds the parts of an interpreted frame that is built.
	interpreterAreas(regs *arch.Regs) (Areas, error)
	// generalRegister translates the VM's number for the first half of a general register.
	generalRegister(register code.Register) (arch.Reg, bool)
	// anchorPC returns the pc of a frame whose anchor has only its sp.
	anchorPC(r *mem.Reader, sp mem.Addr) mem.Addr
	// returnedConstant returns the address that a C++ function gives back, if it does nothing else.
	returnedConstant(function mem.Addr) (mem.Addr, bool)
}

// callRegisters are those through which compiled code calls, by the VM's numbers.
type callRegisters struct {
	receiver, result code.Register
	// arguments take integers and references. It is nil if stubs don't list them as saved.
	arguments []code.Register
}

// interpretedFrame is what a convention reads from the interpreter's frame.
type interpretedFrame struct {
	method mem.Addr
	// built says that all the frame's slots are there, and callerOnly that not even its method is known.
	built, callerOnly bool
	// liveBCP is the register that holds the bytecode pointer while the interpreter itself runs,
	// and something else around calls. savedBCP is its copy in the frame.
	liveBCP, savedBCP mem.Addr
	caller            arch.Regs
}

// Frames reads the frames of one instant. Threads share its caches, so it is not safe for concurrent use.
type Frames struct {
	*Layout
	convention convention
	code       *code.Cache
	meta       *meta.Metadata
	objects    *oop.Objects
	threadAt   func(sp mem.Addr) mem.Addr

	compiled    map[mem.Addr]*Compiled // by the pc of a site
	interpreted map[interpreterState]*Interpreted
	javaReturns map[mem.Addr]bool
	// scratch spares an allocation for each frame of each virtual thread.
	scratch    arch.Regs
	homes      map[*meta.Class]classHome
	provenance *provenance.Reader
	loops      map[*meta.Method]*lang.Loops

	// These are what frames at the same place share about their values.
	chunks   map[mem.Addr][]chunkStack // by each page that they touch
	analyses map[*meta.Method]analysis
	kinds    map[meta.Position]*bytecode.State
	live     map[slotAt]bool
	states   map[code.Site][]code.State
	oopMaps  map[mem.Addr]*code.OopMap
	// Opcodes returns what the interpreter's own opcodes stand for.
	Opcodes func() bytecode.Rewritten
}

// Open returns a Frames with empty caches. threadAt returns the JavaThread whose stack holds an address, or zero.
func (l *Layout) Open(cache *code.Cache, objects *oop.Objects, threadAt func(sp mem.Addr) mem.Addr) *Frames {
	f := &Frames{
		Layout: l, code: cache, meta: objects.Meta, objects: objects, threadAt: threadAt,
		compiled:    map[mem.Addr]*Compiled{},
		interpreted: map[interpreterState]*Interpreted{},
		javaReturns: map[mem.Addr]bool{},
		homes:       map[*meta.Class]classHome{},
		provenance:  provenance.New(l.tables, objects),
		loops:       map[*meta.Method]*lang.Loops{},
		chunks:      map[mem.Addr][]chunkStack{}, analyses: map[*meta.Method]analysis{}, kinds: map[meta.Position]*bytecode.State{},
		live: map[slotAt]bool{}, states: map[code.Site][]code.State{}, oopMaps: map[mem.Addr]*code.OopMap{},
		Opcodes: sync.OnceValue(func() bytecode.Rewritten { return bytecode.RewrittenAs(cache.Interpreter.OwnBytecodes()) }),
	}
	f.convention = l.newConvention(f)
	return f
}

// Objects returns the reader of the objects that frames refer to.
func (f *Frames) Objects() *oop.Objects { return f.objects }

// ReturnedConstant returns the address that a C++ function gives back, if it does nothing else.
func (f *Frames) ReturnedConstant(function mem.Addr) (mem.Addr, bool) {
	return f.convention.returnedConstant(function)
}

// CalledVM reports whether a JavaThread has Java frames below the native code that it runs.
func (f *Frames) CalledVM(thread mem.Addr) bool {
	return f.readAnchor(thread.Add(f.anchors.InThread)) != nil
}

// sp returns the address at which a frame's own, unextended stack pointer stands.
func (f *Frames) sp(regs *arch.Regs) mem.Addr {
	sp, _ := regs.Get(f.cpu.SP)
	return sp.Add(f.cpu.StackBias + mem.Offset(regs.Extension))
}

func (f *Frames) setSP(regs *arch.Regs, sp mem.Addr) {
	regs.Set(f.cpu.SP, sp.Add(-f.cpu.StackBias-mem.Offset(regs.Extension)))
}
