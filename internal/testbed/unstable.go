package testbed

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A sysroot is a folder of packages of Debian unstable, unpacked with the C library that they need.
// Nothing in it is installed, and the system's apt never learns of it.
type sysroot string

// newSysroot unpacks the current versions of some packages and of the C library, and has prepare finish the folder.
func newSysroot(name string, packages []string, prepare func(sysroot) error) (sysroot, error) {
	root := sysroot(filepath.Join(cacheDir, "unstable", name))
	return root, missing(name, once(string(root), func() error {
		if err := unpackUnstable(string(root), slices.Concat(packages, []string{"libc6", "libgcc-s1"})...); err != nil {
			return err
		}
		if err := root.confineLinks(); err != nil {
			return err
		}
		return prepare(root)
	}))
}

// libraries is the folder of the C library.
func (root sysroot) libraries() string {
	cpu := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	return filepath.Join(string(root), "usr/lib", cpu+"-linux-gnu")
}

func (root sysroot) loader() string {
	name := map[string]string{"amd64": "ld-linux-x86-64.so.2", "arm64": "ld-linux-aarch64.so.1"}[runtime.GOARCH]
	return filepath.Join(root.libraries(), name)
}

// linkerFlags make gcc's program run on this C library. DT_RPATH, unlike DT_RUNPATH, also serves its libraries.
func (root sysroot) linkerFlags() []string {
	if root == "" {
		return nil
	}
	return []string{"-Wl,--dynamic-linker=" + root.loader(), "-Wl,--disable-new-dtags,-rpath," + root.libraries()}
}

// adopt does to finished programs what linkerFlags does to new ones.
func (root sysroot) adopt(programs ...string) error {
	patchelf, err := debianTool("patchelf", "patchelf")
	if err != nil {
		return err
	}
	for _, program := range programs {
		// One run that makes both changes can write a program that doesn't load.
		for _, change := range [][]string{{"--set-interpreter", root.loader()}, {"--force-rpath", "--add-rpath", root.libraries()}} {
			if err := execute(patchelf, append(change, program)...); err != nil {
				return err
			}
		}
	}
	return nil
}

// confineLinks makes absolute symbolic links point inside the folder.
func (root sysroot) confineLinks() error {
	return filepath.WalkDir(string(root), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(path)
		if err != nil || !filepath.IsAbs(target) {
			return err
		}
		return errors.Join(os.Remove(path), os.Symlink(filepath.Join(string(root), target), path))
	})
}

func (rt *Runtime) installNewGlibc() error {
	var err error
	rt.root, err = newSysroot(rt.Name, nil, func(sysroot) error { return nil })
	rt.Binary = filepath.Join(rt.root.libraries(), "libc.so.6")
	return err
}

func (rt *Runtime) installUnstableJDK() error {
	home := func(root sysroot) string {
		return filepath.Join(string(root), "usr/lib/jvm", "java-"+rt.Version+"-openjdk-"+runtime.GOARCH)
	}
	packages := []string{"openjdk-" + rt.Version + "-jre-headless", "openjdk-" + rt.Version + "-jdk-headless", "libstdc++6", "zlib1g"}
	var err error
	rt.root, err = newSysroot(rt.Name, packages, func(root sysroot) error {
		launchers, _ := filepath.Glob(filepath.Join(home(root), "bin", "*")) // the pattern is well formed
		return root.adopt(append(launchers, filepath.Join(home(root), "lib", "jspawnhelper"))...)
	})
	rt.Home = home(rt.root)
	if err != nil {
		return err
	}
	return once(oldGuards(), func() error {
		compile := exec.CommandContext(context.Background(), "gcc", "-shared", "-fPIC", "-xc", "-", "-o", oldGuards())
		compile.Stdin = strings.NewReader(oldGuardsSource)
		_, err := output(compile)
		return err
	})
}

//go:embed preload/old_guards.c
var oldGuardsSource string

// oldGuards is the library that a JVM on the new C library must preload for gdb to write its stacks.
func oldGuards() string {
	return filepath.Join(cacheDir, "unstable", "old-guards-"+digest(oldGuardsSource)+".so")
}

// unpackUnstable unpacks packages into dir. Versions in unstable are soon withdrawn, so it reads the list anew.
func unpackUnstable(dir string, packages ...string) error {
	mirror, err := debianMirror()
	if err != nil {
		return err
	}
	// The hooks of an update would refresh the system's own caches.
	const script = `
		mirror=$1 dir=$2; shift 2
		echo "deb [target=Packages signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror unstable main" >sources.list
		cat >apt.conf <<-END
			Dir::Etc::SourceList "$PWD/sources.list"; Dir::Etc::SourceParts "-";
			Dir::State::Lists "$PWD/lists"; Dir::State::status "/dev/null"; Dir::Cache "$PWD";
			#clear APT::Update;
			#clear APT::Default-Release;
		END
		mkdir -p lists/partial archives/partial
		apt-get -q -c apt.conf --error-on=any update
		apt-get -q -c apt.conf download "$@"
		for package in *.deb; do dpkg-deb -x "$package" "$dir"; done`
	return scriptInTempDir(script, append([]string{mirror, dir}, packages...)...)
}

// debianMirror returns the address from which this machine takes Debian's packages.
func debianMirror() (string, error) {
	unlock, err := lock(filepath.Join(cacheDir, "apt")) // two updates of the system's lists would fail each other
	if err != nil {
		return "", err
	}
	defer unlock()
	var mirror string
	err = withPackageLists(func() error {
		list := exec.CommandContext(context.Background(), "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
		addresses, err := list.Output()
		if err != nil {
			return fmt.Errorf("%v: %w", list, err)
		}
		if mirror, _, _ = strings.Cut(string(addresses), "\n"); mirror == "" {
			return errors.New("apt is set up with no mirror of Debian")
		}
		return nil
	})
	return mirror, err
}
