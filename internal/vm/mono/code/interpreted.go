package code

import (
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
)

// InterpretedMethods returns the set of InterpMethods that the interpreter lists. They are in the one table among the
// JIT's data that starts with three functions of the runtime, and they are chained by their second field.
func (m *Map) InterpretedMethods(runtime mem.Range) map[mem.Addr]bool {
	const first, last, functions, maxBuckets = 16, 72, 3, 1 << 24
	methods := map[mem.Addr]bool{}
	for _, domain := range m.loader.Domains() {
		r := m.roots.memory.Reader()
		words, _ := eglib.Words(m.roots.memory.Metadata(), r.Ptr(domain.Addr.Add(m.roots.jitInfo)), last)
		for i := first; i+functions+1 < len(words); i++ {
			size, used := int(uint32(words[i+functions])), words[i+functions]>>32
			if !runtime.Contains(words[i]) || !runtime.Contains(words[i+1]) || !runtime.Contains(words[i+2]) || size > maxBuckets || used == 0 {
				continue
			}
			buckets, _ := eglib.Words(m.roots.memory.Metadata(), words[i+functions+1], size)
			for _, method := range buckets {
				for ; method != 0 && !methods[method]; method = r.Ptr(method.Add(word)) {
					methods[method] = true
				}
			}
			break
		}
	}
	return methods
}

// Interpreted returns the code of an InterpMethod, or nil if it has not been translated or is none. Somewhere it
// points to its code, and just before its domain to a MonoJitInfo for that code.
func (m *Map) Interpreted(interpMethod mem.Addr) *Unit {
	return memo.Get(m.byInterpMethod, interpMethod, func() *Unit {
		r := m.roots.memory.Metadata().Reader()
		if offset, ok := m.domainField(interpMethod); ok {
			e := readEntry(r, r.Ptr(interpMethod.Add(offset-word)))
			if _, hasCode := layout.FindField(m.roots.memory, interpMethod, 2*word, 12*word, layout.Is(e.code.Start)); hasCode && e.flags&isInterpreted != 0 {
				e.code = m.wholeCode(interpMethod, e.code)
				return m.fromEntry(e, r.Ptr(interpMethod.Add(offset)))
			}
		}
		return nil
	})
}

// IsInterpMethod also knows one that has no code yet: it begins with its method, and points to its domain.
func (m *Map) IsInterpMethod(addr mem.Addr) bool {
	if !layout.MayPoint(addr) {
		return false
	}
	if _, ok := m.domainField(addr); !ok {
		return false
	}
	_, err := m.loader.Method(m.roots.memory.Reader().Ptr(addr))
	return err == nil
}

func (m *Map) domainField(interpMethod mem.Addr) (mem.Offset, bool) {
	return layout.FindField(m.roots.memory, interpMethod, 12*word, 28*word, func(_ *mem.Memory, addr mem.Addr) bool { return m.loader.IsDomain(addr) })
}

// wholeCode corrects the size of interpreted code, which up to Mono 6.8 is counted in 16-bit units.
// Where it is in bytes, the method's next table follows at once.
func (m *Map) wholeCode(interpMethod mem.Addr, code mem.Range) mem.Range {
	second := mem.Span(code.End, code.Size())
	if _, taken := layout.FindField(m.roots.memory, interpMethod, 8*word, 24*word, func(_ *mem.Memory, table mem.Addr) bool {
		return second.Contains(table)
	}); taken {
		return code
	}
	return mem.Range{Start: code.Start, End: second.End}
}
