package arch

import (
	"cmp"

	"corewalk/internal/mem"
)

// X86Access tells the kind of an access from the vector and the error code that a crash log prints.
func X86Access(vector, errorCode uint64, addr, pc mem.Addr) Access {
	return x86Trap(vector, errorCode, addr, pc).access
}

// windowsFaults gives the signal that the same instruction raises elsewhere.
var windowsFaults = map[string]string{
	"EXCEPTION_ACCESS_VIOLATION": "SIGSEGV", "EXCEPTION_GUARD_PAGE": "SIGSEGV", "EXCEPTION_STACK_OVERFLOW": "SIGSEGV",
	"EXCEPTION_IN_PAGE_ERROR": "SIGBUS", "EXCEPTION_DATATYPE_MISALIGNMENT": "SIGBUS",
	"EXCEPTION_ILLEGAL_INSTRUCTION": "SIGILL", "EXCEPTION_PRIV_INSTRUCTION": "SIGILL",
	"EXCEPTION_BREAKPOINT": "SIGTRAP", "EXCEPTION_SINGLE_STEP": "SIGTRAP",
	"EXCEPTION_INT_DIVIDE_BY_ZERO": "SIGFPE", "EXCEPTION_INT_OVERFLOW": "SIGFPE", "EXCEPTION_FLT_DENORMAL_OPERAND": "SIGFPE",
	"EXCEPTION_FLT_DIVIDE_BY_ZERO": "SIGFPE", "EXCEPTION_FLT_INEXACT_RESULT": "SIGFPE", "EXCEPTION_FLT_INVALID_OPERATION": "SIGFPE",
	"EXCEPTION_FLT_OVERFLOW": "SIGFPE", "EXCEPTION_FLT_STACK_CHECK": "SIGFPE", "EXCEPTION_FLT_UNDERFLOW": "SIGFPE",
}

// POSIXName is Name, or for an exception of Windows the signal that stands for it.
func (s Signal) POSIXName() string { return cmp.Or(windowsFaults[s.Name], s.Name) }

// LoggedSignal returns what a signal's or an exception's name alone tells: whether an instruction can raise it.
func LoggedSignal(name string, number int) Signal {
	signal := Signal{Number: number, Name: name}
	signal.Fault = canFault(signal.POSIXName())
	if name == "EXCEPTION_INT_DIVIDE_BY_ZERO" || name == "EXCEPTION_INT_OVERFLOW" {
		signal.Code = integerDivision
	}
	return signal
}

// NullRange is the memory that systems keep unmapped, so that null pointers fault. On Linux it is vm.mmap_min_addr.
const NullRange mem.Addr = 64 << 10
