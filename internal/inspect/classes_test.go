package inspect

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"corewalk/internal/model"
)

func TestClassesOfOneNameGetTheirOwnPaths(t *testing.T) {
	taken := map[string]bool{}
	for _, want := range []string{"a/B.class", "loader-boot/a/B.class", "class-0x40/a/B.class"} {
		class := describedClass{model.LoadedClass{Address: 0x40}, ClassFile{Path: "a/B.class"}}
		if got := class.freePath(taken); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func FuzzSafePath(f *testing.F) {
	for _, name := range []string{"com/acme/Shop.class", "../../etc/passwd", "/root/x", `..\..\x`, "C:/x", "a//./b", strings.Repeat("é", 300), ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if safe := safePath(name); !fs.ValidPath(safe) || safe == "." || strings.ContainsAny(safe, "\\:\x00") || len(filepath.Base(safe)) > 255 {
			t.Errorf("%q became %q", name, safe)
		}
	})
}
