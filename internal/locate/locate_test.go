package locate

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// A core chooses the paths. These mean more on Windows than they did to the target.
func TestPathsOfATargetStayInTheSysroot(t *testing.T) {
	outside := t.TempDir()
	root := filepath.Join(outside, "root")
	if err := os.CopyFS(root, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	finder := New(Options{Sysroot: root})
	query := Query{Paths: []string{"/root.go", "/../root/locate.go", `/..\root\folders.go`, `/..\`, "//host.invalid/share/file"}}
	var rooted []string
	for candidate, offered := range finder.candidates(query) {
		if offered {
			rooted = append(rooted, strings.TrimPrefix(candidate, root))
		} else if runtime.GOOS == "windows" {
			t.Errorf("%s would be opened as it stands", candidate)
		}
	}
	if len(rooted) != 1 || rooted[0] != filepath.FromSlash("/root.go") {
		t.Errorf("under the sysroot: %q", rooted)
	}
}
