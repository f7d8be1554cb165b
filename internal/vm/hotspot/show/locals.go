package show

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/stack"
)

// Local is a variable of a call with its slot.
type Local struct {
	Name string
	Role model.VariableRole
	// Descriptor is empty for a slot that no table or signature gives a type.
	Descriptor string
	Slot       int
}

// LocalsOf lists the variables that are in scope in a call, by slot. Without a local variable table
// these are the arguments, and the other slots that hold a value.
func LocalsOf(call *stack.Call) []Local {
	locals, firstFree := arguments(call)
	if !hasTable(call) {
		for slot, value := range call.Locals {
			isArgument := slices.ContainsFunc(locals, func(l Local) bool { return l.Slot == slot && bytecode.KindOf(l.Descriptor) == value.Kind })
			if value.Kind != bytecode.Unset && !isArgument {
				locals = append(locals, Local{Name: "slot" + strconv.Itoa(slot), Role: model.RoleLocal, Slot: slot})
			}
		}
		return locals
	}
	for _, variable := range call.Body.Variables {
		if call.BCI < variable.Start || call.BCI >= variable.End {
			continue
		}
		local := Local{Name: variable.Name, Role: model.RoleLocal, Descriptor: variable.Descriptor, Slot: variable.Slot}
		i := slices.IndexFunc(locals, func(l Local) bool { return l.Slot == variable.Slot })
		if i < 0 || variable.Slot >= firstFree {
			locals = append(locals, local)
			continue
		}
		if variable.Start == 0 {
			local.Role = locals[i].Role
		}
		locals[i] = local
	}
	slices.SortStableFunc(locals, func(a, b Local) int { return a.Slot - b.Slot })
	return locals
}

func hasTable(call *stack.Call) bool { return call.Body != nil && len(call.Body.Variables) > 0 }

// arguments lists the receiver and the parameters, and counts their slots.
func arguments(call *stack.Call) (locals []Local, slots int) {
	if !call.Method.Static {
		locals, slots = []Local{{Name: "this", Role: model.RoleThis, Descriptor: "L" + call.Method.Class.Name + ";"}}, 1
	}
	parameters, _ := bytecode.Split(call.Method.Descriptor)
	for i, descriptor := range parameters {
		name := "arg" + strconv.Itoa(i)
		if call.Body != nil && len(call.Body.Parameters) == len(parameters) {
			name = cmp.Or(call.Body.Parameters[i], name)
		}
		locals = append(locals, Local{Name: name, Role: model.RoleArgument, Descriptor: descriptor, Slot: slots})
		if slots++; bytecode.KindOf(descriptor).Wide() {
			slots++
		}
	}
	return locals, slots
}

var errReused = errors.New("dead, and its slot reused")

// Locals reads the variables of each of a frame's calls. The notes say what would have kept their names and values.
func (v *Reader) Locals(frame *stack.Activation) (calls [][]model.Variable, notes []string) {
	var unnamed, dropped bool
	for _, call := range frame.Calls() {
		variables := v.variablesOf(frame, &call)
		calls = append(calls, variables)
		unnamed = unnamed || len(variables) > 0 && call.Body != nil && !hasTable(&call) && !call.Method.Native
		dropped = dropped || slices.ContainsFunc(variables, func(variable model.Variable) bool {
			return errors.Is(variable.Value.Err, stack.ErrDead) || errors.Is(variable.Value.Err, stack.ErrBetweenSites)
		})
	}
	if unnamed {
		notes = append(notes, "Variables called argN or slotN are from classes with no local variable table; javac -g writes one.")
	}
	if dropped {
		notes = append(notes, "Compiled code keeps only the values that it still needs; -XX:CompileCommand=exclude,CLASS::METHOD keeps a method interpreted.")
	}
	return calls, notes
}

func (v *Reader) variablesOf(frame *stack.Activation, call *stack.Call) []model.Variable {
	locals := LocalsOf(call)
	variables := make([]model.Variable, len(locals))
	for i, local := range locals {
		value := stack.Value{Err: cmp.Or(call.Err, stack.ErrUnset)}
		if local.Slot < len(call.Locals) {
			value = call.Locals[local.Slot]
		}
		if value.Err == nil && local.Descriptor != "" && value.Kind != bytecode.KindOf(local.Descriptor) {
			value.Err = errReused
		}
		variables[i] = v.Variable(frame, local.Name, value, local.Descriptor)
		variables[i].Role = local.Role
	}
	return variables
}
