package findings

import (
	"fmt"

	"corewalk/internal/analysis/memory"
	"corewalk/internal/model"
)

// nearLimitShare is how full a cgroup must be of what the kernel can't simply drop.
const nearLimitShare = 0.9

// nearMemoryLimit finds a process whose cgroup has little room left. Any group that reads files fills up with cache, which is no danger.
func nearMemoryLimit(evidence *Evidence) []Finding {
	if evidence.Footprint == nil || evidence.Footprint.Cgroup == nil {
		return nil
	}
	group, size := evidence.Footprint.Cgroup, model.ByteSize
	held, ceiling := group.Held(), group.Ceiling()
	if ceiling <= 0 || float64(held) < nearLimitShare*float64(ceiling) {
		return nil
	}
	finding := Finding{
		Kind: model.FindingNearMemoryLimit, Next: evidence.memoryCommand(),
		Summary: fmt.Sprintf("the container uses %s of its %s (%.0f%%)", size(held), size(ceiling), 100*float64(held)/float64(ceiling)),
	}
	add := func(format string, args ...any) {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf(format, args...))
	}
	if ceiling == group.Limit {
		add("At that limit the kernel kills a process, unless the container may swap")
	} else {
		add("From that limit on (memory.high) the kernel slows the container down")
	}

	var own int64
	for _, use := range evidence.Footprint.Anonymous {
		own += use.Bytes
	}
	split, known := memory.SplitOf(evidence.Footprint)
	if known {
		own = split.Heap + split.Outside
	}
	switch {
	case own < held/2:
		finding.Summary += fmt.Sprintf(", though this process has only %s of private memory", size(own))
		finding.Next = "Look at the container's other processes, and at the files in its tmpfs and /dev/shm"
	case known && split.Outside > split.Heap:
		finding.Summary += fmt.Sprintf(", and %s is outside the heap", split.SpellOutside())
	case known:
		finding.Summary += fmt.Sprintf(", and the heap takes %s", split.SpellHeap())
		add("The heap's limit must leave room for the %s outside it", split.SpellOutside())
	}
	if group.Shared >= held/10 {
		add("%s is in tmpfs and shared memory", size(group.Shared))
	}
	if group.Kernel >= held/10 {
		add("%s is the kernel's own, as for sockets and page tables", size(group.Kernel))
	}
	if group.Cache >= 1<<20 {
		add("%s of cache is not counted, since the kernel can drop it", size(group.Cache))
	}
	if group.Kills > 0 {
		add("The kernel has made %s for memory in this container", model.Counted(group.Kills, "kill"))
	}
	return []Finding{finding}
}
