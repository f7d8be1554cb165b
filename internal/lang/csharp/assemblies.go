package csharp

import (
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// IsFrameworkAssembly reports whether an assembly, such as "System.Core.dll", is part of the class library. Programs
// and packages have names in Mono and Microsoft too, so those count only where Mono is installed.
func IsFrameworkAssembly(name, path string) bool {
	return hasFrameworkName(name) && (prefix.Any(name, "mscorlib.", "System.") || strings.Contains(path, "/lib/mono/"))
}

func hasFrameworkName(assembly string) bool {
	return strings.HasSuffix(assembly, ".dll") && prefix.Any(assembly, "mscorlib.", "System.", "Mono.", "Microsoft.", "I18N.", "WindowsBase.")
}

// InFramework reports whether a managed frame runs code of the class library. The module of a wrapper,
// or of System's generic code, may be the assembly that it was compiled for.
func InFramework(f *model.Frame) bool {
	inOther := (strings.HasSuffix(f.Module, ".exe") || strings.HasSuffix(f.Module, ".dll")) && !hasFrameworkName(f.Module)
	return IsFrameworkClass(f.Class) && (!inOther || f.Wrapper != "" || strings.HasPrefix(f.Class, "System."))
}
