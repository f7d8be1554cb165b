package dumpread

import (
	"errors"
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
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

// HasGetter implements java.Runtime.
func (v *Values) HasGetter(*model.Type, string) (bool, error) {
	return false, model.Unsupported("a heap dump does not have the methods of classes", fixUseCore)
}

// Backtrace implements java.Runtime.
func (v *Values) Backtrace(lang.Object) ([]model.ExceptionFrame, error) {
	return nil, model.Unsupported("a heap dump does not have the methods of classes", fixUseCore)
}
