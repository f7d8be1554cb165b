package java

import (
	"errors"
	"fmt"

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

// InLoader says where a class is defined. The boot loader is nil.
func InLoader(loader *model.ClassLoader) string {
	if loader == nil {
		return "in the boot loader"
	}
	return fmt.Sprintf("in %s@%v", loader.Class, loader.Address)
}
