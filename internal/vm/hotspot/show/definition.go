package show

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/lang/java"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/classfile"
)

// The names of the access flags, from the lowest bit up. A dash is one that is not shown.
const (
	classModifiers  = "public - - - final - - - - - abstract - synthetic"
	fieldModifiers  = "public private protected static final - volatile transient - - - - synthetic"
	methodModifiers = "public private protected static final synchronized bridge varargs native - abstract strictfp synthetic"
)

func modifiers(access classfile.Access, names string) (set []string) {
	for name := range strings.FieldsSeq(names) {
		if access&1 != 0 && name != "-" {
			set = append(set, name)
		}
		access >>= 1
	}
	return set
}

// Definition describes a class file. It checks all bytecode, even if it is not to show the members.
func Definition(file *classfile.File, withMembers bool) (model.LoadedClass, error) {
	pool := constants{file.Pool}
	class := model.LoadedClass{Kind: kindOf(file), Modifiers: modifiers(file.Access, classModifiers), Version: int(file.Major)}
	if file.Super != 0 {
		class.Super = pool.spell(file.Super)
	}
	for _, index := range file.Interfaces {
		class.Interfaces = append(class.Interfaces, pool.spell(index))
	}
	for _, member := range file.Methods {
		var code []bytecode.Instruction
		if member.Code != nil {
			var err error
			if code, err = bytecode.List(member.Code.Bytes, file.Pool); err != nil {
				return class, fmt.Errorf("method %s: %w", pool.text(member.Name), err)
			}
			class.LacksStackMaps = class.LacksStackMaps || lacksStackMap(file, member.Code, code)
		}
		if withMembers {
			class.Methods = append(class.Methods, pool.method(member, code))
		}
	}
	for _, member := range file.Fields {
		if withMembers {
			class.Fields = append(class.Fields, model.ClassField{
				Name: pool.text(member.Name), Type: bytecode.TypeName(pool.text(member.Descriptor)),
				Modifiers: modifiers(member.Access, fieldModifiers), Constant: pool.spell(member.Value),
			})
		}
	}
	return class, nil
}

func hasAttribute(attributes []classfile.Attribute, name string) bool {
	return slices.ContainsFunc(attributes, func(a classfile.Attribute) bool { return a.Name == name })
}

func kindOf(file *classfile.File) string {
	const accInterface, accAnnotation, accEnum = 0x0200, 0x2000, 0x4000
	switch {
	case file.Access&accAnnotation != 0:
		return "annotation"
	case file.Access&accInterface != 0:
		return "interface"
	case file.Access&accEnum != 0:
		return "enum"
	case hasAttribute(file.Attributes, "Record"):
		return "record"
	default:
		return "class"
	}
}

func lacksStackMap(file *classfile.File, body *classfile.Code, code []bytecode.Instruction) bool {
	const requiredSince = 51
	jumps := len(body.Handlers) > 0 || slices.ContainsFunc(code, func(in bytecode.Instruction) bool { return len(in.Targets) > 0 })
	return jumps && file.Major >= requiredSince && !hasAttribute(body.Attributes, "StackMapTable")
}

// constants spells the entries of a pool.
type constants struct{ *classfile.Pool }

func (p constants) method(member classfile.Member, code []bytecode.Instruction) model.ClassMethod {
	method := model.ClassMethod{Name: p.text(member.Name), Descriptor: p.text(member.Descriptor), Modifiers: modifiers(member.Access, methodModifiers)}
	method.Parameters, method.Returns = bytecode.TypeNames(method.Descriptor)
	if member.Code == nil {
		return method
	}
	lines := map[int]int{}
	for _, line := range member.Code.Lines {
		lines[int(line.Start)] = int(line.Number)
	}
	for _, in := range code {
		method.Bytecode = append(method.Bytecode, model.Bytecode{Offset: in.BCI, Opcode: in.Name, Operands: p.operands(in), Line: lines[in.BCI]})
	}
	for _, h := range member.Code.Handlers {
		method.Handlers = append(method.Handlers, model.ExceptionHandler{Start: h.Start, End: h.End, Target: h.Target, Class: p.spell(h.Class)})
	}
	return method
}

func (p constants) operands(in bytecode.Instruction) string {
	const firstArrayType, arrayTypes = 4, "ZCFDBSIJ"
	var parts []string
	if in.Constant != 0 {
		parts = append(parts, p.spell(in.Constant))
	}
	for i, number := range in.Numbers {
		switch element := number - firstArrayType; {
		case len(in.Targets) > 0:
			parts = append(parts, fmt.Sprintf("%d: %d", number, in.Targets[i]))
		case in.Name == "newarray" && element >= 0 && element < len(arrayTypes):
			parts = append(parts, bytecode.TypeName(arrayTypes[element:element+1]))
		default:
			parts = append(parts, strconv.Itoa(number))
		}
	}
	if last := len(in.Targets) - 1; strings.HasSuffix(in.Name, "switch") {
		parts = append(parts, fmt.Sprintf("default: %d", in.Targets[last]))
	} else if last >= 0 {
		parts = append(parts, strconv.Itoa(in.Targets[last]))
	}
	return strings.Join(parts, ", ")
}

func (p constants) text(index classfile.Index) string {
	return java.DecodeText([]byte(p.At(index).Text))
}

func (p constants) className(index classfile.Index) string {
	name := p.text(p.At(index).First)
	if strings.HasPrefix(name, "[") {
		return bytecode.TypeName(name)
	}
	return strings.ReplaceAll(name, "/", ".")
}

// member spells a name and type as "size(int): long" or "count: int".
func (p constants) member(nameAndType classfile.Index) string {
	name, descriptor := p.text(p.At(nameAndType).First), p.text(p.At(nameAndType).Second)
	return name + p.signature(descriptor)
}

func (p constants) signature(descriptor string) string {
	if !strings.HasPrefix(descriptor, "(") {
		return ": " + bytecode.TypeName(descriptor)
	}
	parameters, result := bytecode.TypeNames(descriptor)
	return "(" + strings.Join(parameters, ", ") + "): " + result
}

// spell returns nothing for index zero.
func (p constants) spell(index classfile.Index) string {
	c := p.At(index)
	if c.Tag == classfile.MethodHandle {
		c = p.At(c.Second)
	}
	switch c.Tag {
	case classfile.Integer:
		return java.Literal(java.Primitive('I', c.Bits))
	case classfile.Float:
		return java.Literal(java.Primitive('F', c.Bits)) + "f"
	case classfile.Long:
		return java.Literal(java.Primitive('J', c.Bits)) + "L"
	case classfile.Double:
		return java.Literal(java.Primitive('D', c.Bits))
	case classfile.String:
		return java.Quote(p.text(c.First))
	case classfile.Class:
		return p.className(index)
	case classfile.Fieldref, classfile.Methodref, classfile.InterfaceMethodref:
		return p.className(c.First) + "." + p.member(c.Second)
	case classfile.MethodType:
		return p.signature(p.text(c.First))
	case classfile.Dynamic, classfile.InvokeDynamic:
		return fmt.Sprintf("%s, by bootstrap method %d", p.member(c.Second), c.First)
	default:
		return ""
	}
}
