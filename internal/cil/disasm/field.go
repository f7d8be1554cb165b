package disasm

import (
	"math"
	"slices"
	"strconv"

	"corewalk/internal/cil"
)

func (p *printer) field(t cil.Token) {
	field := p.r.Field(t)
	p.start(".field ")
	if offset, ok := p.firstColumn(cil.TableFieldLayout, t); ok {
		p.text("[")
		p.number(int64(offset))
		p.text("] ")
	}
	p.words(accessWords, uint32(field.Flags&cil.FieldAccess), 0)
	p.words(fieldWords, uint32(field.Flags&^cil.FieldAccess), fieldImplied)
	p.marshal(t)
	fieldType := p.r.FieldType(field.Signature)
	p.typ(fieldType)
	p.text(" ")
	p.id(scopedName(field.Name, uint16(field.Flags), t))
	address, hasData := p.firstColumn(cil.TableFieldRVA, t)
	if hasData {
		p.text(" at ")
		p.dataLabel(cil.RVA(address))
	}
	p.endWithConstant(t)
	p.settle(t)
	p.attributes(t)
	if hasData && (p.wanted != nil || p.dataOwners[cil.RVA(address)] == t) {
		p.data(t, cil.RVA(address), p.dataSize(cil.RVA(address), fieldType))
	}
}

func (p *printer) firstColumn(table cil.Table, owner cil.Token) (uint32, bool) {
	t, ok := p.r.FindOne(table, owner)
	if !ok {
		return 0, false
	}
	row := p.r.Row(table, t)
	return row.U32(), true
}

func (p *printer) dataLabel(address cil.RVA) {
	p.text("D_")
	p.hex(uint64(address), 8)
}

func (p *printer) data(owner cil.Token, address cil.RVA, size uint32) {
	data, err := p.img.Bytes(address, size)
	if err != nil {
		p.damage(owner, err)
		return
	}
	p.start(".data ")
	p.dataLabel(address)
	p.text(" = bytearray ")
	p.bytes(data)
}

// dataSize returns the size of a field's data, which only its type tells.
func (p *printer) dataSize(address cil.RVA, t *cil.Type) uint32 {
	switch t = t.Bare(); {
	case t.Kind.Size() > 0:
		return t.Kind.Size()
	case t.Kind == cil.KindValueType:
		if _, size, _ := p.layout(t.Token); size > 0 {
			return size
		}
	case p.img.PE32Plus:
		return 8
	default:
		return 4
	}
	p.line("// The size of this type is not recorded here, so the data may run on past the field.")
	rest, _ := p.img.From(address) // if that fails, so does reading the data
	size := uint32(len(rest))
	if next, _ := slices.BinarySearch(p.dataAddresses, address+1); next < len(p.dataAddresses) {
		size = min(size, uint32(p.dataAddresses[next]-address))
	}
	return size
}

// endWithConstant ends a line with the default value of a field, parameter or property, if it has one.
func (p *printer) endWithConstant(owner cil.Token) {
	t, ok := p.r.FindOne(cil.TableConstant, owner)
	if !ok {
		p.end()
		return
	}
	row := p.r.Row(cil.TableConstant, t)
	kind, _, value := cil.Kind(row.U16()), row.Token(), row.Blob()
	p.text(" = ")
	switch size := kind.Size(); {
	case kind == cil.KindString:
		p.literal(value)
		return
	case kind == cil.KindClass:
		p.text("nullref")
	case size == 0 || int(size) > len(value):
		p.r.Failf("its constant has element type %#02x and %d bytes", uint8(kind), len(value))
		p.text(unreadable)
	default:
		p.text(primitiveNames[kind] + "(")
		p.scalar(kind, littleEndian(value[:size]))
		p.text(")")
	}
	p.end()
}

func littleEndian(data []byte) (bits uint64) {
	for _, b := range slices.Backward(data) {
		bits = bits<<8 | uint64(b)
	}
	return bits
}

func (p *printer) scalar(kind cil.Kind, bits uint64) {
	size := int(kind.Size())
	switch kind {
	case cil.KindBool:
		p.buf = strconv.AppendBool(p.buf, bits != 0)
		return
	case cil.KindI1, cil.KindI2, cil.KindI4, cil.KindI8:
		if value := int64(bits<<(64-8*size)) >> (64 - 8*size); value != math.MinInt64 {
			p.number(value)
			return
		}
	case cil.KindR4, cil.KindR8:
		if text, ok := decimal(bits, 8*size); ok {
			p.text(text)
			return
		}
	}
	p.text("0x")
	p.hex(bits, 2*size)
}
