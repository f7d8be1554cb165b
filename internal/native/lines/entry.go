package lines

import (
	"debug/dwarf"
	"encoding/binary"
	"fmt"

	"corewalk/internal/mem"
)

// form is the encoding of a value: DWARF 5, section 7.5.6.
type form uint16

const (
	formAddr, formBlock2, formBlock4, formData2, formData4, formData8 form = 0x01, 0x03, 0x04, 0x05, 0x06, 0x07
	formString, formBlock, formBlock1, formData1, formFlag, formSdata form = 0x08, 0x09, 0x0a, 0x0b, 0x0c, 0x0d
	formStrp, formUdata, formRefAddr, formRef1, formRef2, formRef4    form = 0x0e, 0x0f, 0x10, 0x11, 0x12, 0x13
	formRef8, formRefUdata, formIndirect, formSecOffset, formExprloc  form = 0x14, 0x15, 0x16, 0x17, 0x18
	formFlagPresent, formStrx, formAddrx, formRefSup4, formStrpSup    form = 0x19, 0x1a, 0x1b, 0x1c, 0x1d
	formData16, formLineStrp, formRefSig8, formImplicitConst          form = 0x1e, 0x1f, 0x20, 0x21
	formLoclistx, formRnglistx, formRefSup8                           form = 0x22, 0x23, 0x24
	formStrx1, formStrx2, formStrx3, formStrx4                        form = 0x25, 0x26, 0x27, 0x28
	formAddrx1, formAddrx2, formAddrx3, formAddrx4                    form = 0x29, 0x2a, 0x2b, 0x2c
	formOldAddrx, formOldStrx                                         form = 0x1f01, 0x1f02
	formRefAlt, formStrpAlt                                           form = 0x1f20, 0x1f21
)

const (
	// attrOldLinkageName is DW_AT_MIPS_linkage_name, which compilers used before DWARF 4.
	attrOldLinkageName dwarf.Attr = 0x2007
	// These are GNU's attributes for split units, from before DWARF 5.
	attrOldSplitName, attrOldSplitID, attrOldRangesBase, attrOldAddressBase dwarf.Attr = 0x2130, 0x2131, 0x2132, 0x2133
)

// value is an attribute as it is encoded. Its form is zero if it is absent.
type value struct {
	form   form
	number uint64
	text   []byte
}

// entry holds the attributes of a debugging information entry that matter here.
type entry struct {
	name, linkageName, origin            value
	low, high, ranges                    value
	callFile, callLine, callColumn       value
	lines, directory                     value
	stringsBase, addressBase, rangesBase value
	splitName, splitID                   value
}

func (e *entry) field(attr dwarf.Attr) *value {
	switch attr {
	case dwarf.AttrName:
		return &e.name
	case dwarf.AttrLinkageName, attrOldLinkageName:
		return &e.linkageName
	case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification:
		return &e.origin
	case dwarf.AttrLowpc:
		return &e.low
	case dwarf.AttrHighpc:
		return &e.high
	case dwarf.AttrRanges:
		return &e.ranges
	case dwarf.AttrCallFile:
		return &e.callFile
	case dwarf.AttrCallLine:
		return &e.callLine
	case dwarf.AttrCallColumn:
		return &e.callColumn
	case dwarf.AttrStmtList:
		return &e.lines
	case dwarf.AttrCompDir:
		return &e.directory
	case dwarf.AttrStrOffsetsBase:
		return &e.stringsBase
	case dwarf.AttrAddrBase, attrOldAddressBase:
		return &e.addressBase
	case dwarf.AttrRnglistsBase, attrOldRangesBase:
		return &e.rangesBase
	case dwarf.AttrDwoName, attrOldSplitName:
		return &e.splitName
	case attrOldSplitID:
		return &e.splitID
	}
	return nil
}

// abbrev is the shape that entries share. Its tag is zero if the code is not defined.
type abbrev struct {
	tag      dwarf.Tag
	children bool
	fields   []field
}

type field struct {
	attr     dwarf.Attr
	form     form
	constant int64
}

// readAbbrevs returns a table indexed by code. Producers number them densely from one.
func readAbbrevs(c *mem.Cursor) []abbrev {
	const maxCode = 1 << 16
	var table []abbrev
	var fields []field
	for code := c.ULEB(); code != 0 && code < maxCode; code = c.ULEB() {
		a, first := abbrev{tag: dwarf.Tag(c.ULEB()), children: c.U8() != 0}, len(fields)
		for {
			f := field{attr: dwarf.Attr(c.ULEB()), form: form(c.ULEB())}
			if f.form == 0 {
				break
			}
			if f.form == formImplicitConst {
				f.constant = c.SLEB()
			}
			fields = append(fields, f)
		}
		a.fields = fields[first:]
		table = append(table, make([]abbrev, max(int(code)+1-len(table), 0))...)
		table[code] = a
	}
	return table
}

// nextAbbrev starts to read an entry. It returns nil at the end of a list of children, and on damage.
func (u *unit) nextAbbrev(c *mem.Cursor) *abbrev {
	start := c.Pos()
	code := c.ULEB()
	u.charge(c, c.Pos()-start)
	if code == 0 || c.Err() != nil {
		return nil
	}
	if code >= uint64(len(u.abbrevs)) || u.abbrevs[code].tag == 0 {
		c.Fail(fmt.Errorf("undefined abbreviation %d", code))
		return nil
	}
	return &u.abbrevs[code]
}

// readFields reads an entry's attributes into e, or skips them if it is nil.
func (u *unit) readFields(c *mem.Cursor, a *abbrev, e *entry) {
	start := c.Pos()
	for _, f := range a.fields {
		v := u.readValue(c, u.info, f.form)
		if e == nil {
			continue
		}
		if f.form == formImplicitConst {
			v.number = uint64(f.constant)
		}
		if wanted := e.field(f.attr); wanted != nil {
			*wanted = v
		}
	}
	if c.Err() != nil { // a string with no end was searched to the unit's
		u.charge(c, len(u.info)/textPerStep)
	}
	u.charge(c, max(c.Pos()-start, len(a.fields)))
}

// charge accounts for work with a cursor, and fails the cursor once there has been too much.
func (s *sections) charge(c *mem.Cursor, steps int) {
	if !s.budget.spend(steps) {
		c.Fail(errTooCostly)
	}
}

// entryAt returns an empty entry for a damaged one.
func (u *unit) entryAt(offset int) (e entry) {
	c := u.cursor(u.info, offset)
	u.charge(c, 1)
	if a := u.nextAbbrev(c); a != nil {
		u.readFields(c, a, &e)
	}
	if c.Err() != nil {
		u.budget.lose(errDamaged)
		return entry{}
	}
	return e
}

// readValue reads from a cursor over data.
func (f *format) readValue(c *mem.Cursor, data []byte, encoding form) value {
	if encoding == formIndirect {
		encoding = form(c.ULEB())
	}
	v := value{form: encoding}
	switch encoding {
	case formFlagPresent, formImplicitConst:
	case formData1, formRef1, formFlag, formStrx1, formAddrx1:
		v.number = uint64(c.U8())
	case formData2, formRef2, formStrx2, formAddrx2:
		v.number = uint64(c.U16())
	case formStrx3, formAddrx3:
		v.number = readU24(c, f.order)
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		v.number = uint64(c.U32())
	case formData8, formRef8, formRefSup8, formRefSig8:
		v.number = c.U64()
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formOldAddrx, formOldStrx:
		v.number = c.ULEB()
	case formSdata:
		v.number = uint64(c.SLEB())
	case formAddr:
		v.number = c.Word(f.addressSize)
	case formStrp, formLineStrp, formSecOffset, formStrpSup, formStrpAlt, formRefAlt, formRefAddr:
		if encoding == formRefAddr && f.version == 2 {
			v.number = c.Word(f.addressSize)
		} else {
			v.number = c.Word(f.offsetSize)
		}
	case formString:
		v.text = untilZero(c, data)
	default:
		c.Bytes(blockSize(c, encoding))
	}
	return v
}

func blockSize(c *mem.Cursor, encoding form) int {
	switch encoding {
	case formData16:
		return 16
	case formBlock1:
		return int(c.U8())
	case formBlock2:
		return int(c.U16())
	case formBlock4:
		return int(c.U32())
	case formBlock, formExprloc:
		return int(c.ULEB())
	}
	c.Fail(fmt.Errorf("unknown form %#x", encoding))
	return 0
}

func readU24(c *mem.Cursor, order binary.ByteOrder) uint64 {
	if order == binary.BigEndian {
		return uint64(c.U8())<<16 | uint64(c.U16())
	}
	return uint64(c.U16()) | uint64(c.U8())<<16
}
