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
)

// filter decides what a pack holds of memory and registers that can have the program's data in them:
// stacks, saved registers, and structures that were scanned or kept without being read.
//
// It is an allow-list, since a secret can be of any length and encoding, and need not be known. That a word
// points into some mapping is not enough for it: the last four bytes of a text are an address in many a
// managed heap, and so is a stale pointer whose lower half a text has overwritten.
type filter struct {
	process *process.Process
	// filtered is the memory that is subject to the list, and allowed is all that the pack may hold.
	filtered, allowed ranges
	// pointees is where an allowed pointer may lead: to what the pack has a part of.
	pointees ranges
	// afterCall caches isReturnAddress.
	afterCall    map[mem.Addr]bool
	allRegisters bool

	// withheld lists what is not allowed although a question looked at it, and needed the part that the pack holds anyway.
	withheld, needed []*withheldValue
	inRegisters      map[mem.Addr]*withheldValue
	// altered, during a trial, is one of the needed values, which the pack then has with other bytes.
	altered *withheldValue
}

// withheldValue is a word or a text, with every place where it was seen. Once one copy is in a pack, the others reveal no more.
type withheldValue struct {
	places ranges
	// isData says that it is no address.
	isData bool
}

func newFilter(r *Recording, memory runs) *filter {
	p, locals := r.original, !r.Process.LacksLocals
	read, stacks, saved := r.read.merged(), r.stacks.merged(), r.wanted[mem.SavedRegisters].merged()
	words, looked := r.words.merged().within(stacks), union(saved, r.wanted[mem.AnyData].merged())
	understood := union(read.without(stacks), r.fields.merged(), r.wanted[mem.RuntimeData].merged(), looked.within(readOnlyFiles(p)))
	if locals {
		understood = union(understood, read, saved)
	}
	f := &filter{
		process: p, filtered: union(stacks, looked).within(memory.ranges()), allRegisters: locals,
		afterCall: map[mem.Addr]bool{}, inRegisters: map[mem.Addr]*withheldValue{},
	}
	if earlier := r.faults[mem.Withheld]; earlier != nil { // the target is a pack
		f.filtered = union(f.filtered, earlier.merged())
	}
	var pointees rangeSet
	for _, held := range union(understood, f.filtered) {
		pointees.add(mem.Range{Start: held.Start - min(held.Start, pointerReach), End: held.End + pointerReach})
	}
	f.addInterpreters(&pointees, memory.only(union(saved, words)))
	f.pointees = pointees.merged()

	var allowed rangeSet
	f.eachWord(memory.only(f.filtered), func(slot mem.Range, value mem.Addr) {
		if f.allows(value) {
			allowed.add(slot)
		}
	})
	// Whoever reads a word by itself expects something there, so that any address will do.
	f.eachWord(memory.only(words), func(slot mem.Range, value mem.Addr) {
		if _, mapped := p.MappingAt(value); mapped {
			allowed.add(slot)
		}
	})
	f.allowed = union(understood, allowed.merged())
	f.listWithheld(r, memory, union(looked, words))
	return f
}

// addInterpreters adds the generated code around each address in it that a walk met and that follows no call.
// An interpreter pushes such return addresses itself, and has many more of them than the walks have met.
func (f *filter) addInterpreters(pointees *rangeSet, walked runs) {
	const reach = 128 << 10
	f.eachWord(walked, func(_ mem.Range, saved mem.Addr) {
		pc := f.process.CPU.ReturnAddress(saved)
		if code, _ := f.process.MappingAt(pc); code.Execute && code.Path == "" && !f.isReturnAddress(saved) {
			pointees.add(mem.Range{Start: pc - min(reach, pc-code.Start), End: min(pc+reach, code.End)})
		}
	})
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

func (f *filter) eachWord(memory runs, visit func(slot mem.Range, value mem.Addr)) {
	cpu := f.process.CPU
	for _, r := range memory {
		for at := r.start.AlignUp(cpu.WordSize); at.Add(cpu.WordSize) <= r.end(); at = at.Add(cpu.WordSize) {
			visit(mem.Span(at, cpu.WordSize), cpu.Word(r.data[at-r.start:]))
		}
	}
}

// allows is the allow-list for a word.
func (f *filter) allows(value mem.Addr) bool {
	cpu := f.process.CPU
	return value < smallNumber || cpu.Wrap(-value) <= smallNumber ||
		f.pointees.contain(value) || cpu.StackBias != 0 && f.pointees.contain(value.Add(cpu.StackBias)) || f.isReturnAddress(value)
}

// isReturnAddress also knows those that no walk has reached, which a better unwinder will need.
func (f *filter) isReturnAddress(saved mem.Addr) bool {
	p := f.process
	pc := p.CPU.ReturnAddress(saved)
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

// listWithheld notes the words and texts that the questions looked at, and that are not allowed. A read of
// many bytes at once is not among them: all of those would seem needed, since it fails without any one.
func (f *filter) listWithheld(r *Recording, memory runs, words ranges) {
	byContent := map[string]*withheldValue{}
	valueOf := func(content []byte, word mem.Addr) *withheldValue {
		v := byContent[string(content)]
		if v == nil {
			_, mapped := f.process.MappingAt(word)
			v = &withheldValue{isData: !mapped}
			byContent[string(content)], f.withheld = v, append(f.withheld, v)
		}
		return v
	}
	note := func(place mem.Range, word mem.Addr) {
		if content := memory.at(place); content != nil && len(ranges{place}.without(f.allowed)) > 0 {
			v := valueOf(content, word)
			v.places = append(v.places, place)
		}
	}
	for _, text := range r.texts.merged().within(r.stacks.merged()) {
		note(text, 0)
	}
	f.eachWord(memory.only(words), note)
	for _, t := range r.threads {
		for reg := range arch.Reg(arch.MaxRegs) {
			if value, known := t.Regs.Get(reg); known && !f.allowsRegister(reg, value) {
				f.inRegisters[value] = valueOf([]byte(value.String()), value)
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
