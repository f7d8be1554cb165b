// Package bytecode works out what a method's locals and operands hold at each of its bytecodes,
// as HotSpot has rewritten them.
package bytecode

import (
	"strings"
	"unicode"

	"corewalk/internal/vm/hotspot/meta"
)

// Kind is what a slot holds. Each is the letter that begins a descriptor of that kind.
type Kind byte

// The kinds of slot. A Long or Double is followed by an Upper.
const (
	// Unset is a slot not yet written, or written with different kinds on different paths.
	// The collector does not update it.
	Unset         Kind = '-'
	Int           Kind = 'I'
	Float         Kind = 'F'
	Long          Kind = 'J'
	Double        Kind = 'D'
	Reference     Kind = 'L'
	ReturnAddress Kind = 'R'
	Upper         Kind = '+'
)

// Wide reports whether a value of the kind takes two slots.
func (k Kind) Wide() bool { return k == Long || k == Double }

// KindOf returns the kind of slot that holds a value of a type, or Unset for void.
func KindOf(descriptor string) Kind {
	if descriptor == "" {
		return Unset
	}
	switch first := descriptor[0]; first {
	case 'Z', 'B', 'C', 'S':
		return Int
	case '[':
		return Reference
	case 'I', 'F', 'J', 'D', 'L':
		return Kind(first)
	default:
		return Unset
	}
}

// slotsOf returns the kinds of the slots that values of these types fill.
func slotsOf(descriptors ...string) string {
	var slots []byte
	for _, descriptor := range descriptors {
		if kind := KindOf(descriptor); kind.Wide() {
			slots = append(slots, byte(kind), byte(Upper))
		} else if kind != Unset {
			slots = append(slots, byte(kind))
		}
	}
	return string(slots)
}

// Split returns the types of a method's parameters and of its result.
func Split(descriptor string) (parameters []string, result string) {
	rest := strings.TrimPrefix(descriptor, "(")
	for rest != "" && rest[0] != ')' {
		element := strings.TrimLeft(rest, "[")
		length := len(rest) - len(element) + min(1, len(element))
		if strings.HasPrefix(element, "L") {
			length += max(0, strings.IndexByte(element, ';'))
		}
		parameters, rest = append(parameters, rest[:length]), rest[length:]
	}
	return parameters, strings.TrimPrefix(rest, ")")
}

// TypeName spells a descriptor as Java does: "int[]" for "[I".
func TypeName(descriptor string) string {
	element := strings.TrimLeft(descriptor, "[")
	brackets := strings.Repeat("[]", len(descriptor)-len(element))
	if class, ok := strings.CutPrefix(element, "L"); ok {
		class = strings.TrimSuffix(class, ";")
		// No identifier begins with a digit: that is the number which makes a hidden class's name unique.
		if slash := strings.LastIndexByte(class, '/'); slash+1 < len(class) && slash >= 0 && unicode.IsDigit(rune(class[slash+1])) {
			return strings.ReplaceAll(class[:slash], "/", ".") + class[slash:] + brackets
		}
		return strings.ReplaceAll(class, "/", ".") + brackets
	}
	if i := strings.Index("ZBCSIJFDV", element); i >= 0 && len(element) == 1 {
		element = []string{"boolean", "byte", "char", "short", "int", "long", "float", "double", "void"}[i]
	}
	return element + brackets
}

// Signature spells a method with its parameters, such as "java.lang.String.indexOf(int, int)".
func Signature(method *meta.Method) string {
	parameters, _ := TypeNames(method.Descriptor)
	return method.String() + "(" + strings.Join(parameters, ", ") + ")"
}

// TypeNames is Split, with each type spelled as Java does.
func TypeNames(descriptor string) (parameters []string, result string) {
	parameters, result = Split(descriptor)
	for i := range parameters {
		parameters[i] = TypeName(parameters[i])
	}
	return parameters, TypeName(result)
}
