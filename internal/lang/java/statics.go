package java

import (
	"errors"
	"fmt"

	"corewalk/internal/lang"
	"corewalk/internal/model"
)

var errUninitialized = errors.New("its class has not been initialized yet")

// MarkUninitialized withholds the static fields that a class's initializer has yet to set. Only its constants have values before.
func MarkUninitialized(statics []model.Variable) {
	for i := range statics {
		if value := &statics[i].Value; value.Err == nil && value.Bits == 0 && value.Ref == 0 {
			*value = model.Value{Err: errUninitialized}
		}
	}
}

// InLoader says where a class is defined, and whether that loader has been put out of use. The boot loader is nil.
func InLoader(values *lang.Expander, loader *model.ClassLoader) (where string, stopped bool) {
	if loader == nil {
		return "in the boot loader", false
	}
	where = fmt.Sprintf("in %s@%v", loader.Class, loader.Address)
	use, err := LoaderUse(values, loader.Address)
	if err != nil || use.State == model.LoaderUnmarked {
		return where, false
	}
	states := map[model.LoaderState]string{model.LoaderClosed: "closed", model.LoaderRunning: "running", model.LoaderStopped: "stopped"}
	return where + ", which is " + states[use.State], use.State != model.LoaderRunning
}
