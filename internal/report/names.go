package report

import (
	"strconv"
	"strings"
)

// Managed reports whether the frame runs a method of the runtime's language.
func (f *Frame) Managed() bool {
	return f.Kind == FrameInterpreted || f.Kind == FrameJIT || f.Kind == FrameAOT
}

// Name returns what people call the frame's function: with its class, or by its address if it has no name.
func (f *Frame) Name() string {
	switch {
	case f.Kind == FrameSignal && f.Signal != "":
		return f.Signal
	case f.Kind == FrameSignal:
		return "signal"
	case f.Function == "" && f.ModuleOffset != 0:
		return f.Module + "+" + f.ModuleOffset.String()
	case f.Function == "":
		return f.PC.String()
	case f.Class == "":
		return f.Function
	default:
		return f.Class + "." + f.Function
	}
}

// BriefName is Name without the arguments of C++ templates, which can fill several lines.
func (f *Frame) BriefName() string {
	name, operator, isOperator := strings.Cut(f.Name(), "::operator")
	if f.Kind != FrameNative || strings.HasPrefix(name, "operator") || strings.Count(name, "<") != strings.Count(name, ">") {
		return f.Name()
	}
	var brief strings.Builder
	depth := 0
	for i, r := range name {
		switch {
		case r == '<' && (depth > 0 || i > 0 && name[i-1] != ':'): // or else it is a name, as in "f::<lambda()>"
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0:
			brief.WriteRune(r)
		}
	}
	if isOperator {
		brief.WriteString("::operator" + operator)
	}
	return brief.String()
}

// Source returns the file's base name and the line, such as "Shop.java:41", or as much of that as is known.
func (f *Frame) Source() string {
	file := f.File[strings.LastIndexAny(f.File, `/\`)+1:] // assemblies are often built on Windows
	if file == "" || f.Line <= 0 {
		return file
	}
	return file + ":" + strconv.Itoa(f.Line)
}

// NameAndSource returns such as "Shop.checkout (Shop.java:41)", or the library where there is no source.
func (f *Frame) NameAndSource() string {
	place := f.Source()
	if place == "" && f.Kind == FrameNative && f.Function != "" {
		place = f.Module
	}
	if place == "" {
		return f.BriefName()
	}
	return f.BriefName() + " (" + place + ")"
}

// InSystemLibrary reports whether the frame belongs to the C or C++ library, or to the kernel's vDSO.
func (f *Frame) InSystemLibrary() bool {
	name, _, _ := strings.Cut(f.Module, ".")
	name, _, _ = strings.Cut(name, "-") // libc-2.17.so, ld-musl-x86_64.so.1
	switch name {
	case "libc", "libpthread", "ld", "libstdc++", "libc++", "libc++abi", "libgcc_s", "linux", "[vdso]":
		return f.Kind == FrameNative
	}
	return false
}

// Label returns a thread's name in quotes, or else what it is known by.
func (t *Thread) Label() string {
	switch {
	case t.Name != "":
		return `"` + t.Name + `"`
	case t.Main:
		return "main thread"
	case t.ID != 0:
		return "thread #" + strconv.FormatInt(t.ID, 10)
	default:
		return "tid " + strconv.Itoa(t.TID)
	}
}

// FrameAtFault returns the index of the frame that a crash is blamed on, or -1.
func (t *Thread) FrameAtFault() int {
	for i := range t.Frames {
		if t.Frames[i].AtFault {
			return i
		}
	}
	return -1
}

// Title returns the runtime's name as its makers spell it, and its version.
func (r *Runtime) Title() string {
	name := r.Name
	switch name {
	case "hotspot":
		name = "HotSpot"
	case "mono":
		name = "Mono"
	}
	return strings.TrimSpace(name + " " + r.Version)
}

// Title names the target's runtime, or else its executable.
func (t *Target) Title() string {
	switch {
	case t.Runtime != nil:
		return t.Runtime.Title()
	case t.Executable != "":
		return t.Executable[strings.LastIndexByte(t.Executable, '/')+1:]
	default:
		return "A native process"
	}
}

// InRuntime reports whether the frame belongs to the native code of a managed runtime, or of its launcher.
func (f *Frame) InRuntime() bool {
	name, _, _ := strings.Cut(f.Module, ".")
	switch name {
	case "libjvm", "libjli", "java", "mono", "mono-sgen", "mono-boehm", "libmonosgen-2", "libmonoboehm-2":
		return f.Kind == FrameNative
	}
	return f.Kind == FrameStub
}

// InClassLibrary reports whether the frame runs a method that comes with the runtime.
func (f *Frame) InClassLibrary() bool {
	root, rest, _ := strings.Cut(f.Class, ".")
	switch root {
	case "java", "javax", "jdk", "sun", "System", "Mono":
		return f.Managed() && rest != ""
	}
	return f.Managed() && (strings.HasPrefix(f.Class, "com.sun.") && !strings.HasPrefix(f.Class, "com.sun.tools.") ||
		strings.HasPrefix(f.Class, "Internal.Runtime."))
}

// StoodStill reports whether several samples found the thread in one place.
func (t *Thread) StoodStill() bool { return t.Moved != nil && !*t.Moved }

// FirstWithSource returns the index of the youngest frame that has a source line, or else zero.
func (t *Thread) FirstWithSource() int {
	for i := range t.Frames {
		if t.Frames[i].Line > 0 {
			return i
		}
	}
	return 0
}

// SourceName spells a JVM's array class as Java does: "[[B" is "byte[][]".
func SourceName(class string) string {
	element := strings.TrimLeft(class, "[")
	dimensions := strings.Repeat("[]", len(class)-len(element))
	primitives := map[string]string{"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double"}
	switch {
	case dimensions != "" && primitives[element] != "":
		return primitives[element] + dimensions
	case dimensions != "" && strings.HasPrefix(element, "L") && strings.HasSuffix(element, ";"):
		return element[1:len(element)-1] + dimensions
	default:
		return class
	}
}
