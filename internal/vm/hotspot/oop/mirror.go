package oop

import "corewalk/internal/mem"

// Mirrored returns the address of the class that a java.lang.Class object stands for, or zero for a primitive type.
func (i Instance) Mirrored() mem.Addr {
	return i.r.Ptr(i.Addr.Add(i.As("java.lang.Class").field("klass").Offset))
}
