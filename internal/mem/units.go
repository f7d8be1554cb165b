package mem

// Units reads count characters of a text: UTF-16 code units if wide is set, and else single bytes.
func (r *Reader) Units(addr Addr, wide bool, count int) []uint16 {
	size := 1
	if wide {
		size = 2
	}
	data := r.Bytes(addr, count*size)
	units := make([]uint16, len(data)/size)
	for i := range units {
		if wide {
			units[i] = r.memory.Order.Uint16(data[2*i:])
		} else {
			units[i] = uint16(data[i])
		}
	}
	return units
}
