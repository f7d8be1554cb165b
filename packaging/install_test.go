// Package packaging_test installs corewalk as its users do.
package packaging_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

func run(t *testing.T, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", command, err, out)
	}
	return string(out)
}

// triagesACrash runs an installed corewalk away from the checkout, with nothing at all on its PATH.
func triagesACrash(t *testing.T, program string) {
	t.Helper()
	core := testbed.JDK(t, "17").Crash(t, testbed.Scenario{Dir: "java/hello", Args: []string{"crash"}})
	empty := t.TempDir()
	got := run(t, empty, []string{"PATH=" + empty}, program, core.Path)
	for _, want := range []string{"HotSpot 17", "Crashed: null write", "Hello.main"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestDebianPackage(t *testing.T) {
	dpkg, dist, root := testbed.Tool(t, "dpkg", "dpkg"), t.TempDir(), t.TempDir()
	command := []string{testbed.Tool(t, "make", "make"), "dist", "DIST=" + dist, "VERSION=1.2.3"}
	files := 8
	if !testbed.Thorough() {
		command, files = append(command, "PLATFORMS=linux-"+runtime.GOARCH), 2
	}
	run(t, testbed.Root(), nil, command...)
	if sums := run(t, dist, nil, "sha256sum", "--check", "SHA256SUMS"); strings.Count(sums, ": OK") != files {
		t.Errorf("want %d files, got:\n%s", files, sums)
	}

	if err := os.MkdirAll(filepath.Join(root, "var/lib/dpkg/updates"), 0o755); err != nil {
		t.Fatal(err)
	}
	run(t, dist, nil, dpkg, "--root", root, "--log", os.DevNull, "--force-not-root", "--force-bad-path", "--path-include", "*",
		"--install", "corewalk_1.2.3_"+runtime.GOARCH+".deb")
	for file, want := range map[string]string{
		"man/man1/corewalk.1.gz":                  "corewalk-stacks(1)",
		"man/man1/corewalk-stacks.1.gz":           "corewalk stacks core.4711",
		"bash-completion/completions/corewalk":    "__start_corewalk",
		"zsh/vendor-completions/_corewalk":        "#compdef corewalk",
		"fish/vendor_completions.d/corewalk.fish": "complete -c corewalk",
	} {
		if text := run(t, root, nil, "zcat", "--force", "usr/share/"+file); !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, file)
		}
	}
	program := filepath.Join(root, "usr/bin/corewalk")
	if version := run(t, root, nil, program, "--version"); !strings.HasPrefix(version, "corewalk 1.2.3 (") {
		t.Errorf("the version is %q", version)
	}
	triagesACrash(t, program)
}

func TestGoInstallFromAClone(t *testing.T) {
	git, origin, clone, bin := testbed.Tool(t, "git", "git"), t.TempDir(), t.TempDir(), t.TempDir()
	// The origin holds what a commit of the checkout would, which need not be a repository itself.
	run(t, origin, nil, git, "init", "--quiet", "--bare")
	commit := []string{git, "--git-dir", origin, "--work-tree", testbed.Root(), "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
	run(t, testbed.Root(), nil, append(commit, "add", "--all")...)
	run(t, testbed.Root(), nil, append(commit, "commit", "--quiet", "--no-verify", "--message", "Snapshot")...)
	run(t, clone, nil, git, "clone", "--quiet", "file://"+origin, ".")
	// With -trimpath, the build cache serves a copy of the sources in another folder.
	run(t, clone, append(os.Environ(), "GOBIN="+bin, "CGO_ENABLED=0", "GOFLAGS=-trimpath"), "go", "install", "./cmd/corewalk")

	program := filepath.Join(bin, "corewalk")
	revision := strings.TrimSpace(run(t, clone, nil, git, "rev-parse", "--short=12", "HEAD"))
	if version := run(t, bin, nil, program, "--version"); !strings.Contains(version, "commit "+revision) {
		t.Errorf("the version is %q, built from %s", version, revision)
	}
	triagesACrash(t, program)
}
