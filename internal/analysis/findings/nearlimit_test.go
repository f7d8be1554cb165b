package findings

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"corewalk/internal/cgroup"
	"corewalk/internal/model"
)

// container returns a group as it is read from made-up files. Sizes are in megabytes.
func container(limitFile string, limit, used, cache int64) *model.Cgroup {
	text := func(format string, args ...any) *fstest.MapFile {
		return &fstest.MapFile{Data: fmt.Appendf(nil, format+"\n", args...)}
	}
	files := fstest.MapFS{
		"proc/7/cgroup":       text("0::/"),
		"proc/self/mountinfo": text("30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw"),
	}
	if strings.HasSuffix(limitFile, "_in_bytes") {
		files["proc/7/cgroup"], files["proc/self/mountinfo"] = text("4:memory:/"), text("30 20 0:26 / /sys/fs/cgroup rw - cgroup cgroup rw,memory")
		files["sys/fs/cgroup/memory.usage_in_bytes"], files["sys/fs/cgroup/memory.stat"] = text("%d", used*megabyte), text("total_active_file %d", cache*megabyte)
	} else {
		files["sys/fs/cgroup/memory.current"], files["sys/fs/cgroup/memory.stat"] = text("%d", used*megabyte), text("inactive_file %d", cache*megabyte)
	}
	files["sys/fs/cgroup/"+limitFile] = text("%d", limit*megabyte)
	return cgroup.Tightest(cgroup.Limits(files, "7"))
}

func TestNearMemoryLimit(t *testing.T) {
	const kills = "; At that limit the kernel kills"
	for name, c := range map[string]struct {
		group             *model.Cgroup
		heapMB, outsideMB int64
		want              string
	}{
		"by native memory":     {container("memory.max", 512, 500, 9), 64, 420, "the container uses 491 MB of its 512 MB (96%), and 420 MB is outside the heap" + kills},
		"by the heap":          {container("memory.max", 512, 500, 9), 400, 84, "the container uses 491 MB of its 512 MB (96%), and the heap takes 400 MB" + kills},
		"in version 1":         {container("memory.limit_in_bytes", 512, 500, 9), 400, 84, "the container uses 491 MB of its 512 MB (96%), and the heap takes 400 MB" + kills},
		"by others":            {container("memory.max", 512, 500, 9), 20, 20, "the container uses 491 MB of its 512 MB (96%), though this process has only 40.0 MB of private memory"},
		"throttled":            {container("memory.high", 512, 520, 8), 400, 84, "the container uses 512 MB of its 512 MB (100%), and the heap takes 400 MB; From that limit on"},
		"full of cache":        {container("memory.max", 512, 512, 200), 200, 100, ""},
		"cache in version 1":   {container("memory.limit_in_bytes", 512, 512, 200), 200, 100, ""},
		"with room to spare":   {container("memory.max", 512, 440, 0), 340, 100, ""},
		"with no limit at all": {container("memory.limit_in_bytes", 1<<42, 500, 0), 400, 84, ""},
	} {
		footprint := footprintOf(c.heapMB, c.outsideMB)
		footprint.Cgroup = c.group
		var got string
		if found := Find(Gather(&model.Snapshot{Footprint: footprint})); len(found) > 0 {
			got = found[0].Summary + "; " + found[0].Evidence[0]
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
