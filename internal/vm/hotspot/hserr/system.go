package hserr

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/process"
)

// describeShortage adds to a refused request what the log says of the memory and limits of the machine and the process.
func (l *Log) describeShortage(s *model.Shortage) {
	system, _ := l.platform()
	s.Reserved = l.header.call == "mprotect" || l.header.call == "mmap" && prefix.Any(s.Purpose, "committing reserved", "G1 virtual space", "Failed to commit")
	s.AtStart = strings.Contains(l.lines.value("VM state:"), "not fully initialized")
	s.Narrow, s.CommitBinds, s.MaxHeap = l.wordSize() == 4, system == "windows", l.maxHeap()
	s.Threads = int64(len(l.Threads(nil)))
	l.readMachineMemory(s)
	l.readProcessMemory(s)
	l.readLimits(s)
}

// readMachineMemory reads "Memory: 4k page, physical 8000k(200k free), swap 0k(0k free)", and what Linux and Windows add.
func (l *Log) readMachineMemory(s *model.Shortage) {
	// Other sections have lines that begin in the same way.
	for line, section, found := l.lines.find("Memory:"); found; line, section, found = section.find("Memory:") {
		if strings.Contains(line, "page") {
			s.RAM, s.Swap = readSupply(line, "physical"), readSupply(line, "swap")
			if addresses := readSupply(l.lines.value("TotalPageFile size"), "address-space"); addresses.Limit > 0 {
				s.Addresses.Used = addresses.Used
			}
		}
	}
	if s.CommitBinds { // what JDK 8 calls swap there is the same figure
		s.Commit, s.Swap = cmp.Or(readSupply(strings.Replace(l.lines.value("TotalPageFile"), "AvailPageFile", "", 1), "size"), s.Swap), model.Gauge{}
		return
	}
	if total := l.size("MemTotal:"); total > 0 {
		available, estimated := readSize(l.lines.value("MemAvailable:"))
		if !estimated { // before Linux 3.14
			available = l.size("MemFree:") + l.size("Buffers:") + l.size("Cached:")
		}
		swap := l.size("SwapTotal:")
		// All of them or none: a log that ends among these lines would show nothing as free.
		if s.Commit = (model.Gauge{Used: l.size("Committed_AS:"), Limit: l.size("CommitLimit:")}); s.Commit.Used > 0 {
			s.RAM, s.Swap = model.Gauge{Used: total - available, Limit: total}, model.Gauge{Used: swap - l.size("SwapFree:"), Limit: swap}
		} else {
			s.Commit = model.Gauge{}
		}
	}
}

// readSupply reads a total, and in the parentheses after it what is free.
func readSupply(line, label string) model.Gauge {
	rest, _ := afterWords(line, label)
	total, hasTotal := readSize(rest)
	_, rest, _ = strings.Cut(rest, "(")
	if free, ok := readSize(strings.TrimLeft(rest, "size \t")); ok && hasTotal {
		return model.Gauge{Used: total - free, Limit: total}
	}
	return model.Gauge{}
}

// size returns the bytes that follow a label at the start of a line, or zero.
func (l *Log) size(label string) int64 {
	if size, ok := readSize(l.lines.value(label)); ok {
		return size
	}
	return 0
}

func (l *Log) readProcessMemory(s *model.Shortage) {
	var mapped mem.Offset
	mappings := l.Mappings()
	if !slices.ContainsFunc(mappings, func(m process.Mapping) bool { return m.Path == "[stack]" }) { // nearly the last
		mappings = nil
	}
	for i, mapping := range mappings {
		if s.Narrow && i > 0 {
			s.LargestHole = max(s.LargestHole, int64(mapping.Start.Sub(mappings[i-1].End)))
		}
		if mapped += mapping.Size(); mapping.Write {
			s.Data.Used += int64(mapping.Size())
		}
	}
	s.Addresses.Used = cmp.Or(s.Addresses.Used, l.size("Virtual Size:"), max(int64(mapped), 0))
	s.Resident = cmp.Or(l.size("Resident Set Size:"), l.size("current process WorkingSet (physical memory assigned to process):"))
	s.Charged = l.size(`current process commit charge ("private bytes"):`)
	s.Mappings.Used = max(int64(len(mappings)), l.size("Total number of mappings:"))
}

// defaultMapCount is Linux's vm.max_map_count, which older releases don't print.
const defaultMapCount = 65530

// readLimits reads "rlimit (soft/hard): STACK 8192k/infinity , NPROC 4096/4096 , AS infinity/infinity", and the kernel's settings.
func (l *Log) readLimits(s *model.Shortage) {
	limits := l.lines.value("rlimit")
	soft := func(name string) int64 {
		if size, ok := sizeAfter(limits, ", "+name+" "); ok {
			return size
		}
		return 0
	}
	s.Addresses.Limit, s.Data.Limit, s.UserThreads = soft("AS"), soft("DATA"), soft("NPROC")
	if line, following, found := l.lines.find("/proc/sys/vm/max_map_count"); found {
		if s.Mappings.Limit, found = intAfter(line, "):"); !found && len(following) > 0 {
			s.Mappings.Limit, _, _ = cutInt(following[0])
		}
	} else if used := s.Mappings.Used; used >= defaultMapCount-8 && used <= defaultMapCount+8 {
		s.Mappings.Limit = defaultMapCount
	}
	const unlimited = 1 << 60
	s.Container = model.Gauge{Used: cmp.Or(l.size("memory_usage_in_bytes:"), l.size("memory_usage:")), Limit: cmp.Or(l.size("memory_limit_in_bytes:"), l.size("memory_limit:"))}
	if s.Container.Limit > unlimited || s.Container.Used == 0 {
		s.Container = model.Gauge{}
	}
	if used := l.size("current number of tasks:"); used > 0 {
		s.Tasks = model.Gauge{Used: used, Limit: l.size("maximum number of tasks:")}
	}
}
