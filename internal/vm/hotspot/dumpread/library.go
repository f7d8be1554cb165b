package dumpread

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/lang"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/show"
)

var (
	errNoLines   = model.Unsupported("the lines of its frames, which are in a heap dump only once the program has printed or asked for them", fixUseCore)
	errNoMethods = model.Unsupported("the methods and lines of its frames, which are in this JDK's heap dump only once the program has printed or asked for them", fixUseCore)
)

// Mirrored implements java.Runtime.
func (v *Values) Mirrored(mirror model.Ref) (*model.Type, error) {
	class := v.dump.ClassWithID(mem.Addr(mirror))
	if class == nil {
		return nil, errors.New("the dump does not describe the class")
	}
	return v.Type(class), nil
}

// Static implements java.Runtime. The classes that it is asked about are all the boot loader's.
func (v *Values) Static(_ *model.Type, className, name string) model.Value {
	if class := v.bootClasses()[className]; class != nil {
		if i := slices.IndexFunc(class.Statics, func(static hprof.Static) bool { return static.Name == name }); i >= 0 {
			return value{class.Statics[i].Type, class.Statics[i].Data}.model()
		}
	}
	return model.Value{Err: lang.ErrOpaque}
}

// OverridesCause implements java.Runtime. A dump has no methods, but an override needs a field to keep its cause in.
func (v *Values) OverridesCause(exception model.Ref, class *model.Type) (bool, error) {
	fields, err := v.Fields(class)
	for _, field := range fields {
		if held := v.Field(exception, field); held.Kind == model.KindObject {
			if o, err := v.object(held.Ref); err == nil && extends(o.Class, "java.lang.Throwable") {
				return false, fmt.Errorf("unknown, since a heap dump does not tell whether getCause returns the field %s", field.Name)
			}
		}
	}
	return false, err
}

// Backtrace implements java.Runtime. From JDK 9 the record has the addresses of the methods' names, and those are
// the ids that a dump gives its names.
func (v *Values) Backtrace(record lang.Object) (frames []model.ExceptionFrame, lacking error) {
	for call := range show.RecordedCalls(record) {
		class, err := v.Mirrored(model.Ref(call.Mirror))
		if err != nil {
			return nil, err
		}
		frame := model.ExceptionFrame{Class: class.Name, Function: "?"}
		if name := v.symbols()[call.Name()]; len(name) > 0 {
			frame.Function, lacking = java.DecodeText(name), cmp.Or(lacking, errNoLines)
		} else {
			lacking = errNoMethods
		}
		frames = append(frames, frame)
	}
	return frames, lacking
}
