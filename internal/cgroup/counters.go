package cgroup

import (
	"io/fs"
	"strconv"
	"strings"
)

func readLines(root fs.FS, name string) []string {
	text, _ := fs.ReadFile(root, name) // a file that is missing says nothing
	return strings.Split(string(text), "\n")
}

// readNumber returns zero for anything else, such as "max".
func readNumber(root fs.FS, name string) int64 {
	number, _ := strconv.ParseInt(readLines(root, name)[0], 10, 64)
	return number
}

// Counters reads lines such as "active_file 4096" and "MemAvailable: 4 kB", as bytes.
func Counters(root fs.FS, name string) map[string]int64 {
	counters := map[string]int64{}
	for _, line := range readLines(root, name) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		if number, err := strconv.ParseInt(fields[1], 10, 64); err == nil {
			if fields[len(fields)-1] == "kB" {
				number <<= 10
			}
			counters[strings.TrimSuffix(fields[0], ":")] = number
		}
	}
	return counters
}
