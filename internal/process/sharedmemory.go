package process

import (
	"slices"
	"strings"
)

// IsNamelessMemory reports whether the mapping is of shared memory that never was in a folder. The kernel lists that as a deleted file.
func (m Mapping) IsNamelessMemory() bool {
	return m.Deleted && slices.ContainsFunc([]string{"/memfd:", "/SYSV", "/dev/zero", "/anon_hugepage", "/secretmem"}, func(prefix string) bool {
		return strings.HasPrefix(m.Path, prefix)
	})
}
