// Package cgroup reads what Linux's control groups, of version 1 or 2, allow a process of memory.
package cgroup

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"corewalk/internal/model"
)

// version has the names by which one version of control groups tells of memory.
type version struct {
	fileSystem string
	// controller is empty if one hierarchy has them all.
	controller string
	// These are files. Events counts the kills.
	limit, high, usage, events string
	// These are keys in memory.stat. The inherited limit takes in groups that are not mounted.
	inheritedLimit, shared, kernel string
	cache                          []string
}

var versions = []version{
	{
		fileSystem: "cgroup", controller: "memory", limit: "memory.limit_in_bytes", usage: "memory.usage_in_bytes", events: "memory.oom_control",
		inheritedLimit: "hierarchical_memory_limit", shared: "total_shmem", cache: []string{"total_inactive_file", "total_active_file"},
	},
	{
		fileSystem: "cgroup2", limit: "memory.max", high: "memory.high", usage: "memory.current", events: "memory.events",
		shared: "shmem", kernel: "kernel", cache: []string{"inactive_file", "active_file", "slab_reclaimable"},
	},
}

// Limits lists the groups that set a limit on a process, the innermost first. The process is named as in
// /proc, which is in root. What can't be read sets no limit.
func Limits(root fs.FS, process string) (groups []model.Cgroup) {
	proc := path.Join("proc", process)
	for _, v := range versions {
		// Paths of groups are shown as the reader's namespace has them, in any process's files.
		group := v.groupOf(root, proc)
		folders := v.folders(root, group, "proc/self/mountinfo", ".")
		if len(folders) == 0 {
			folders = v.folders(root, group, path.Join(proc, "mountinfo"), path.Join(proc, "root"))
		}
		for i, folder := range folders {
			if limited := v.read(root, folder, i == len(folders)-1); limited.Ceiling() > 0 {
				groups = append(groups, limited)
			}
		}
	}
	return groups
}

// Tightest returns the group with the lowest limit, or nil. Of equal ones the outermost is the fullest.
func Tightest(groups []model.Cgroup) (tightest *model.Cgroup) {
	for i, group := range groups {
		if tightest == nil || group.Ceiling() <= tightest.Ceiling() {
			tightest = &groups[i]
		}
	}
	return tightest
}

func (v version) isIn(list string) bool {
	return slices.Contains(strings.Split(list, ","), v.controller)
}

func (v version) groupOf(root fs.FS, proc string) (group string) {
	for _, line := range readLines(root, path.Join(proc, "cgroup")) {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 && v.isIn(fields[1]) {
			group = fields[2]
		}
	}
	return group
}

// folders returns those of a group and of the groups above it, in the mount that shows most of them.
func (v version) folders(root fs.FS, group, mountInfo, mountedUnder string) (most []string) {
	for _, line := range readLines(root, mountInfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if group == "" || len(mount) < 5 || len(system) < 3 || system[0] != v.fileSystem || v.controller != "" && !v.isIn(system[2]) {
			continue
		}
		top, point := mountEscapes.Replace(mount[3]), mountEscapes.Replace(mount[4])
		below, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(top, "/")+"/")
		inside = inside && !strings.HasPrefix(below, "../") // which is a group outside the reader's namespace
		var folders []string
		for below = path.Clean("/" + below); inside; below = path.Dir(below) {
			folders, inside = append(folders, path.Join(mountedUnder, point, below)), below != "/"
		}
		if len(folders) >= len(most) {
			most = folders
		}
	}
	return most
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\134`, `\`)

func (v version) read(root fs.FS, folder string, outermost bool) model.Cgroup {
	number := func(name string) int64 { return readNumber(root, path.Join(folder, name)) }
	stat := Counters(root, path.Join(folder, "memory.stat"))
	group := model.Cgroup{Limit: limitOrZero(number(v.limit)), High: limitOrZero(number(v.high)), Used: number(v.usage), Shared: stat[v.shared], Kernel: stat[v.kernel]}
	if inherited := limitOrZero(stat[v.inheritedLimit]); outermost && inherited > 0 {
		group.Limit = inherited
	}
	for _, key := range v.cache {
		group.Cache += stat[key]
	}
	group.Kernel = max(group.Kernel-stat["slab_reclaimable"], 0)
	group.Kills = Counters(root, path.Join(folder, v.events))["oom_kill"]
	return group
}

// limitOrZero undoes version 1's way to say that there is none.
func limitOrZero(bytes int64) int64 {
	if bytes >= 1<<60 {
		return 0
	}
	return bytes
}
