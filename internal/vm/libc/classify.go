package libc

import (
	"slices"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// Classify sets the origin and role of a native call in the C or C++ library, or in the kernel's vDSO.
func Classify(call *model.Frame) {
	if call.Function == "__run_exit_handlers" { // also in a static program
		call.Role = model.RoleExits
	}
	if call.Kind == model.FrameNative && isLibffi(call) {
		call.Role = model.RoleGlue
	}
	if call.Kind != model.FrameNative || !IsSystemLibrary(call.Module) {
		return
	}
	call.Origin, call.Primitive = model.OriginSystem, call.Function == ""
	switch name := call.PublicName(); {
	case prefix.Any(name, "lll_lock_wait", "pthread_mutex_lock", "pthread_rwlock_rdlock", "pthread_rwlock_wrlock"):
		call.Role = model.RoleTakesLock
	case prefix.Any(name, "pthread_cond_signal", "pthread_cond_broadcast"): // they sleep until earlier waiters have left
		call.Role = model.RoleTakesLock
	case prefix.Any(name, "raise", "abort", "sched_yield", "mmap", "munmap", "mprotect", "madvise", "clone"):
		call.Role = model.RoleNeverWaits
	case name == "exit", name == "quick_exit", name == "run_exit_handlers":
		call.Role = model.RoleExits
	case strings.Contains(name, "sleep"):
		call.Role = model.RoleSleeps
	case prefix.Any(name, "poll", "accept", "select", "epoll", "pause", "sigwait", "pthread_cond_"):
		call.Role = model.RoleAwaitsWork
	case prefix.Any(strings.TrimPrefix(name, "libc_"), "recv", "send", "connect", "getaddrinfo"):
		call.Role = model.RoleAwaitsReply
	default:
		call.Role = model.RoleAwaitsResult
	}
}

// isLibffi also knows the copies that are linked into other libraries, if they have symbols.
func isLibffi(call *model.Frame) bool {
	return prefix.Any(call.Module, "libffi.", "libffi-") || prefix.Any(call.Function, "ffi_call", "ffi_closure_")
}

// IsSystemLibrary goes by a module's name, which the programs that link it fix.
func IsSystemLibrary(module string) bool {
	name, _, _ := strings.Cut(module, ".")
	name, _, _ = strings.Cut(name, "-") // libc-2.17.so, ld-musl-x86_64.so.1
	return slices.Contains([]string{"libc", "libpthread", "ld", "libstdc++", "libc++", "libc++abi", "libgcc_s", "linux", "[vdso]"}, name) ||
		isForeignSystemLibrary(strings.ToLower(name))
}
