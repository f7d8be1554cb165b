package stack

import (
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// UnextendedSP returns the sp from which a compiled frame's offsets count.
func (a *Activation) UnextendedSP() mem.Addr { return a.sp(&a.frame.Regs) }

// RegisterName names a general register as the CPU's manual does, and any other as the VM does.
func (a *Activation) RegisterName(register code.Register) string {
	if reg, general := a.convention.generalRegister(register); general {
		return a.cpu.RegName(reg)
	}
	return a.code.RegisterName(register)
}

// SavedRegister is a register of its caller that a stub keeps in its frame.
type SavedRegister struct {
	Name string
	Slot mem.Addr
}

// SavedRegisters lists the registers that a stub has saved. Each of the VM's numbers stands for 32 bits,
// so a register comes once for each part.
func (a *Activation) SavedRegisters() []SavedRegister {
	stub, ok := a.frame.Code.(*Stub)
	if !ok || stub.Blob == nil || a.frame.Interrupted {
		return nil
	}
	oopMap, err := a.stubMap(stub.Blob, a.frame.Regs.PC)
	if err != nil {
		return nil
	}
	var saved []SavedRegister
	for register, offset := range oopMap.Saved {
		if offset%a.memory.WordSize == 0 {
			saved = append(saved, SavedRegister{a.RegisterName(register), a.sp(&a.frame.Regs).Add(offset)})
		}
	}
	return saved
}

// Passing returns the object that a stub keeps for this compiled frame: the receiver of the call that it
// resolves, or the result of the one that has just returned to a safepoint.
func (a *Activation) Passing() (role string, value Value, ok bool) {
	compiled, isCompiled := a.frame.Code.(*Compiled)
	if !isCompiled || !compiled.Exact || a.younger == nil {
		return "", Value{}, false
	}
	stub, isStub := a.younger.Code.(*Stub)
	state, err := a.kindsAt(compiled.Scopes[0].Position)
	if !isStub || err != nil || !state.Calls {
		return "", Value{}, false
	}
	receiver, result := a.convention.callRegisters()
	at := code.Location{InRegister: true}
	switch {
	case stopsAtPoll(stub.Name) && state.Result == bytecode.Reference && a.followsCall(compiled.Site.PC):
		role, at.Register = "result", result
	case resolvesCall(stub.Name) && state.HasReceiver:
		role, at.Register = "receiver", receiver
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
	receiver := entry.CallWrapper.Add(a.anchor.InWrapper - word)
	method, err := a.meta.Method(r.Ptr(receiver.Add(-word)))
	r.Fail(err)
	return method, a.interpretedSlot(receiver, bytecode.Reference), r.Err()
}
