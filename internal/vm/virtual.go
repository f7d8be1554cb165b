package vm

import (
	"corewalk/internal/report"
	"corewalk/internal/unwind"
)

// Scheduler is a Snapshot whose runtime runs threads of its own on those of the operating system.
type Scheduler interface {
	// VirtualThreads lists them. The stacks of those that are not mounted are walked with walker.
	VirtualThreads(stacks []Stack, walker *unwind.Walker) []VirtualThread
}

// VirtualThread is a thread that the operating system does not know.
type VirtualThread struct {
	report.Thread
	// Stack is, for a mounted thread, its carrier's: one of those given to VirtualThreads. For any
	// other it has a process.Thread with no TID.
	Stack *Stack
	// CarrierFrame is the index of the youngest frame that is the carrier's own.
	CarrierFrame int
}
