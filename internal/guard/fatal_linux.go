package guard

import (
	"bytes"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// runtimeWrite takes the place of write(2) in Go's runtime, which promises to keep this variable.
//
//go:linkname runtimeWrite runtime.overrideWrite
var runtimeWrite func(fd uintptr, data unsafe.Pointer, size int32) int32

// The state of filterRuntime, which can't allocate.
var (
	line    [256]byte
	lineLen int
	ending  atomic.Bool
)

// CatchFatalErrors makes the errors that Go can't recover from, a lack of memory above all, end the
// program with one line and exit code 1. The only other way is a second process that watches this one.
func CatchFatalErrors() {
	if !wantsTraceback() {
		runtimeWrite = filterRuntime
	}
}

// filterRuntime gathers what the runtime prints into lines. It runs on the runtime's own stack, perhaps
// with the heap locked, so neither it nor its callees may allocate or block.
//
//go:norace
func filterRuntime(fd uintptr, data unsafe.Pointer, size int32) int32 {
	text := unsafe.Slice((*byte)(data), size)
	if fd != uintptr(syscall.Stderr) {
		return write(fd, text)
	}
	for _, c := range text {
		length := min(lineLen, len(line)-1)
		line[length], lineLen = c, length+1
		if c == '\n' {
			lineLen = 0
			filterLine(line[:length+1])
		}
	}
	return size
}

//go:norace
func filterLine(text []byte) {
	cause, fatal := bytes.CutPrefix(text[:len(text)-1], literal("fatal error: "))
	fatal = fatal || bytes.HasPrefix(text, literal("panic: ")) || bytes.HasPrefix(text, literal("SIGSEGV: "))
	switch {
	case fatal && (isMemoryExhausted() || bytes.HasSuffix(cause, literal("out of memory")) || bytes.HasSuffix(cause, literal("allocate memory"))):
		end(outOfMemory, nil, "")
	case fatal && string(cause) == "fault":
		end(cutShort, nil, "")
	case fatal:
		end(bugPrefix, cause, bugSuffix)
	case bytes.HasPrefix(text, literal("runtime: ")), bytes.HasPrefix(text, literal("unexpected fault address")):
		// These lead up to a fatal error.
	default: // such as the stacks that SIGQUIT asks for
		write(uintptr(syscall.Stderr), text)
	}
}

// isMemoryExhausted is for the places where the runtime fails in other words, or faults on an allocation that it did not check.
//
//go:norace
func isMemoryExhausted() bool {
	const probe = 64 << 20 // the runtime's own unit of address space
	_, _, errno := syscall.RawSyscall6(syscall.SYS_MMAP, 0, probe, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON, ^uintptr(0), 0)
	return errno == syscall.ENOMEM
}

//go:norace
func end(prefix string, cause []byte, suffix string) {
	for ending.Swap(true) {
		// Another thread has failed too, and is ending the program.
		_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
	}
	for _, part := range [...][]byte{literal("corewalk: "), literal(prefix), cause, literal(suffix), literal("\n")} {
		write(uintptr(syscall.Stderr), part)
	}
	_, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, exitFailure, 0, 0)
}

func literal(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// write returns what the runtime expects of write(2): a count, or a negated errno.
//
//go:norace
func write(fd uintptr, data []byte) int32 {
	n, _, errno := syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	if errno != 0 {
		return -int32(errno)
	}
	return int32(n)
}

// YieldMemory makes corewalk the first process that the kernel kills if memory runs out. By default
// it picks the largest, which in a container is the target.
func YieldMemory() {
	const highest = "1000"
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte(highest), 0) // a read-only /proc is no reason to refuse
}
