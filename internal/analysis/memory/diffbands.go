package memory

import (
	"math/bits"

	"corewalk/internal/model"
)

// changesInBands lists a size that has a twentieth of the change by itself. The others go by powers of two.
func changesInBands(changes []ItemChange, noun string) (banded []ItemChange) {
	const notableShare = 20
	var total int64
	for _, c := range changes {
		if c.key.size > 0 {
			total += c.amount()
		}
	}
	byPower := map[int][]ItemChange{}
	for _, c := range changes {
		if c.key.size == 0 || c.amount() >= max(total/notableShare, 1) {
			banded = append(banded, c)
		} else {
			power := bits.Len64(uint64(c.key.size - 1))
			byPower[power] = append(byPower[power], c)
		}
	}
	for power := range 64 {
		if band := byPower[power]; len(band) > 0 {
			banded = append(banded, joinSizes(band, noun))
		}
	}
	return banded
}

// joinSizes gives the address of the size that grew the most.
func joinSizes(band []ItemChange, noun string) ItemChange {
	sum, most := band[0], band[0].growth()
	smallest, largest := sum.key.size, sum.key.size
	for _, c := range band[1:] {
		sum.Before, sum.After, sum.CountBefore, sum.CountAfter = sum.Before+c.Before, sum.After+c.After, sum.CountBefore+c.CountBefore, sum.CountAfter+c.CountAfter
		smallest, largest = min(smallest, c.key.size), max(largest, c.key.size)
		if c.growth() > most {
			sum.Address, most = c.Address, c.growth()
		}
	}
	if count := sum.CountAfter; len(band) > 1 {
		if count == 0 {
			count = sum.CountBefore
		}
		sum.Name = model.Counted(count, noun) + " of " + model.ByteSize(smallest) + " to " + model.ByteSize(largest)
	}
	return sum
}
