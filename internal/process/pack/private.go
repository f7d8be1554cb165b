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
)

// privacy keeps a process's arguments and environment out of the bytes that no answer needs.
type privacy struct {
	// startArea is where the kernel put those strings, at the top of the first thread's stack.
	startArea mem.Range
	// secrets holds the values, by their first bytes.
	secrets map[[shortestSecret]byte][][]byte
}

func newPrivacy(p *process.Process) *privacy {
	v := &privacy{secrets: map[[shortestSecret]byte][][]byte{}}
	start, end := p.Auxv[process.AuxRandom], p.Auxv[process.AuxProgramName]
	if start >= end || end-start > largestStartArea {
		return v
	}
	stack, _ := p.MappingAt(end)
	v.startArea = mem.Range{Start: start, End: max(end, stack.End)}
	text, _ := p.Memory.Bytes(start, int(end-start))
	for entry := range bytes.SplitSeq(text, []byte{0}) {
		// An option such as -Dpassword=x is found by its value too, as are those in JAVA_TOOL_OPTIONS.
		for _, word := range append(bytes.Fields(entry), entry) {
			v.addSecret(word)
			for _, value, ok := bytes.Cut(word, []byte("=")); ok; _, value, ok = bytes.Cut(value, []byte("=")) {
				v.addSecret(value)
			}
		}
	}
	return v
}

func (v *privacy) addSecret(value []byte) {
	if len(value) >= shortestSecret {
		key := [shortestSecret]byte(value)
		v.secrets[key] = append(v.secrets[key], value)
	}
}

// addPublic adds to set the parts of some bytes that are not private.
func (v *privacy) addPublic(set *rangeSet, start mem.Addr, data []byte) {
	from := start
	for i := range data {
		addr := start + mem.Addr(i)
		length := v.secretAt(data[i:])
		if v.startArea.Contains(addr) {
			length = int(v.startArea.End - addr)
		}
		if length > 0 {
			set.add(mem.Range{Start: from, End: addr})
			from = max(from, addr+mem.Addr(length))
		}
	}
	set.add(mem.Range{Start: from, End: start + mem.Addr(len(data))})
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
