package dumpread

import (
	"encoding/binary"
	"fmt"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// text returns what a java.lang.String holds. It may be called concurrently.
func (d *Dump) text(id mem.Addr) (string, bool) {
	const longest = 1 << 20
	d.texts.Lock()
	defer d.texts.Unlock()
	if d.texts.Values == nil {
		d.texts.Values = d.Values()
	}
	s, failure := d.texts.Read(model.Reference(model.Ref(id)))
	s.Require(s.Class().Definition == "java.lang.String")
	text, _ := s.Text(longest)
	return text, failure() == nil
}

// Chars implements model.Objects.
func (v *Values) Chars(array model.Ref, wide bool, count int) ([]uint16, error) {
	o, err := v.contents(array)
	switch {
	case err != nil:
		return nil, err
	case count > len(o.Data) || wide && count > len(o.Data)/2:
		return nil, fmt.Errorf("the array at %v is too short for its text", o.ID)
	}
	// The dump's writer has made characters big-endian, but can't know that some bytes are pairs.
	order := binary.ByteOrder(binary.BigEndian)
	if wide && o.Class.Element != hprof.Char {
		if order = v.textOrder(); order == nil {
			return nil, errByteOrder
		}
	}
	units := make([]uint16, count)
	for i := range units {
		if wide {
			units[i] = order.Uint16(o.Data[2*i:])
		} else {
			units[i] = uint16(o.Data[i])
		}
	}
	return units, nil
}

// findTextOrder returns the byte order of the JVM's machine, or nil.
func (v *Values) findTextOrder() binary.ByteOrder {
	order := func(big model.Value) binary.ByteOrder {
		if big.Bits != 0 {
			return binary.BigEndian
		}
		return binary.LittleEndian
	}
	// Both are zero until the class is initialized, which a literal does not need.
	if high, low := v.Static(nil, "java.lang.StringUTF16", "HI_BYTE_SHIFT"), v.Static(nil, "java.lang.StringUTF16", "LO_BYTE_SHIFT"); high.Bits != low.Bits {
		return order(high)
	}
	for _, flag := range [][2]string{{"jdk.internal.misc.UnsafeConstants", "BIG_ENDIAN"}, {"jdk.internal.misc.Unsafe", "BE"}} {
		if big := v.Static(nil, flag[0], flag[1]); big.Err == nil {
			return order(big)
		}
	}
	return nil
}
