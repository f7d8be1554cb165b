package model

import (
	"fmt"
	"strconv"
	"time"
)

// ByteSize spells a size in the units of -Xmx, where a kilobyte is 1,024 bytes.
func ByteSize(bytes int64) string {
	const units = "KMGTPE"
	if -1024 < bytes && bytes < 1024 {
		return fmt.Sprintf("%d B", bytes)
	}
	value, unit := float64(bytes)/1024, 0
	for value >= 1023.5 || value <= -1023.5 {
		value, unit = value/1024, unit+1
	}
	if value >= 99.95 || value <= -99.95 {
		return fmt.Sprintf("%.0f %cB", value, units[unit])
	}
	return fmt.Sprintf("%.1f %cB", value, units[unit])
}

// Duration spells a length of time with its two largest units.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch seconds := d.Seconds(); {
	case d < time.Second:
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", seconds)
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%d d %d h", d/day, d%day/time.Hour)
	}
}

// Count spells a number with thousands separators.
func Count[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Counted spells a number with a noun whose plural ends in "s": "1 thread", "2,000 threads".
func Counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}
