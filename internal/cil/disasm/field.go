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
	if layout := p.r.RowOf(cil.TableFieldLayout, t); layout != nil {
		p.text("[").number(int64(layout.U32())).text("] ")
	}
	p.words(accessWords, uint32(field.Flags&cil.FieldAccess), 0).words(fieldWords, uint32(field.Flags&^cil.FieldAccess), fieldImplied)
	p.marshal(t)
	fieldType := p.r.FieldType(field.Signature)
	p.typ(fieldType).text(" ").id(scopedName(field.Name, field.Flags&cil.FieldAccess == 0, t))
	var address cil.RVA
	data := p.r.RowOf(cil.TableFieldRVA, t)
	if data != nil {
		address = cil.RVA(data.U32())
		p.text(" at ").dataLabel(address)
	}
	p.endWithConstant(t)
	p.markReadError(t)
	p.attributes(t)
	if data != nil && (p.wanted != nil || p.dataOwners[address] == t) {
		p.data(t, address, p.dataSize(address, fieldType))
	}
}

func (p *printer) dataLabel(address cil.RVA) *printer { return p.text("D_").hex(uint64(address), 8) }

func (p *printer) data(owner cil.Token, address cil.RVA, size uint32) {
	data, err := p.img.Bytes(address, size)
	if err != nil {
		p.markDamage(owner, err)
		return
	}
	p.start(".data ").dataLabel(address).text(" = bytearray ").bytes(data)
}

// dataSize returns the size of a field's data, which only its type tells.
func (p *printer) dataSize(address cil.RVA, t *cil.Type) uint32 {
	switch t = t.Bare(); {
	case t.Kind.Size() > 0:
		return t.Kind.Size()
	case t.Kind == cil.KindValueType:
		if layout := p.r.RowOf(cil.TableClassLayout, t.Token); layout != nil {
			if size := layout.Skip(1).U32(); size > 0 {
				return size
			}
		}
	default:
		return p.img.WordSize()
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
	row := p.r.RowOf(cil.TableConstant, owner)
	if row == nil {
		p.end()
		return
	}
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
		p.text(primitiveNames[kind]+"(").scalar(kind, littleEndian(value[:size])).text(")")
	}
	p.end()
}

func littleEndian(data []byte) (bits uint64) {
	for _, b := range slices.Backward(data) {
		bits = bits<<8 | uint64(b)
	}
	return bits
}

func (p *printer) scalar(kind cil.Kind, bits uint64) *printer {
	size := int(kind.Size())
	switch kind {
	case cil.KindBool:
		return p.text(strconv.FormatBool(bits != 0))
	case cil.KindI1, cil.KindI2, cil.KindI4, cil.KindI8:
		if value := int64(bits<<(64-8*size)) >> (64 - 8*size); value != math.MinInt64 {
			return p.number(value)
		}
	case cil.KindR4, cil.KindR8:
		if text, ok := decimal(bits, 8*size); ok {
			return p.text(text)
		}
	}
	return p.text("0x").hex(bits, 2*size)
}
