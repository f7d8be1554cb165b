package callstack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/names"
	"corewalk/internal/vm/mono/threads"
)

// Unwinder knows the runtime's frames at one instant. It implements vm.ThreadReader.
type Unwinder struct {
	*engine.Engine
	loader  *loader.Loader
	code    *code.Map
	threads *threads.List

	sites       map[siteKey]*Site
	instances   map[instanceKey]*Site
	interpreter func() *interpreter
}

type siteKey struct {
	pc          mem.Addr
	interrupted bool
}

// NewUnwinder returns an Unwinder that has read nothing yet.
func NewUnwinder(e *engine.Engine, l *loader.Loader, codeMap *code.Map, list *threads.List) *Unwinder {
	return &Unwinder{
		Engine: e, loader: l, code: codeMap, threads: list, sites: map[siteKey]*Site{}, instances: map[instanceKey]*Site{},
		interpreter: sync.OnceValue(func() *interpreter {
			return &interpreter{Engine: e, loader: l, code: codeMap, methods: codeMap.InterpretedMethods(e.Module.Range)}
		}),
	}
}

// Threads implements vm.ThreadReader.
func (u *Unwinder) Threads() []model.Thread {
	list := make([]model.Thread, len(u.threads.All))
	for i, t := range u.threads.All {
		list[i] = t.Thread
		list[i].State = u.stateOf(t)
	}
	return list
}

func (u *Unwinder) stateOf(t *threads.Thread) model.ThreadState {
	switch pc := t.System.Regs.PC; {
	case u.code.At(pc) != nil || u.unlistedStub(pc, true) != nil:
		return model.StateRunning
	case t.Waiting || t.Suspended:
		const futexTimeout = 3
		if args, _ := u.Process.CPU.SystemCallArguments(&t.System.Regs); args[futexTimeout] != 0 && u.Process.CPU.InSystemCall(u.Memory, pc) {
			return model.StateTimedWaiting
		}
		return model.StateWaiting
	case !u.Module.Contains(pc):
		return model.StateNative
	case u.interpreter().inLoop(pc):
		return model.StateRunning
	default:
		return model.StateRuntime
	}
}

// VirtualThreads implements vm.ThreadReader. Mono has none.
func (u *Unwinder) VirtualThreads([]vm.Stack, *unwind.Walker) ([]vm.VirtualThread, error) {
	return nil, nil
}

// UnitAt returns the compiled or interpreted code that holds an address, or nil.
func (u *Unwinder) UnitAt(addr mem.Addr) *code.Unit {
	return cmp.Or(u.code.At(addr), u.interpreter().unitAt(addr))
}

// TraceOf returns the frames that an exception has recorded. Each has an address in its code, and then other words.
func (u *Unwinder) TraceOf(exception mem.Addr) (frames []unwind.Frame) {
	const maxWords = 3000
	r := u.Memory.Metadata().Reader()
	array := r.Ptr(u.loader.Field(r, exception, "_stackTrace"))
	words, _ := eglib.Words(u.Memory.Metadata(), array.Add(loader.ArrayData), int(min(r.Word(array.Add(loader.ArrayLength)), maxWords)))
	for _, pc := range words {
		if unit := u.UnitAt(pc); unit != nil && unit.Kind != model.FrameStub {
			frames = append(frames, unwind.Frame{Regs: arch.Regs{PC: pc}, FoundBy: model.FoundByRuntime, Code: &Site{Unit: unit, PC: pc, youngest: len(frames) == 0}})
		}
	}
	return frames
}

const fixFreedCode model.Fix = "no option recovers those frames; look for a delegate that native code was given, and that was collected while still in use"

// siteAt returns nil for a frame that does not run the runtime's code.
func (u *Unwinder) siteAt(frame *unwind.Frame) *Site {
	return memo.Get(u.sites, siteKey{frame.Regs.PC, frame.Interrupted}, func() *Site { return u.newSite(frame) })
}

func (u *Unwinder) newSite(frame *unwind.Frame) *Site {
	pc := frame.LookupPC()
	unit := u.code.At(pc)
	if unit == nil {
		unit = u.unlistedStub(pc, frame.Interrupted)
	}
	if unit == nil {
		return nil
	}
	if !frame.Interrupted {
		if _, found, err := u.Process.CPU.CallBefore(u.Memory, frame.Regs.PC); !found && err == nil && !unit.Freed {
			return nil // the walker says that the stack is damaged
		}
	}
	at := &Site{Unit: unit, PC: pc, atCall: !frame.Interrupted, youngest: frame.Interrupted, err: unit.Err}
	switch {
	case unit.Freed && (pc != unit.Code.Start || !frame.Interrupted):
		at.err = model.WithFix(fmt.Errorf("the code at %v was freed, and with it the layout of its frame", pc), fixFreedCode)
	case unit.Err == nil && !unit.Frameless && !unit.Freed:
		clauses, _ := unit.Clauses()
		for _, clause := range clauses {
			if clause.Entry == 0 {
				continue
			}
			if entry, ok := u.ABI.ClauseEntry(u.Memory, clause.Entry); ok {
				at.clauses = append(at.clauses, entry)
			}
		}
		program := u.ABI.Program(unit.Unwind)
		program.Mark, program.HasMark = unit.Epilog.Sub(unit.Code.Start), unit.Epilog != 0
		at.row, at.err = program.RowAt(pc.Sub(unit.Code.Start))
	}
	return at
}

// unlistedStub claims code that lies among the JIT's, but that it keeps no record of. Most are
// a few instructions each: they load a register or choose a target, and jump on.
func (u *Unwinder) unlistedStub(pc mem.Addr, interrupted bool) *code.Unit {
	mapping, mapped := u.Process.MappingAt(pc)
	if !mapped || !mapping.Execute || mapping.Path != "" || !u.code.Surrounds(mapping.Range) {
		return nil
	}
	unit := u.code.Trampoline(pc)
	if name, ok := u.ABI.DelegateStub(u.Memory, pc); ok {
		unit.Stub = name
		return unit
	}
	if name, extent, ok := u.ABI.FramedStub(u.Memory, pc); ok {
		unit.Stub, unit.Code = name, extent
		return unit
	}
	if !interrupted {
		return nil
	}
	if u.code.AmongDynamic(pc) {
		return u.code.FreedCode(mem.Span(pc-1, 2)) // where it started is not known
	}
	// One that asks the runtime for its target calls the common code for its kind.
	if in, err := u.Process.CPU.InstructionAt(u.Memory, pc); err == nil && in.Flow == arch.FlowCall {
		if common := u.code.At(in.Target); common != nil && strings.HasPrefix(common.Stub, "generic_") {
			unit.Stub = "specific_" + strings.TrimPrefix(common.Stub, "generic_")
		}
	}
	return unit
}

// withInstance returns a site that names the generic instance for which a frame runs shared code. Mono
// compiles List<T> once for all classes, and keeps in the frame what tells them apart.
func (u *Unwinder) withInstance(at *Site, frame *unwind.Frame) *Site {
	location := at.Unit.Context()
	// Between calls, a frame may be in its prologue, where the slot still holds something older.
	if location == nil || frame.Interrupted && !at.Unit.InBody(at.PC) {
		return at
	}
	where, err := Locate(u.Engine, location, frame)
	context := mem.Addr(0)
	if where.Register != nil {
		context = *where.Register
	} else if err == nil {
		context, err = u.Memory.Ptr(where.Addr)
	}
	if err != nil {
		return at
	}
	return memo.Get(u.instances, instanceKey{at, context}, func() *Site {
		special := new(*at)
		if special.Instance, special.described = u.instanceFor(at, context), nil; special.Instance == nil {
			return at
		}
		return special
	})
}

type instanceKey struct {
	at      *Site
	context mem.Addr
}

// instanceFor reads a context: an object, a class's vtable, or for a generic method a vtable followed
// by the method's arguments. Whichever it is, it must lead to the class that declares the method.
func (u *Unwinder) instanceFor(at *Site, context mem.Addr) *names.Method {
	shared, _ := at.Unit.Method()
	if shared == nil || shared.Token.IsNull() {
		return nil
	}
	class, err := u.loader.ClassOf(context)
	if err != nil && len(shared.Args) == 0 {
		class, err = u.loader.ClassOfVTable(context)
	}
	if err != nil {
		return nil
	}
	ancestors, _ := u.loader.Ancestors(class)
	declaring := slices.IndexFunc(ancestors, func(ancestor *loader.Class) bool {
		return ancestor.Is(shared.Class.Path.String()) && len(ancestor.Name.Args) == len(shared.Class.Args)
	})
	if declaring < 0 {
		return nil
	}
	instance := *shared
	instance.Class = ancestors[declaring].Name
	if len(shared.Args) > 0 {
		if instance.Args, err = u.loader.Arguments(context.Add(word)); err != nil || len(instance.Args) != len(shared.Args) {
			return nil
		}
	}
	return &instance
}
