package cgroup

import (
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
)

func TestTheTightestGroupOfAnotherProcess(t *testing.T) {
	const v2, v1 = "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n", "31 20 0:27 /docker/a /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  *model.Cgroup
	}{
		"version 2, limited by the pod": {map[string]string{
			"proc/self/mountinfo": v2, "proc/7/cgroup": "0::/pods/pod/box\n",
			"sys/fs/cgroup/pods/memory.max": "9000\n", "sys/fs/cgroup/pods/pod/memory.max": "500\n", "sys/fs/cgroup/pods/pod/box/memory.max": "max\n",
			"sys/fs/cgroup/pods/pod/memory.current": "400\n", "sys/fs/cgroup/pods/pod/memory.events": "oom 3\noom_kill 2\n",
			"sys/fs/cgroup/pods/pod/memory.stat": "anon 300\nkernel 30\nshmem 20\ninactive_file 40\nactive_file 10\nslab_reclaimable 5\n",
		}, &model.Cgroup{Limit: 500, Used: 400, Cache: 55, Shared: 20, Kernel: 25, Kills: 2}},
		"version 2, only throttled": {map[string]string{
			"proc/self/mountinfo": v2, "proc/7/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n", "sys/fs/cgroup/memory.high": "300\n",
		}, &model.Cgroup{High: 300}},
		"version 2, from a container beside it": {map[string]string{
			"proc/self/mountinfo": v2, "sys/fs/cgroup/memory.max": "100\n", "proc/7/cgroup": "0::/../other\n",
			"proc/7/mountinfo": "40 35 0:26 /../other /sys/fs/cgroup ro - cgroup2 cgroup rw\n", "proc/7/root/sys/fs/cgroup/memory.max": "700\n",
		}, &model.Cgroup{Limit: 700}},
		"version 1, limited by a group that is not mounted": {map[string]string{
			"proc/self/mountinfo": v1, "proc/7/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/a\n0::/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "450\n",
			"sys/fs/cgroup/memory/memory.stat":        "hierarchical_memory_limit 600\ntotal_shmem 7\ntotal_inactive_file 50\n",
			"sys/fs/cgroup/memory/memory.oom_control": "oom_kill_disable 0\noom_kill 1\n",
		}, &model.Cgroup{Limit: 600, Used: 450, Cache: 50, Shared: 7, Kills: 1}},
		"version 1, with no limit": {map[string]string{
			"proc/self/mountinfo": v1, "proc/7/cgroup": "4:memory:/docker/a\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
			"sys/fs/cgroup/memory/memory.stat": "hierarchical_memory_limit 9223372036854771712\n",
		}, nil},
		"nothing mounted": {map[string]string{"proc/7/cgroup": "0::/box\n"}, nil},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if diff := cmp.Diff(c.want, Tightest(Limits(root, "7"))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
