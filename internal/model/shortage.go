package model

// FindingNativeMemoryExhausted explains a crash that has a Shortage.
const FindingNativeMemoryExhausted FindingKind = "native_memory_exhausted"

// Shortage is a request for native memory, or for a thread, that the system refused. Sizes are in bytes, and zero if not known.
type Shortage struct {
	Bytes int64
	// Purpose is what it was for, in the runtime's own words.
	Purpose string
	// ForThread says that a thread could not be started, and ForHeap that the managed heap was to grow.
	ForThread, ForHeap bool
	// Reserved says that the addresses were the process's already, and only the memory behind them was asked for.
	Reserved bool
	// AtStart says that the runtime had not finished starting.
	AtStart bool

	// RAM counts what can't be reclaimed. RAM, Swap and Commit are the machine's.
	RAM, Swap, Commit Gauge
	// CommitBinds says that the system never promises more than Commit's limit. Otherwise that depends on a setting.
	CommitBinds bool
	// Addresses and Data are the process's mapped bytes and the writable ones among them, under the limits set for it.
	Addresses, Data Gauge
	// Narrow says that the process has addresses of 32 bits.
	Narrow bool
	// LargestHole is the most addresses that such a process had free in one piece.
	LargestHole int64
	// Mappings and Tasks are counts: of the process's mappings, and of its container's threads and processes.
	Mappings, Tasks Gauge
	// Container is the memory of its container.
	Container Gauge
	// Threads counts the process's. UserThreads is the limit on those of its user.
	Threads, UserThreads int64
	// Resident is the RAM that the process had, and Charged its share of Commit.
	Resident, Charged int64
	MaxHeap           int64
}

// Gauge is the use of something that may have a limit. A Limit of zero is none, or one that is not known.
type Gauge struct {
	Used, Limit int64
}

// Free is what is left below the limit.
func (g Gauge) Free() int64 { return max(g.Limit-g.Used, 0) }

// Lacks reports whether there is a limit, and less than an amount is left below it.
func (g Gauge) Lacks(amount int64) bool { return g.Limit > 0 && g.Free() < amount }
