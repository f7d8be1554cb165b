package libc

import (
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// FunctionName names the function to which a function pointer points, or returns "".
func FunctionName(p *process.Process, addr mem.Addr) string {
	module := p.ModuleAt(addr)
	if module == nil {
		return ""
	}
	symbol, named := module.SymbolAt(addr)
	if module.IsCLibrary() && (!named || strings.HasPrefix(symbol.Name, "__")) {
		if chosen := choosing(p, module, addr); len(chosen) > 0 {
			return strings.Join(chosen, " or ")
		}
	}
	if named && symbol.Function && symbol.Start == addr {
		return symbol.Bare()
	}
	return ""
}

// indirectFunctions are those of which glibc has a variant for each kind of CPU. It exports only the code that chooses one.
const indirectFunctions = "memchr memcmp memcpy memmove mempcpy memrchr memset rawmemchr stpcpy stpncpy strcasecmp strcat strchr strchrnul strcmp " +
	"strcpy strcspn strlen strncasecmp strncat strncmp strncpy strnlen strpbrk strrchr strspn strstr " +
	"wcscat wcschr wcscmp wcscpy wcslen wcsncmp wcsnlen wcsrchr wmemchr wmemcmp wmemset"

// choosing lists the indirect functions that may choose a variant.
func choosing(p *process.Process, libc *process.Module, variant mem.Addr) (names []string) {
	const longest = 1024
	for name := range strings.FieldsSeq(indirectFunctions) {
		addr, _ := libc.Export(name)
		resolver, ok := libc.SymbolAt(addr)
		if ok && slices.Contains(p.CPU.LoadedAddresses(p.Memory, mem.Span(addr, min(resolver.Size(), longest))), variant) {
			names = append(names, name)
		}
	}
	return names
}
