package damage

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// longestFill bounds what is traced of an overrun.
const longestFill = 64 << 10

// overrun says how far past its end an array was written, or nil if the damage did not come from there.
func (f *finder) overrun(array Object, h header) *model.Overrun {
	const lockBits, unlocked, largestFlags = 0b11, 0b01, 0xff
	end, mark, damaged := array.Elements.End, f.markOf(h.object), h.object
	if h.kind == model.DamagedClass {
		damaged = damaged.Add(f.ClassOffset)
	}
	if !array.Plain {
		return nil
	}
	if flags, ok := f.read(mark); ok && f.HasMark && h.kind == model.DamagedClass && flags <= largestFlags && flags&lockBits == unlocked {
		f.keep(mark)
		return nil
	}
	if traced := f.traceFill(end, h); traced != nil && end.Add(traced.Bytes) > damaged {
		return traced
	}
	return &model.Overrun{Bytes: damaged.Sub(end) + 1}
}

// traceFill measures a run of one byte that begins at the end of an array and covers a damaged word.
func (f *finder) traceFill(end mem.Addr, h header) *model.Overrun {
	const eachByte = 0x0101010101010101
	fill := byte(h.Value)
	if h.Private || fill == 0 || h.Value != uint64(fill)*eachByte>>(64-8*h.Size) {
		return nil
	}
	fillsUpTo := func(start, limit mem.Addr) mem.Addr {
		data := f.search.Peek(mem.Range{Start: start, End: limit})
		for i, b := range data {
			if b != fill {
				return start.Add(mem.Offset(i))
			}
		}
		return start.Add(mem.Offset(len(data)))
	}
	// A collector may have marked the object before it read the class. The array's last byte then vouches for the mark.
	lead := mem.Range{Start: end, End: h.kept.Start}
	if fillsUpTo(end, h.kept.Start) < h.kept.Start {
		lead = mem.Range{Start: end - 1, End: h.object}
	}
	if lead.Size() > longestFill || fillsUpTo(lead.Start, lead.End) < lead.End {
		return nil
	}
	rest := mem.Range{Start: h.kept.Start, End: fillsUpTo(h.kept.Start, h.kept.Start.Add(longestFill))}
	f.keep(lead, rest)
	return &model.Overrun{Bytes: rest.End.Sub(end), Traced: true, Fill: fill, Longer: rest.Size() == longestFill}
}
