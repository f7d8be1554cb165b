package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// release is set by the linker in a build that make dist makes.
var release string

// version tells the build, such as "0.1.0 (commit 1a2b3c4d5e6f, go1.26.0, linux/amd64)".
func version() string {
	name, facts := release, []string{runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		if name == "" && info.Main.Version != "(devel)" {
			name = strings.TrimPrefix(info.Main.Version, "v")
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				facts = append([]string{fmt.Sprintf("commit %.12s", setting.Value)}, facts...)
			}
		}
	}
	return cmp.Or(name, "devel") + " (" + strings.Join(facts, ", ") + ")"
}
