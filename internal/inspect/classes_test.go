package inspect

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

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
