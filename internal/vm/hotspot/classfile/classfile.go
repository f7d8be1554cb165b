// Package classfile holds a Java class as chapter 4 of the JVM specification describes it, and writes it
// as a class file. It knows nothing of a JVM's memory.
package classfile

import (
	"encoding/binary"

	"corewalk/internal/model"
)

// Access is a set of the ACC_ flags.
type Access uint16

// File is one class.
type File struct {
	Minor, Major uint16
	Pool         *Pool
	Access       Access
	// Super is zero for java.lang.Object.
	This, Super     Index
	Interfaces      []Index
	Fields, Methods []Member
	Attributes      []Attribute
}

// Member is a field or a method.
type Member struct {
	Access           Access
	Name, Descriptor Index
	// Value is the constant with which a field starts, or zero.
	Value Index
	// Code is nil unless the member is a method with a body.
	Code       *Code
	Attributes []Attribute
}

// Code is the body of a method.
type Code struct {
	MaxStack, MaxLocals uint16
	Bytes               []byte
	Handlers            []Handler
	Lines               []Line
	Attributes          []Attribute
}

// Handler leads exceptions of a class, or all if that is zero, from the bytecodes in [Start, End) to Target.
type Handler struct {
	Start, End, Target int
	Class              Index
}

// Line says which source line begins at a bytecode index.
type Line struct{ Start, Number uint16 }

// Attribute is one that is only carried along.
type Attribute struct {
	Name string
	Data []byte
}

// Shorts returns the bytes of 16-bit values, which is all that most attributes hold.
func Shorts[Short ~uint16](values ...Short) []byte {
	data := make([]byte, 0, 2*len(values))
	for _, value := range values {
		data = binary.BigEndian.AppendUint16(data, uint16(value))
	}
	return data
}

// Table returns the bytes of a table whose rows have that many columns, after the count of its rows.
func Table[Short ~uint16](columns int, values []Short) []byte {
	return append(Shorts(uint16(len(values)/columns)), Shorts(values...)...)
}

// Bytes returns the class file. It adds the names of attributes to the pool, where that lacks them.
func (f *File) Bytes() ([]byte, error) {
	body := append(Shorts(uint16(f.Access), uint16(f.This), uint16(f.Super)), Table(1, f.Interfaces)...)
	for _, members := range [...][]Member{f.Fields, f.Methods} {
		body = append(body, Shorts(uint16(len(members)))...)
		for _, member := range members {
			body = f.Pool.appendMember(body, member)
		}
	}
	body = f.Pool.AppendAttributes(body, f.Attributes)
	if len(f.Pool.Constants) > maxConstants {
		return nil, model.Unsupported("its constant pool has outgrown what a class file can hold", "list the class without writing its file")
	}
	const magic = "\xca\xfe\xba\xbe"
	return append(f.Pool.appendTo(append([]byte(magic), Shorts(f.Minor, f.Major)...)), body...), nil
}

func (p *Pool) appendMember(data []byte, m Member) []byte {
	var attributes []Attribute
	if m.Value != 0 {
		attributes = append(attributes, Attribute{"ConstantValue", Shorts(m.Value)})
	}
	if m.Code != nil {
		attributes = append(attributes, Attribute{"Code", p.encodeCode(m.Code)})
	}
	data = append(data, Shorts(uint16(m.Access), uint16(m.Name), uint16(m.Descriptor))...)
	return p.AppendAttributes(data, append(attributes, m.Attributes...))
}

func (p *Pool) encodeCode(c *Code) []byte {
	data := append(binary.BigEndian.AppendUint32(Shorts(c.MaxStack, c.MaxLocals), uint32(len(c.Bytes))), c.Bytes...)
	var handlers, lines []uint16
	for _, h := range c.Handlers {
		handlers = append(handlers, uint16(h.Start), uint16(h.End), uint16(h.Target), uint16(h.Class))
	}
	for _, line := range c.Lines {
		lines = append(lines, line.Start, line.Number)
	}
	var attributes []Attribute
	if len(lines) > 0 {
		attributes = append(attributes, Attribute{"LineNumberTable", Table(2, lines)})
	}
	return p.AppendAttributes(append(data, Table(4, handlers)...), append(attributes, c.Attributes...))
}

// AppendAttributes appends a count of attributes, and then each.
func (p *Pool) AppendAttributes(data []byte, attributes []Attribute) []byte {
	data = append(data, Shorts(uint16(len(attributes)))...)
	for _, attribute := range attributes {
		data = append(data, Shorts(p.Text(attribute.Name))...)
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(attribute.Data))), attribute.Data...)
	}
	return data
}
