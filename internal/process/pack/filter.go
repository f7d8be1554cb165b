package pack

import (
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

const (
	// smallNumber bounds the numbers that are allowed. Two bytes are too few to be a secret, or to rebuild one from.
	smallNumber = 1 << 16
	// pointerReach is how far a pointer may be from what was read through it, as an object's is from its fields.
	pointerReach = 64
	// structureReach is that distance for a word that was read by itself, and so was expected to be a pointer.
	structureReach = 8 << 10
)

// filter decides what a pack holds of the memory that was read, and of the registers. Nothing else does.
//
// It is an allow-list, since a secret can be of any length and encoding, and need not be known. That a word
// points into some mapping is not enough for it: the last four bytes of a text are an address in many a
// managed heap, and so is a stale pointer whose lower half a text has overwritten.
type filter struct {
	process *process.Process
	// allowed is all that the pack may hold, and filtered the recorded ranges of which it lacks a part.
	allowed, filtered ranges
	// pointees is where an allowed pointer may lead: to what the pack has a part of.
	pointees ranges
	tids     map[uint32]bool
	// afterCall caches followsCall.
	afterCall    map[mem.Addr]bool
	allRegisters bool

	// withheld lists what is not allowed although a question looked at it, and needed the part that the pack holds anyway.
	withheld, needed []*withheldValue
	inRegisters      map[mem.Addr]*withheldValue
	// altered, during a trial, is one of the needed values, which the pack then has with other bytes.
	altered *withheldValue
}

// withheldValue is at most a word, with every place where it was seen. Once one copy is in a pack, the others reveal no more.
type withheldValue struct {
	places ranges
	// isData says that it is no address.
	isData bool
}

func newFilter(r *Recording, walked Walked, memory runs) *filter {
	p, locals, recorded := r.original, !r.Process.LacksLocals, ranges(convert(memory, run.extent))
	f := &filter{process: p, allRegisters: locals, tids: map[uint32]bool{}, afterCall: map[mem.Addr]bool{}, inRegisters: map[mem.Addr]*withheldValue{}}
	for _, t := range r.threads {
		f.tids[uint32(t.TID)] = true
	}
	metadata := r.read[mem.ForMetadata].merged()
	read, words, fields := union(r.read[mem.ForValue].merged(), metadata), r.words.merged(), r.fields.merged()
	generated, interpreters := f.generatedCode(r.threads, walked)
	whole := union(r.read[mem.ForKeeping].merged(), metadata.without(walked.Stacks), readOnlyFiles(p), read.within(generated))
	if locals {
		whole = union(whole, read)
	}
	f.pointees = union(recorded.widened(pointerReach), interpreters)

	var allowed rangeSet
	allowEach := func(set ranges, allows func(data []byte) bool) {
		for place, data := range memory.only(set.without(whole)).byWord(p.CPU.WordSize) {
			if allows(data) {
				allowed.add(place)
			}
		}
	}
	isWord := func(data []byte) bool { return len(data) == int(p.CPU.WordSize) }
	structures := recorded.widened(structureReach)
	allowEach(recorded, func(data []byte) bool { return isWord(data) && f.allows(p.CPU.Word(data)) })
	allowEach(words, func(data []byte) bool {
		return isWord(data) && (structures.contain(p.CPU.Word(data)) || f.isKnownPlace(p.CPU.Word(data)))
	})
	allowEach(fields, f.allowsFields)
	f.allowed = union(whole, allowed.merged())

	withheld := recorded.without(f.allowed)
	f.filtered = slices.DeleteFunc(recorded, func(r mem.Range) bool { return len(withheld.overlapping(r)) == 0 })
	f.filtered = union(f.filtered, r.faults[mem.Withheld].merged()) // the target may be a pack itself
	f.listWithheld(r.threads, memory.only(fields.within(withheld)), memory.only(union(read, r.read[mem.ForScan].merged()).within(withheld).without(fields)))
	return f
}

// generatedCode returns the anonymous mappings in which the frames run. That a mapping is executable is not
// enough, since stacks and malloc's memory can be.
//
// It also returns the code there around each pc that follows no call. An interpreter pushes such return
// addresses itself, and has many more of them than the walks have met.
func (f *filter) generatedCode(threads []process.Thread, walked Walked) (code, interpreters ranges) {
	const reach = 128 << 10
	p := f.process
	var mappings, stacks, around rangeSet
	for _, pc := range walked.PCs {
		if mapping, _ := p.MappingAt(pc); mapping.Execute && mapping.Path == "" {
			mappings.add(mapping.Range)
			if !f.followsCall(pc) {
				around.add(mem.Range{Start: pc - min(reach, pc-mapping.Start), End: min(pc+reach, mapping.End)})
			}
		}
	}
	for i := range threads {
		sp, _ := p.CPU.StackPointer(&threads[i].Regs)
		mapping, _ := p.MappingAt(sp)
		stacks.add(mapping.Range)
	}
	return mappings.merged().without(union(stacks.merged(), walked.Stacks)), around.merged()
}

// readOnlyFiles returns the code and constants of the modules.
func readOnlyFiles(p *process.Process) ranges {
	var set rangeSet
	for _, module := range p.Modules {
		for _, segment := range module.Layout.Segments {
			if !segment.Write {
				set.add(segment.Range)
			}
		}
	}
	return set.merged()
}

// allowsFields is the allow-list for the fields that were read of one word. Adjoining ones are judged together,
// so that no text passes as a series of small numbers.
func (f *filter) allowsFields(data []byte) bool {
	isNumber := func(field []byte) bool { return f.isNumber(f.process.CPU.Order.Uint32(field)) }
	hasNoLetter := func(field []byte) bool {
		return !slices.ContainsFunc(field, func(b byte) bool { return b >= ' ' && b != 0xff })
	}
	switch len(data) {
	case 4:
		return isNumber(data)
	case 8: // not if both could be characters of a wide text
		return isNumber(data[:4]) && isNumber(data[4:]) && (hasNoLetter(data[:4]) || hasNoLetter(data[4:]))
	default:
		return len(data) < 4 && hasNoLetter(data)
	}
}

// isKnownPlace reports whether an address that was read by itself is one that the manifest as good as gives away:
// one in code or in a module, or the start or end of a mapped page.
func (f *filter) isKnownPlace(addr mem.Addr) bool {
	const page = 4096
	mapping, starts := f.process.MappingAt(addr)
	_, ends := f.process.MappingAt(addr - 1)
	return addr%page == 0 && (starts || ends) || mapping.Execute || f.process.ModuleAt(addr) != nil
}

// isNumber reports whether n is small or a thread's id, apart from the two flags that the word of a futex has at its top.
func (f *filter) isNumber(n uint32) bool {
	const futexFlags = 3 << 30
	return n&^futexFlags < smallNumber || -n <= smallNumber || f.tids[n&^futexFlags]
}

// allows is the allow-list for a word.
func (f *filter) allows(value mem.Addr) bool {
	cpu := f.process.CPU
	isInt32 := value>>32 == 0 || mem.Addr(int32(value)) == value
	return isInt32 && f.isNumber(uint32(value)) ||
		f.pointees.contain(value) || cpu.StackBias != 0 && f.pointees.contain(value.Add(cpu.StackBias)) || f.followsCall(cpu.ReturnAddress(value))
}

// followsCall also knows the return addresses that no walk has reached, which a better unwinder will need.
func (f *filter) followsCall(pc mem.Addr) bool {
	p := f.process
	if mapping, _ := p.MappingAt(pc); !mapping.Execute {
		return false
	}
	found, known := f.afterCall[pc]
	if !known {
		var err error
		_, found, err = p.CPU.CallBefore(p.Memory, pc)
		// Where a library's file is missing, so is its code. The pack may be read where it is at hand.
		found = found || err != nil && p.ModuleAt(pc) != nil
		f.afterCall[pc] = found
	}
	return found
}

// allowsRegister is wider than allows, since no register has the stale half of a pointer.
func (f *filter) allowsRegister(reg arch.Reg, value mem.Addr) bool {
	_, mapped := f.process.MappingAt(value)
	return f.allRegisters || reg == f.process.CPU.SP || mapped && value>>40 != 0 || f.allows(value)
}

// listWithheld notes, word by word, what the questions looked at and is not allowed.
func (f *filter) listWithheld(threads []process.Thread, looked ...runs) {
	cpu, byContent := f.process.CPU, map[string]*withheldValue{}
	valueOf := func(content string, word mem.Addr) *withheldValue {
		v := byContent[content]
		if v == nil {
			_, mapped := f.process.MappingAt(word)
			v = &withheldValue{isData: !mapped}
			byContent[content], f.withheld = v, append(f.withheld, v)
		}
		return v
	}
	for place, data := range slices.Concat(looked...).byWord(cpu.WordSize) {
		var word mem.Addr
		if place.Size() == cpu.WordSize {
			word = cpu.Word(data)
		}
		v := valueOf(string(data), word)
		v.places = append(v.places, place)
	}
	for _, t := range threads {
		for reg := range arch.Reg(arch.MaxRegs) {
			if value, known := t.Regs.Get(reg); known && !f.allowsRegister(reg, value) {
				f.inRegisters[value] = valueOf(value.String(), value)
			}
		}
	}
}

// apply returns the part of the memory that the pack holds.
func (f *filter) apply(memory runs) runs {
	sets := []ranges{f.allowed}
	for _, v := range f.needed {
		sets = append(sets, v.places)
	}
	passed := memory.only(union(sets...))
	for i := 0; f.altered != nil && i < len(passed); i++ {
		r := &passed[i]
		r.data = slices.Clone(r.data)
		for _, place := range f.altered.places {
			if r.start <= place.Start && place.End <= r.end() {
				for at := place.Start; at < place.End; at++ {
					r.data[at-r.start] ^= 1
				}
			}
		}
	}
	return passed
}

// registers returns those of a thread that the pack holds.
func (f *filter) registers(regs arch.Regs) arch.Regs {
	for reg := range arch.Reg(arch.MaxRegs) {
		switch value, known := regs.Get(reg); {
		case !known || f.allowsRegister(reg, value):
		case f.inRegisters[value] == f.altered:
			regs.Set(reg, value^0x01010101)
		case !slices.Contains(f.needed, f.inRegisters[value]):
			regs.Forget(reg)
		}
	}
	return regs
}
