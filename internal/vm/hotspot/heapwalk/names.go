package heapwalk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// The names of classes, references and roots. The reader of heap dumps gives the same ones.

// The classes whose objects are more than their fields.
const (
	MirrorClass    = "java.lang.Class"
	LoaderClass    = "java.lang.ClassLoader"
	ChunkClass     = "jdk.internal.vm.StackChunk"
	ReferenceClass = "java.lang.ref.Reference"
)

// IsFiller reports whether a class is that of the dummy objects with which the VM covers free memory.
func IsFiller(class string) bool { return strings.Contains(class, "jdk.internal.vm.Filler") }

// StrengthOf returns how firmly a subclass of ReferenceClass holds its referent.
func StrengthOf(extends func(class string) bool) heap.Strength {
	switch {
	case extends("java.lang.ref.SoftReference"):
		return heap.Soft
	case extends("java.lang.ref.FinalReference"):
		return heap.Final
	case extends("java.lang.ref.PhantomReference"):
		return heap.Phantom
	default:
		return heap.Weak
	}
}

// IsBuiltIn reports whether a class is that of a loader which is never unloaded.
func IsBuiltIn(loaderClass string) bool {
	return slices.Contains([]string{
		"jdk.internal.loader.ClassLoaders$AppClassLoader", "jdk.internal.loader.ClassLoaders$PlatformClassLoader",
		"sun.misc.Launcher$AppClassLoader", "sun.misc.Launcher$ExtClassLoader",
	}, loaderClass)
}

// DescribeClass takes a name as Class.getName gives it.
func DescribeClass(name string, isLoader bool) heap.Class {
	class := heap.Class{Spelling: className(name), Library: java.IsPlatformClass(name), Loader: isLoader}
	if strings.Contains(name, "/") { // a hidden class
		class.Stable = className(java.WithoutAddress(name))
	}
	switch {
	case strings.HasPrefix(name, "["):
		class.Kind = heap.Array
	case name == MirrorClass || isLoader:
		class.Kind = heap.Scope
	}
	return class
}

func className(name string) heap.Spelling {
	return heap.Spelling{Name: name, Display: java.SourceName(name)}
}

// The names of references and roots that need no more words.
const (
	FinalizableName   = "an object that awaits its finalizer"
	FrozenName        = "a variable of a virtual thread"
	JNIGlobalName     = "a JNI global reference"
	InternalName      = "the JVM's own reference"
	MonitorName       = "a monitor that is in use"
	BuiltInLoaderName = "a class loader of the JDK"
)

// The beginnings of the names of roots, which a thread's label completes.
const (
	JNILocalOf = "a JNI local reference of "
	HandleIn   = "a handle of the JVM's own code in "
	MountedOn  = "the virtual thread on "
)

// ClassOfName names the reference from an object to its class.
func ClassOfName(class string) string { return "the class of a " + java.SourceName(class) }

// ElementName names an element of an array.
func ElementName(arrayClass string, index int) string {
	return fmt.Sprintf("%s[%d]", strings.TrimSuffix(java.SourceName(arrayClass), "[]"), index)
}

// LoadedName names the references from a loader to what the VM keeps for it.
func LoadedName(loaderClass string) string {
	return "a class or constant that a " + loaderClass + " loaded"
}

// ConstantName names the references from a class that is unloaded by itself to what the VM keeps for it.
func ConstantName(class string) string { return "a constant of " + class }

// StaticName names a static field.
func StaticName(class, field string) string { return "static " + class + "." + field }

// InFrame names a root in a call, such as "a variable" of "Shop.main (Shop.java:9)".
func InFrame(what, call, threadLabel string) string {
	return what + " of " + call + " in " + threadLabel
}

// threadFamily is that of the threads' own objects.
const threadFamily = "thread"

// Family returns the name of a thread's root without the thread's label.
func Family(name, threadLabel string) string {
	return cmp.Or(strings.TrimSuffix(name, threadLabel), threadFamily)
}

// ClassRoots returns the roots of a class that is never unloaded, besides its static fields.
func ClassRoots(class string, mirror, constants mem.Addr) []Root {
	return []Root{{Object: mirror, Kind: Class, Name: "class " + class}, {Object: constants, Kind: Static, Name: "the constants of " + class}}
}

// SortRoots puts the roots that explain the most first.
func SortRoots(roots []Root) {
	slices.SortStableFunc(roots, func(a, b Root) int { return cmp.Compare(a.Kind, b.Kind) })
}

// Described returns a root as the analyses take it.
func (r Root) Described() heap.Root {
	root := heap.Root{Object: r.Object, Name: r.Name, Family: r.Family, Handle: r.Kind == JNIGlobal, Local: r.Kind >= Monitor, Guess: r.Kind == Guess}
	switch {
	case r.Family == threadFamily:
		root.Thread = model.RootThread{Number: r.Thread, Label: r.Name}
	case r.Family != "" && r.Family != r.Name:
		root.Thread = model.RootThread{Number: r.Thread, Label: strings.TrimPrefix(r.Name, r.Family)}
	}
	return root
}
