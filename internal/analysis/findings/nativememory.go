package findings

import (
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/model"
)

// nativeMemoryExhausted names what ran out when the system refused the runtime memory or a thread. Whichever
// request comes next fails then, so its place tells nothing.
func nativeMemoryExhausted(evidence *Evidence) []Finding {
	s := evidence.Crash.Shortage
	if s == nil || evidence.Crash.GaveUp == model.GiveUpCodeSpace { // which the runtime reports as a failed malloc
		return nil
	}
	limit := limitReached(s)
	finding := Finding{
		Kind: model.FindingNativeMemoryExhausted, Bearing: ClearsPlace, Evidence: shortageFacts(s), Next: limit.next,
		Summary: "out of native memory: " + refused(s) + limit.clause,
	}
	if evidence.Crash.Subject != "" {
		finding.Evidence = append(finding.Evidence, "The request was the compiler's, for "+evidence.Crash.Subject)
	}
	if thread := evidence.Crash.Thread; thread != nil {
		finding.Threads = []*model.Thread{thread}
	}
	return []Finding{finding}
}

func refused(s *model.Shortage) string {
	what := "the system refused " + model.ByteSize(s.Bytes)
	switch {
	case s.ForThread:
		what = "the system refused a new thread"
	case s.Bytes == 0:
		what = "the system refused a request"
	case s.ForHeap:
		what += " for the heap"
	}
	if s.AtStart {
		what += " at start"
	}
	return what
}

// reachedLimit is what ran out. Its clause continues the summary.
type reachedLimit struct{ clause, next string }

const (
	// slack allows for what is freed between a refusal and the report, and for what an allocator adds to a request.
	slack = 64 << 20
	// spareCount is the same for mappings and threads.
	spareCount = 16
	// commitReserve is what Linux keeps back of its commit limit, at most (vm.user_reserve_kbytes).
	commitReserve = 128 << 20
	// crowdedAddresses is from where a process of 32 bits, which has 2 to 4 GB of them, may find no gap that is large enough.
	crowdedAddresses = 1200 << 20
)

// limitReached tries first the limits that are the process's own, whose figures don't move with other processes.
func limitReached(s *model.Shortage) reachedLimit {
	size, newAddresses := model.ByteSize, s.Bytes
	if s.Reserved {
		newAddresses = 0
	}
	probably := func(next, format string, args ...any) reachedLimit {
		return reachedLimit{", probably since " + fmt.Sprintf(format, args...), next}
	}
	memory := model.Gauge{Used: s.RAM.Used + s.Swap.Used, Limit: s.RAM.Limit + s.Swap.Limit}
	// A busy machine's figures move by more than a process's, and the kernel keeps a few percent back.
	machineSlack := max(slack, s.RAM.Limit/32)
	switch {
	case s.Mappings.Lacks(spareCount):
		return probably("Raise vm.max_map_count with sysctl, or find what leaks mappings: threads, mapped files or direct buffers.",
			"the process had all the %d memory mappings that vm.max_map_count allows", s.Mappings.Limit)
	case s.Addresses.Lacks(newAddresses + slack):
		return probably("Lift the limit, with `ulimit -v unlimited` or LimitAS=infinity: a runtime reserves far more addresses than it uses.",
			"the process had reached its limit of %s of address space (ulimit -v)", size(s.Addresses.Limit))
	case s.Data.Lacks(s.Bytes + slack):
		return probably("Lift the limit, with `ulimit -d unlimited` or LimitDATA=infinity, or make the heap small enough for it.",
			"the process had reached its limit of %s of writable memory (ulimit -d)", size(s.Data.Limit))
	case s.ForThread && s.Tasks.Lacks(spareCount):
		return probably("Raise the container's limit on pids, or TasksMax, or start fewer threads.", "its container had all the %d threads that it may", s.Tasks.Limit)
	case s.ForThread && (model.Gauge{Used: s.Threads, Limit: s.UserThreads}).Lacks(spareCount):
		return probably("Raise `ulimit -u`, or start fewer threads.", "its user had all the %d threads that ulimit -u allows", s.UserThreads)
	case s.CommitBinds && s.Commit.Lacks(s.Bytes+machineSlack):
		return probably(lessMemory(s, "enlarge the page file"), "the machine's RAM and page file, %s in all, had only %s left to promise", size(s.Commit.Limit), size(s.Commit.Free()))
	case s.RAM.Limit > 0 && s.Bytes > memory.Limit:
		return probably(lessMemory(s, "add RAM"), "the machine has only %s of RAM and swap", size(memory.Limit))
	// The limit holds only in strict mode, which is not on record. In any other mode the sum is seldom just below it.
	case !s.CommitBinds && s.Commit.Used <= s.Commit.Limit && s.Commit.Lacks(s.Bytes+machineSlack+commitReserve) && !memory.Lacks(s.Bytes):
		return probably("Check `sysctl vm.overcommit_memory`. If it is 2, set it to 0, raise vm.overcommit_ratio, or add swap.",
			"the kernel had promised %s of its commit limit of %s", size(s.Commit.Used), size(s.Commit.Limit))
	case !s.CommitBinds && memory.Lacks(s.Bytes+machineSlack):
		return probably(lessMemory(s, "add RAM or swap"), "the machine had only %s of its %s of RAM and swap left", size(memory.Free()), size(memory.Limit))
	case lacksAddresses(s):
		return probably("Use a 64-bit runtime, or a smaller heap and fewer threads.", "the 32-bit process had run out of addresses")
	case s.Container.Lacks(s.Bytes + slack):
		return probably("Raise the container's memory limit, or make the heap smaller.", "its container had used %s of its %s", size(s.Container.Used), size(s.Container.Limit))
	case s.ForThread:
		return reachedLimit{next: "Count the threads of the user and of the container, and compare them with `ulimit -u`, pids.max and kernel.threads-max."}
	default:
		return reachedLimit{next: "Nothing here shows which limit was reached. Check the free memory and swap, `ulimit -a`, and the limits of the container or zone."}
	}
}

// lacksAddresses goes by the best figure that there is for a process of 32 bits. With none, it is enough that the machine had memory.
func lacksAddresses(s *model.Shortage) bool {
	switch {
	case !s.Narrow || s.Reserved:
		return false
	case s.LargestHole > 0:
		return s.LargestHole < s.Bytes+2*slack // Linux keeps 128 MB free for the first thread's stack
	case s.Addresses.Used > 0:
		return s.Addresses.Used+s.Bytes > crowdedAddresses
	default:
		return s.RAM.Limit > 0
	}
}

// lessMemory returns the step for a machine that is short of memory, by whose that is.
func lessMemory(s *model.Shortage, more string) string {
	own, all := s.Resident, s.RAM.Limit
	if s.CommitBinds {
		own, all = s.Charged, s.Commit.Limit
	}
	switch {
	case s.AtStart:
		return "Start it with a smaller heap, stop other programs, or " + more + "."
	case own > 0 && own+s.Bytes < all/4:
		return "This process had only " + model.ByteSize(own) + " of it. Find the programs that took the rest, or " + more + "."
	case s.MaxHeap > 0 && own > s.MaxHeap+s.MaxHeap/2+1<<30:
		return "This process had " + model.ByteSize(own) + ", far more than its heap can hold. Look for a leak of native memory, or " + more + "."
	default:
		return "Lower the heap's limit, stop other programs, or " + more + "."
	}
}

// shortageFacts lists the figures that are known, in a line for the machine and one for the process.
func shortageFacts(s *model.Shortage) (lines []string) {
	size := model.ByteSize
	fact := func(known int64, format string, args ...any) string {
		if known <= 0 {
			return ""
		}
		return fmt.Sprintf(format, args...)
	}
	add := func(subject string, facts ...string) {
		if facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }); len(facts) > 0 {
			lines = append(lines, subject+strings.Join(facts, ", "))
		}
	}
	add("The machine: ",
		fact(s.RAM.Limit, "%s of %s of RAM available", size(s.RAM.Free()), size(s.RAM.Limit)),
		fact(s.Swap.Limit, "%s of %s of swap free", size(s.Swap.Free()), size(s.Swap.Limit)),
		fact(s.Commit.Limit, "%s promised of a commit limit of %s", size(s.Commit.Used), size(s.Commit.Limit)))
	add("The container: ", fact(s.Container.Limit, "%s of %s used", size(s.Container.Used), size(s.Container.Limit)),
		fact(s.Tasks.Limit, "%d of %d threads", s.Tasks.Used, s.Tasks.Limit))
	add("The process: ",
		fact(s.Resident, "%s resident", size(s.Resident)), fact(s.Addresses.Used, "%s of addresses", size(s.Addresses.Used)),
		fact(s.Mappings.Used, "%d mappings", s.Mappings.Used), fact(s.Threads-1, "%d threads", s.Threads),
		fact(s.MaxHeap, "a heap of at most %s", size(s.MaxHeap)))
	if s.ForThread {
		add("Its user: ", fact(s.UserThreads, "at most %d threads in all processes (ulimit -u)", s.UserThreads))
	}
	return lines
}
