package classfile

import "encoding/binary"

// Index is the number of a constant. Zero stands for none.
type Index uint16

// Tag is a kind of constant.
type Tag uint8

// The tags of JVMS 4.4. Unused fills index zero, and the index after a long or a double.
const (
	Unused             Tag = 0
	Utf8               Tag = 1
	Integer            Tag = 3
	Float              Tag = 4
	Long               Tag = 5
	Double             Tag = 6
	Class              Tag = 7
	String             Tag = 8
	Fieldref           Tag = 9
	Methodref          Tag = 10
	InterfaceMethodref Tag = 11
	NameAndType        Tag = 12
	MethodHandle       Tag = 15
	MethodType         Tag = 16
	Dynamic            Tag = 17
	InvokeDynamic      Tag = 18
)

const maxConstants = 1<<16 - 1

// Constant is one entry of a pool.
type Constant struct {
	Tag Tag
	// Text is in the class file's own encoding, modified UTF-8.
	Text string
	// Bits are those of a number.
	Bits uint64
	// First and Second are as the class file orders them. For a method handle First is its kind, and for a
	// dynamic constant or call site the number of its bootstrap method.
	First, Second Index
}

// Pool is a constant pool.
type Pool struct {
	Constants []Constant
	known     map[Constant]Index
}

// At returns a constant, which is Unused if there is none of that index.
func (p *Pool) At(index Index) Constant {
	if int(index) >= len(p.Constants) {
		return Constant{}
	}
	return p.Constants[index]
}

// Text returns the index of a text, which is added if the pool lacks it.
func (p *Pool) Text(text string) Index { return p.intern(Constant{Tag: Utf8, Text: text}) }

// Class returns the index of a class, which is added if the pool lacks it. Call it once all constants are set.
func (p *Pool) Class(name string) Index {
	for i, c := range p.Constants {
		if c.Tag == Class && p.At(c.First).Text == name {
			return Index(i)
		}
	}
	return p.intern(Constant{Tag: Class, First: p.Text(name)})
}

func (p *Pool) intern(wanted Constant) Index {
	if p.known == nil {
		p.known = map[Constant]Index{}
		for i, c := range p.Constants {
			if c.Tag == Utf8 {
				p.known[c] = Index(i)
			}
		}
	}
	index, ok := p.known[wanted]
	if !ok {
		index = Index(len(p.Constants))
		p.Constants, p.known[wanted] = append(p.Constants, wanted), index
	}
	return index
}

func (p *Pool) appendTo(data []byte) []byte {
	data = append(data, Shorts(uint16(len(p.Constants)))...)
	for i := 1; i < len(p.Constants); i++ {
		c := p.Constants[i]
		if c.Tag == Unused { // a JVM keeps spare entries, for which the format has no tag
			c.Tag = Utf8
		}
		data = append(data, byte(c.Tag))
		switch c.Tag {
		case Utf8:
			data = append(append(data, Shorts(uint16(len(c.Text)))...), c.Text...)
		case Integer, Float:
			data = binary.BigEndian.AppendUint32(data, uint32(c.Bits))
		case Long, Double:
			data = binary.BigEndian.AppendUint64(data, c.Bits)
			i++
		case Class, String, MethodType:
			data = append(data, Shorts(c.First)...)
		case MethodHandle:
			data = append(append(data, byte(c.First)), Shorts(c.Second)...)
		default:
			data = append(data, Shorts(c.First, c.Second)...)
		}
	}
	return data
}
