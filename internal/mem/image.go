package mem

// Image is a Source over a few slices, each keyed by its address. The slices must not overlap.
type Image map[Addr][]byte

// View implements Source.
func (image Image) View(addr Addr, size int) ([]byte, error) {
	resume := ^Addr(0)
	for start, data := range image {
		if Span(start, Offset(len(data))).Contains(addr) {
			rest := data[addr-start:]
			return rest[:min(size, len(rest))], nil
		}
		if start > addr {
			resume = min(resume, start)
		}
	}
	return nil, &Fault{Addr: addr, Reason: Unmapped, Resume: resume}
}
