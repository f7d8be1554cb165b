package oop

import "corewalk/internal/mem"

// Mirrored returns the address of the class that a java.lang.Class object stands for, or zero for a primitive type.
func (i Instance) Mirrored() mem.Addr {
	return i.r.Ptr(i.Addr.Add(i.As("java.lang.Class").field("klass").Offset))
}

// Size returns the bytes that an object takes, before any padding for its alignment. That of a stack
// chunk leaves out the collector's data after its frames.
func (i Instance) Size() mem.Offset {
	if !i.check() {
		return 0
	}
	switch shape, word := i.Class.Shape, i.objects.Memory.WordSize; {
	case shape.IsArray():
		return shape.ArrayHeaderSize() + mem.Offset(i.Length())*shape.ElementSize()
	case i.Class.Name == "java.lang.Class": // the static fields follow
		return mem.Offset(i.Int("oop_size")) * word
	case i.Class.Name == "jdk.internal.vm.StackChunk":
		return shape.InstanceSize() + mem.Offset(i.Int("size"))*word
	default:
		return shape.InstanceSize()
	}
}
