package pack

import (
	"bytes"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

const (
	// Shorter values of the environment, such as "1" or "true", match too much by chance.
	shortestSecret = 6
	// largestStartArea is more than Linux lets arguments and environment take.
	largestStartArea = 8 << 20
	longestPath      = 4096
)

// privacy keeps a process's arguments and environment out of a pack.
type privacy struct {
	// startArea is where the kernel put those strings, at the top of the first thread's stack.
	startArea mem.Range
	// secrets holds the values, by their first bytes.
	secrets map[[shortestSecret]byte][][]byte
	// blind is set if some of the strings are lost, as in a truncated core. Any text may then be a secret.
	blind   bool
	process *process.Process
}

func newPrivacy(p *process.Process) *privacy {
	v := &privacy{secrets: map[[shortestSecret]byte][][]byte{}, blind: true, process: p}
	end := p.Auxv[process.AuxProgramName]
	stack, _ := p.MappingAt(end)
	start := p.Auxv[process.AuxRandom]
	if start == 0 && stack.End-end <= longestPath {
		start = startOfStrings(p.Memory, mem.Range{Start: stack.Start, End: end})
	}
	if start >= end || end-start > largestStartArea {
		return v
	}
	v.startArea = mem.Range{Start: start, End: max(end, stack.End)}
	var text []byte
	for _, piece := range p.Memory.Pieces(mem.Range{Start: start, End: end}) {
		text = append(text, piece...)
	}
	v.blind = len(text) < int(end-start)
	for entry := range bytes.SplitSeq(text, []byte{0}) {
		// An option such as -Dpassword=x is found by its value too, also inside a variable that holds options.
		for _, word := range append(bytes.Fields(entry), entry) {
			v.addSecret(word)
			for _, value, ok := bytes.Cut(word, []byte("=")); ok; _, value, ok = bytes.Cut(value, []byte("=")) {
				v.addSecret(value)
			}
		}
	}
	return v
}

// startOfStrings finds the arguments at the top of a stack, where no random bytes mark them, as on
// Solaris. They follow the auxiliary vector, whose last entry is all zeros.
func startOfStrings(memory *mem.Memory, stack mem.Range) mem.Addr {
	at, r := stack.End.AlignDown(memory.WordSize), memory.Reader()
	for at > stack.Start && stack.End-at < largestStartArea-8 && r.U64(at-8) != 0 {
		at = at.Add(-memory.WordSize)
	}
	return at
}

func (v *privacy) addSecret(value []byte) {
	if len(value) >= shortestSecret {
		key := [shortestSecret]byte(value)
		v.secrets[key] = append(v.secrets[key], value)
	}
}

// withoutStartArea returns the parts of a range that lie before and after the start area.
func (v *privacy) withoutStartArea(r mem.Range) [2]mem.Range {
	return [2]mem.Range{{Start: r.Start, End: min(r.End, v.startArea.Start)}, {Start: max(r.Start, v.startArea.End), End: r.End}}
}

// mask overwrites the secrets that the runs hold within a range. A hole in their place would fail
// the readers that go through a frame word by word.
func (v *privacy) mask(rs runs, within mem.Range) {
	for _, r := range rs[rs.from(within.Start):] {
		if r.start >= within.End {
			return
		}
		start := max(within.Start, r.start)
		data := r.data[start-r.start : min(within.End, r.end())-r.start]
		if v.blind {
			v.maskText(start, data)
		}
		// Each byte is looked at before it is overwritten, since secrets can overlap.
		for i, end := 0, 0; i < len(data); i++ {
			if end = max(end, i+v.secretAt(data[i:])); i < end {
				data[i] = '*'
			}
		}
	}
}

// maskText overwrites every run of printable bytes that is long enough for a secret. It spares pointers.
func (v *privacy) maskText(start mem.Addr, data []byte) {
	word, length := int(v.process.Memory.WordSize), 0
	for i := 0; i <= len(data); i++ {
		isPointer := i+word <= len(data) && (start+mem.Addr(i))%mem.Addr(word) == 0 && v.isPointer(start+mem.Addr(i))
		if i < len(data) && !isPointer && ' ' <= data[i] && data[i] <= '~' {
			length++
			continue
		}
		if length >= shortestSecret {
			copy(data[i-length:], bytes.Repeat([]byte{'*'}, length))
		}
		if length = 0; isPointer {
			i += word - 1
		}
	}
}

func (v *privacy) isPointer(slot mem.Addr) bool {
	value, _ := v.process.Memory.Ptr(slot)
	_, mapped := v.process.MappingAt(value)
	return mapped
}

// secretAt returns the length of the secret with which data begins. A stale copy on a stack may have
// lost its end, so most of a long one counts too.
func (v *privacy) secretAt(data []byte) (length int) {
	const telling = 12
	if len(data) < shortestSecret || data[0] == 0 {
		return 0
	}
	for _, secret := range v.secrets[[shortestSecret]byte(data)] {
		n := shortestSecret
		for n < min(len(secret), len(data)) && secret[n] == data[n] {
			n++
		}
		if n >= min(len(secret), telling) {
			length = max(length, n)
		}
	}
	return length
}
