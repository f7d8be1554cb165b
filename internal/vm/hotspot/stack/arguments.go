package stack

import (
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// Argument is a reference that a frame is passing to a method that has no frame yet.
type Argument struct {
	Object mem.Addr
	// Uncertain says that the call may not pass it, so that its place holds something stale.
	Uncertain bool
}

// floatArgumentRegisters is the same on x86-64 and arm64.
const floatArgumentRegisters = 8

// Arguments returns the references that a compiled frame passes while the VM looks for the callee, which
// can last as long as a class's initializer. No map lists them. If the stub has not saved their registers,
// it fails with ErrBetweenSites.
func (a *Activation) Arguments() ([]Argument, error) {
	compiled, stub := a.callOfStub()
	if stub == nil || !resolvesCall(stub.Name) && !strings.Contains(stub.Name, "static_call") {
		return nil, nil
	}
	caller := compiled.Scopes[0]
	state, err := a.kindsAt(caller.Position)
	if err != nil {
		return nil, err
	}
	registers := a.registers.arguments
	if !state.Calls || registers == nil {
		return nil, ErrBetweenSites
	}
	var arguments []Argument
	r, kinds := a.memory.Reader(), state.Stack[len(state.Stack)-state.Consumed:]
	for i, at := range argumentLocations(kinds, registers, a.memory.WordSize) {
		if kinds[i] != bytecode.Reference {
			continue
		}
		if a.slotOf(at) == 0 {
			return nil, ErrBetweenSites
		}
		// A method handle's linker takes its target last. A compiler that knows the target leaves it out.
		uncertain := i == len(kinds)-1 && strings.HasPrefix(caller.Method.Class.Name, "java.lang.invoke.")
		own := r
		if uncertain {
			own = a.memory.Reader()
		}
		arguments = append(arguments, Argument{a.loadReference(own, at, false), uncertain})
	}
	return arguments, r.Err()
}

// callOfStub returns the code of a compiled frame at a safepoint, and the stub that it has called, or else nil.
func (a *Activation) callOfStub() (compiled *Compiled, stub *Stub) {
	if compiled, _ = a.frame.Code.(*Compiled); compiled != nil && compiled.Exact && a.younger != nil {
		stub, _ = a.younger.Code.(*Stub)
	}
	return compiled, stub
}

// argumentLocations returns where compiled code passes each slot that is not a floating-point number in a register.
func argumentLocations(kinds []bytecode.Kind, registers []code.Register, word mem.Offset) []code.Location {
	locations := make([]code.Location, len(kinds))
	floats, onStack := 0, mem.Offset(0)
	for i, kind := range kinds {
		switch isFloat := kind == bytecode.Float || kind == bytecode.Double; {
		case kind == bytecode.Upper:
		case isFloat && floats < floatArgumentRegisters:
			floats++
		case !isFloat && len(registers) > 0:
			locations[i], registers = code.Location{InRegister: true, Register: registers[0]}, registers[1:]
		default:
			locations[i], onStack = code.Location{Offset: onStack}, onStack+word
		}
	}
	return locations
}

// ArgumentsEnd returns the address below which lie all that the frame may be passing on the stack.
func (a *Activation) ArgumentsEnd() mem.Addr {
	calls := AppendPositions(nil, a.frame.Code)
	if len(calls) == 0 {
		return a.SP()
	}
	state, err := a.kindsAt(calls[0])
	if err != nil || !state.Calls {
		return a.SP()
	}
	slots := mem.Offset(state.Consumed)
	if _, compiled := a.frame.Code.(*Compiled); compiled {
		slots = max(slots-mem.Offset(len(a.registers.arguments)), 0)
	}
	return a.UnextendedSP().Add(slots * a.memory.WordSize)
}

// Passing returns the object that a stub keeps for this compiled frame: the receiver of the call that it
// resolves, or the result of the one that has just returned to a safepoint.
func (a *Activation) Passing() (role string, value Value, ok bool) {
	compiled, stub := a.callOfStub()
	if stub == nil {
		return "", Value{}, false
	}
	state, err := a.kindsAt(compiled.Scopes[0].Position)
	if err != nil || !state.Calls {
		return "", Value{}, false
	}
	at := code.Location{InRegister: true}
	switch {
	case stopsAtPoll(stub.Name) && state.Result == bytecode.Reference && a.followsCall(compiled.Site.PC):
		role, at.Register = "result", a.registers.result
	case resolvesCall(stub.Name) && state.HasReceiver:
		role, at.Register = "receiver", a.registers.receiver
	default:
		return "", Value{}, false
	}
	return role, a.recorded(code.Value{Form: code.Reference, Location: at}), a.slotOf(at) != 0
}

// resolvesCall reports whether a stub finds the target of a call that has a receiver.
func resolvesCall(stub string) bool {
	return strings.Contains(stub, "virtual_call") || strings.Contains(stub, "ic_miss") || strings.Contains(stub, "wrong_method")
}

// EntryCall returns the method that the VM called in an entry frame, with the receiver that it passed.
// A JavaCallWrapper has these two just before its anchor.
func (a *Activation) EntryCall(entry *Entry) (*meta.Method, Value, error) {
	r, word := a.memory.Reader(), a.memory.WordSize
	receiver := entry.CallWrapper.Add(a.anchors.InWrapper - word)
	method, err := a.meta.Method(r.Ptr(receiver.Add(-word)))
	r.Fail(err)
	return method, a.interpretedSlot(receiver, bytecode.Reference), r.Err()
}
