package show

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"corewalk/internal/lang/java"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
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

// Variable reads what a frame holds. The descriptor of its declared type may be empty.
func (v *Reader) Variable(frame *stack.Activation, name string, value stack.Value, descriptor string) model.Variable {
	if descriptor == "" && value.Kind != bytecode.Reference && value.Kind != bytecode.Unset && value.Kind != 0 {
		descriptor = string(value.Kind)
	}
	values := frameValues{Reader: v, frame: frame}
	return model.Variable{Name: name, Type: bytecode.TypeName(descriptor), Value: values.read(value, descriptor)}
}

// frameValues reads one value of a frame, with the objects in it that escape analysis removed.
type frameValues struct {
	*Reader
	frame *stack.Activation
	// removed gives each such object one identity, since its own fields may refer to it.
	removed map[*code.Object]model.Value
}

func (f *frameValues) read(value stack.Value, descriptor string) model.Value {
	switch {
	case value.Err != nil:
		return model.Value{Err: value.Err}
	case value.Removed != nil:
		if f.removed == nil {
			f.removed = map[*code.Object]model.Value{}
		}
		if _, known := f.removed[value.Removed]; !known {
			f.removed[value.Removed] = f.readRemoved(value.Removed)
		}
		return f.removed[value.Removed]
	case value.Kind == bytecode.Reference:
		return f.Reference(value.Object)
	default:
		return java.Primitive(descriptor[0], value.Bits)
	}
}

func (f *frameValues) readRemoved(object *code.Object) model.Value {
	value := model.Value{Kind: model.KindInline, Inline: &model.Inline{Removed: true}}
	class, err := f.frame.ClassOfRemoved(object)
	if f.Compacting { // the class is known by its mirror
		err = ErrCompacting
	}
	if err != nil {
		value.Err = fmt.Errorf("escape analysis removed the object, and its class can't be read: %w", err)
		return value
	}
	value.Type = f.Type(class)
	fields, err := f.partsOf(class, object)
	var parts []stack.Value
	if err == nil {
		parts, err = f.frame.FieldsOfRemoved(object, fields)
	}
	switch {
	case err != nil:
		value.Err = fmt.Errorf("escape analysis removed the object, and %w", err)
	case class.Shape.IsArray():
		value.Inline.Elements = func() []model.Value {
			elements := make([]model.Value, len(parts))
			for i := range parts {
				elements[i] = f.read(parts[i], fields[i].Descriptor)
			}
			return elements
		}
	default:
		value.Inline.Field = func(field *model.Field) model.Value {
			i := slices.Index(fields, f.fields[field.ID])
			return f.read(parts[i], fields[i].Descriptor)
		}
	}
	return value
}

// partsOf lists an object's fields or an array's elements.
func (f *frameValues) partsOf(class *meta.Class, object *code.Object) ([]meta.Field, error) {
	if !class.Shape.IsArray() {
		return f.instanceFields(class)
	}
	element, length := class.Name[1:], len(object.Fields)
	if bytecode.KindOf(element).Wide() {
		length /= 2
	}
	return slices.Repeat([]meta.Field{{Descriptor: element}}, length), nil
}
