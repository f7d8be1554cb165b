package libc

import "corewalk/internal/prefix"

// isForeignSystemLibrary knows the C libraries of macOS, Windows and Solaris, which only crash logs name.
// It takes a name in lower case, with no extension.
func isForeignSystemLibrary(name string) bool {
	switch name {
	case "ntdll", "kernel32", "kernelbase", "ucrtbase", "ucrtbased", "dyld", "libdyld", "libobjc", "libc_psr", "libcrun":
		return true
	}
	return prefix.Any(name, "libsystem_", "msvcr", "msvcp", "vcruntime")
}
