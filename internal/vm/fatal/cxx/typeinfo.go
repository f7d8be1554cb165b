package cxx

import (
	"strings"

	"github.com/ianlancetaylor/demangle"

	"corewalk/internal/mem"
)

// typeInfo is a std::type_info. Every type that is thrown has one, even in a stripped library without RTTI.
type typeInfo struct {
	memory *mem.Memory
	addr   mem.Addr
}

func (t typeInfo) field(index mem.Offset) mem.Addr {
	return t.memory.Reader().Ptr(t.addr.Add(index * t.memory.WordSize))
}

// mangled returns "" if the name can't be read.
func (t typeInfo) mangled() string {
	const longest = 1024
	return strings.TrimPrefix(t.memory.Reader().CString(t.field(1), longest), "*") // the mark of a type that is local to its file
}

func (t typeInfo) isOfLLVM() bool { return strings.HasPrefix(t.mangled(), "NSt3__1") }

// plainNames drops the namespaces that programmers don't write.
var plainNames = strings.NewReplacer("__cxx11::", "", "__1::", "", "__fs::", "")

func (t typeInfo) name() string {
	const longestPower = 10
	name, err := demangle.ToString("_ZTS"+t.mangled(), demangle.NoABITags, demangle.MaxLength(longestPower))
	if err != nil {
		return t.mangled()
	}
	return plainName(strings.TrimPrefix(name, "typeinfo name for "))
}

func plainName(name string) string {
	return strings.ReplaceAll(plainNames.Replace(name), "std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string")
}

// findBase returns the part of an object of this type that is of a base class, given by its mangled name.
func (t typeInfo) findBase(wanted string, object mem.Addr) (mem.Addr, bool) {
	const mostClasses = 256
	queue := []subobject{{t, object}}
	for left := mostClasses; left > 0 && len(queue) > 0; left-- {
		if queue[0].class.mangled() == wanted {
			return queue[0].addr, true
		}
		queue = append(queue[1:], queue[0].bases()...)
	}
	return 0, false
}

// subobject is the part of an object that is of one class.
type subobject struct {
	class typeInfo
	addr  mem.Addr
}

func (o subobject) bases() (bases []subobject) {
	const mostBases, isVirtual, offsetShift = 64, 1, 8
	t := o.class
	r, word := t.memory.Reader(), t.memory.WordSize
	// A type_info has a class of its own, which tells what follows its name.
	switch (typeInfo{t.memory, r.Ptr(t.field(0).Add(-word))}).mangled() {
	case "N10__cxxabiv120__si_class_type_infoE":
		return []subobject{{typeInfo{t.memory, t.field(2)}, o.addr}}
	case "N10__cxxabiv121__vmi_class_type_infoE":
		entry := t.addr.Add(2*word + 8)
		for range min(r.U32(entry-4), mostBases) {
			flags := r.Int(entry.Add(word), word)
			offset := flags >> offsetShift
			if flags&isVirtual != 0 { // the offset is then that of the true one in the object's vtable
				offset = r.Int(r.Ptr(o.addr).Add(mem.Offset(offset)), word)
			}
			bases = append(bases, subobject{typeInfo{t.memory, r.Ptr(entry)}, o.addr.Add(mem.Offset(offset))})
			entry = entry.Add(2 * word)
		}
	}
	if r.Err() != nil {
		return nil
	}
	return bases
}
