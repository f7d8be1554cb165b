package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Tool returns the path of a program, and installs its Debian package if it is not on PATH.
// The program may be an absolute path, and then any file of the package.
func Tool(t testing.TB, debianPackage, program string) string {
	t.Helper()
	path, err := debianTool(debianPackage, program)
	check(t, err)
	return path
}

// CondaTool returns the path of a program in a conda-forge package, such as "dotnet-sdk=10".
// A program whose name has a slash is a path from the top of the package; any other is in bin.
func CondaTool(t testing.TB, spec, program string) string {
	t.Helper()
	prefix, err := condaInstall(strings.ReplaceAll(spec, "=", "-"), spec)
	check(t, err)
	if !strings.Contains(program, "/") {
		program = filepath.Join("bin", program)
	}
	return filepath.Join(prefix, program)
}

// Unpacked returns a folder that holds the files of a Debian package, which is not installed.
// That keeps debug packages, such as mono-runtime-dbg, out of the reach of all other tests.
func Unpacked(t testing.TB, debianPackage string) string {
	t.Helper()
	dir := filepath.Join(cacheDir, "debian", strings.NewReplacer("=", "-", ":", "-").Replace(debianPackage))
	check(t, missing(debianPackage, once(dir, func() error { return unpackDebian(debianPackage, dir) })))
	return dir
}

// Skip skips a test that lacks something, so that make test counts and names it. With CI=true the test fails.
func Skip(t testing.TB, what, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is needed in CI: %s", what, why)
	}
	if path := os.Getenv("COREWALK_SKIPS"); path != "" {
		reason, _, _ := strings.Cut(why, "\n")
		check(t, appendLine(path, what+": "+reason))
	}
	t.Skipf("no %s: %s", what, why)
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}

// missingError says that this machine can't provide something, which is no fault of the code under test.
type missingError struct {
	what string
	why  error
}

func (e *missingError) Error() string { return "no " + e.what + ": " + e.why.Error() }

func missing(what string, why error) error {
	if why == nil {
		return nil
	}
	return &missingError{what, why}
}

// check ends the test if there is an error: with a skip for something missing, or else with a failure.
func check(t testing.TB, err error) {
	t.Helper()
	if lack, ok := errors.AsType[*missingError](err); ok {
		Skip(t, lack.what, lack.why.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func debianTool(debianPackage, program string) (string, error) {
	find := func() (string, error) {
		if filepath.IsAbs(program) {
			_, err := os.Stat(program)
			return program, err
		}
		return exec.LookPath(program)
	}
	if path, err := find(); err == nil {
		return path, nil
	}
	unlock, err := lock(filepath.Join(cacheDir, "apt"))
	if err != nil {
		return "", err
	}
	defer unlock()
	if path, err := find(); err == nil {
		return path, nil
	}
	err = withPackageLists(func() error { return aptGet("install", "--no-install-recommends", debianPackage) })
	if err != nil {
		return "", missing(debianPackage, err)
	}
	return find()
}

// withPackageLists tries again after an update, since a new machine's package lists are absent or stale.
func withPackageLists(try func() error) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return errors.New("apt-get is not installed")
	}
	if try() == nil {
		return nil
	}
	if err := aptGet("update"); err != nil {
		return err
	}
	return try()
}

func aptGet(args ...string) error {
	command := append([]string{
		"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy", "-o", "DPkg::Lock::Timeout=600",
	}, args...)
	switch {
	case os.Getuid() == 0:
		return execute(command[0], command[1:]...)
	case testing.Testing(): // nobody would see a prompt for a password
		return execute("sudo", append([]string{"--non-interactive"}, command...)...)
	default:
		return execute("sudo", command...)
	}
}

func unpackDebian(debianPackage, dir string) error {
	return withPackageLists(func() error {
		return scriptInTempDir(`apt-get -q download "$1"; dpkg-deb -x ./*.deb "$2"`, debianPackage, dir)
	})
}

// scriptInTempDir runs a shell script in a folder that is removed afterwards. Its first failure ends it.
func scriptInTempDir(script string, args ...string) error {
	dir, err := os.MkdirTemp("", "corewalk-apt")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	return executeIn(dir, "sh", append([]string{"-ec", script, "sh"}, args...)...)
}

// condaInstall makes an environment of conda-forge's packages, and returns its folder.
func condaInstall(name string, args ...string) (string, error) {
	prefix := filepath.Join(cacheDir, "conda", name)
	return prefix, missing(name, once(prefix, func() error {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return errors.New("micromamba is not installed")
		}
		create := []string{
			"create", "--quiet", "--yes", "--root-prefix", filepath.Join(cacheDir, "conda", "root"),
			"--prefix", prefix, "--override-channels", "--channel", "conda-forge",
		}
		if err := execute("micromamba", append(create, args...)...); err != nil {
			return fmt.Errorf("conda-forge did not provide it: %w", err)
		}
		return nil
	}))
}
