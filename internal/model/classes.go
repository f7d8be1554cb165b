package model

import (
	"errors"

	"corewalk/internal/mem"
)

// ErrUnusedClass says that a runtime has not yet made a class's static fields.
var ErrUnusedClass = errors.New("the class has not been used")

// Classes finds the loaded classes of one instant, and reads their static fields.
type Classes interface {
	// Loaded lists all but the classes of arrays. With an error it lists those that could be read.
	Loaded() ([]ClassName, error)
	Type(class mem.Addr) (*Type, error)
	// Statics reads the fields that a class declares, and then those that it inherits.
	Statics(class mem.Addr) ([]Variable, error)
	// Loader tells a class from others of its name, as in "in domain 2", or is empty. It reports whether the
	// class is of an application that has been stopped.
	Loader(class mem.Addr) (where string, stopped bool)
}

// ClassName names a loaded class.
type ClassName struct {
	// Name is as in a Type. Alias is the library's name for one that the language has a keyword for.
	Name, Alias string
	// Address is that of the class's own object or, in a runtime that has none, of its record.
	Address mem.Addr
}
