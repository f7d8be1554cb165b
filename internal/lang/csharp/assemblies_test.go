package csharp

import (
	"path"
	"testing"

	"corewalk/internal/model"
)

func TestTheFrameworkIsKnownByItsAssemblies(t *testing.T) {
	for file, want := range map[string]bool{
		"/usr/lib/mono/4.5/mscorlib.dll": true, "System.Core.dll": true, "/opt/lib/mono/gac/Mono.Security/4.0/Mono.Security.dll": true,
		"/usr/lib/mono/4.5/mcs.exe": false, "/srv/Mono.Cecil.dll": false, "/srv/Microsoft.Shop.dll": false, "/srv/System.Shop.exe": false,
		"/usr/lib/mono/gac/Npgsql/4.0/Npgsql.dll": false,
	} {
		if got := IsFrameworkAssembly(path.Base(file), file); got != want {
			t.Errorf("%s: %v", file, got)
		}
	}
	for module, want := range map[string]bool{"mcs.exe": false, "Mono.CSharp.dll": true, "": true} {
		if got := InFramework(&model.Frame{Class: "Mono.CSharp.Driver", Module: module}); got != want {
			t.Errorf("a frame in %q: %v", module, got)
		}
	}
}
