package spill

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// unlimited is more than any memory, and far from overflow.
const unlimited = 1 << 60

// spareMemory returns how much private memory this process can have in all, within the machine, its
// control groups and a limit on its data segments. What can't be read sets no limit.
func spareMemory(root fs.FS, dataLimit int64) int64 {
	status := readCounters(root, "proc/self/status")
	spare := dataLimit - status["VmData"]
	if available, known := readCounters(root, "proc/meminfo")["MemAvailable"]; known {
		spare = min(spare, available)
	}
	for _, version := range cgroupVersions {
		for _, folder := range version.folders(root) {
			spare = min(spare, version.spare(root, folder))
		}
	}
	return max(spare, 0) + status["RssAnon"]
}

// cgroupVersion has the names by which one version of control groups tells of memory.
type cgroupVersion struct {
	fileSystem string
	// controller is empty if one hierarchy has them all.
	controller string
	limits     []string
	usage      string
	// cache has the keys in memory.stat of what the kernel can reclaim without swap.
	cache []string
}

var cgroupVersions = []cgroupVersion{
	{"cgroup", "memory", []string{"memory.limit_in_bytes"}, "memory.usage_in_bytes", []string{"total_inactive_file", "total_active_file"}},
	{"cgroup2", "", []string{"memory.max", "memory.high"}, "memory.current", []string{"inactive_file", "active_file", "slab_reclaimable"}},
}

func (v cgroupVersion) isIn(list string) bool {
	return slices.Contains(strings.Split(list, ","), v.controller)
}

// folders returns those of this process's group and of the groups above it, as far as they are mounted.
func (v cgroupVersion) folders(root fs.FS) (folders []string) {
	var group string
	for _, line := range readLines(root, "proc/self/cgroup") {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 && v.isIn(fields[1]) {
			group = fields[2]
		}
	}
	for _, line := range readLines(root, "proc/self/mountinfo") {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if group == "" || len(mount) < 5 || len(system) < 3 || system[0] != v.fileSystem || v.controller != "" && !v.isIn(system[2]) {
			continue
		}
		top, point := mountEscapes.Replace(mount[3]), mountEscapes.Replace(mount[4])
		below, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(top, "/")+"/")
		for below = path.Clean("/" + below); inside; below = path.Dir(below) {
			folders, inside = append(folders, path.Join(".", point, below)), below != "/"
		}
	}
	return folders
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\134`, `\`)

// spare returns the room that is left in one group.
func (v cgroupVersion) spare(root fs.FS, folder string) int64 {
	limit := int64(unlimited)
	for _, name := range v.limits {
		if bytes, known := readNumber(root, path.Join(folder, name)); known {
			limit = min(limit, bytes)
		}
	}
	if limit == unlimited {
		return limit
	}
	used, _ := readNumber(root, path.Join(folder, v.usage))
	stat := readCounters(root, path.Join(folder, "memory.stat"))
	for _, key := range v.cache {
		used -= stat[key]
	}
	return limit - max(used, 0)
}

func readLines(root fs.FS, name string) []string {
	text, _ := fs.ReadFile(root, name) // a file that is missing says nothing
	return strings.Split(string(text), "\n")
}

func readNumber(root fs.FS, name string) (int64, bool) {
	number, err := strconv.ParseInt(readLines(root, name)[0], 10, 64)
	return number, err == nil
}

// readCounters reads lines such as "active_file 4096" and "MemAvailable: 4 kB", as bytes.
func readCounters(root fs.FS, name string) map[string]int64 {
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
