//go:build linux

package targettest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"corewalk/internal/testbed"
)

// wrappedDump is a folder with the JVM's own heap.gz, and heap.hprof, which gzip has unpacked from it.
type wrappedDump string

func newWrappedDump(t *testing.T) wrappedDump {
	t.Helper()
	dump := testbed.JDK(t, "17").Dump(t, testbed.Scenario{Dir: "java/orders", Args: []string{"20000"}}, "-gz=1")
	dir := wrappedDump(t.TempDir())
	dir.shell(t, `cp "$1" heap.gz; gzip -dc heap.gz >heap.hprof; echo notes >notes.txt; gzip -c notes.txt >gc.log.gz`, dump.Path)
	if packed := read(t, dir.file("heap.gz")); !bytes.Contains(packed[:50], []byte("HPROF BLOCKSIZE=")) {
		t.Fatalf("the JVM's gzip begins with %q", packed[:50])
	}
	return dir
}

func (d wrappedDump) file(name string) string { return filepath.Join(string(d), name) }

func (d wrappedDump) shell(t *testing.T, script string, args ...string) {
	t.Helper()
	testbed.Native(t).Run(t, string(d), "sh", append([]string{"-ec", script, "sh"}, args...)...)
}

func histogram(t *testing.T, target string, adjust func(*exec.Cmd)) testbed.Result {
	t.Helper()
	return testbed.RunWith(t, adjust, "heap", "classes", target, "--format", "json")
}

func asItIs(*exec.Cmd) {}

func TestDumpOpensInEveryWrapping(t *testing.T) {
	dump, scratch := newWrappedDump(t), t.TempDir()
	for debianPackage, program := range map[string]string{"zip": "zip", "bzip2": "bzip2", "zstd": "zstd", "lz4": "lz4", "xz-utils": "xz"} {
		testbed.Tool(t, debianPackage, program)
	}
	want := histogram(t, dump.file("heap.hprof"), asItIs)
	if want.ExitCode != 0 || !strings.Contains(want.Stdout, "Orders$Order") {
		t.Fatalf("the plain dump gives exit code %d: %.500s%s", want.ExitCode, want.Stdout, want.Stderr)
	}
	for _, command := range []string{
		"cat heap.gz", "gzip -1c heap.hprof", "zstd -c heap.hprof", "lz4 -c heap.hprof", "xz -0c heap.hprof", "bzip2 -1c heap.hprof",
		"tar -c notes.txt gc.log.gz heap.hprof notes.txt | gzip -1", "tar -c --format=posix heap.gz notes.txt",
		"zip -q1 sized.zip notes.txt heap.hprof gc.log.gz; cat sized.zip", "zip -q1 -fz wide.zip notes.txt heap.hprof; cat wide.zip",
		"zip -q1 - notes.txt heap.hprof gc.log.gz | cat", "zip -q0 - notes.txt heap.gz | cat", "cat heap.hprof | zip -q1 | cat",
	} {
		folder := t.TempDir()
		path := filepath.Join(folder, "wrapped")
		dump.shell(t, "("+command+`) >"$1"`, path)
		inScratch := func(cmd *exec.Cmd) { cmd.Dir, cmd.Env = folder, append(cmd.Env, "TMPDIR="+scratch) }
		sameAnswer(t, command, want, histogram(t, path, inScratch))
		sameAnswer(t, command+", piped", want, histogram(t, "-", func(cmd *exec.Cmd) { inScratch(cmd); cmd.Stdin = bytes.NewReader(read(t, path)) }))
		if left, _ := filepath.Glob(filepath.Join(filepath.Dir(folder), "*", "*corewalk*")); len(left) > 0 {
			t.Errorf("%s leaves %v", command, left)
		}
		if beside, _ := os.ReadDir(folder); len(beside) != 1 {
			t.Errorf("%s: the dump's folder holds %v", command, beside)
		}
	}
}

func TestCutWrappingGivesWhatIsWhole(t *testing.T) {
	dump := newWrappedDump(t)
	testbed.Tool(t, "zip", "zip")
	dump.shell(t, "zip -q1 heap.zip notes.txt heap.hprof; tar -c notes.txt heap.hprof | gzip -1 >heap.tgz")
	for _, name := range []string{"heap.gz", "heap.zip", "heap.tgz"} {
		packed := read(t, dump.file(name))
		must(t, os.WriteFile(dump.file("cut"), packed[:len(packed)*99/100], 0o600))
		result := histogram(t, dump.file("cut"), asItIs)
		if !strings.Contains(result.Stdout, "the end of the compressed dump") || !strings.Contains(result.Stdout, "java.lang.String") || result.ExitCode == 0 {
			t.Errorf("%s, cut, gives exit code %d: %.1000s%s", name, result.ExitCode, result.Stdout, result.Stderr)
		}
	}
}

func TestWrappedDumpThatCannotBeUnpacked(t *testing.T) {
	dump := newWrappedDump(t)
	testbed.Tool(t, "zip", "zip")
	dump.shell(t, "zip -q1 -P word secret.zip heap.hprof; tar -cf two.tar heap.gz heap.hprof")
	requireRefusal(t, testbed.Run(t, dump.file("secret.zip")), `holds "heap.hprof", which is encrypted`)
	requireRefusal(t, testbed.Run(t, dump.file("two.tar")), `several targets, such as "heap.gz" and "heap.hprof"`)
	requireRefusal(t, underLimit(t, "-f 100", dump.file("heap.gz")), "set TMPDIR to another folder")
}

func TestDecompressionBombIsRefused(t *testing.T) {
	const frameSize, frames = 16 << 20, 1 << 12
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	fillings := []byte{0}
	if testbed.Thorough() { // this one writes a few gigabytes
		fillings = append(fillings, 1)
	}
	for _, filling := range fillings {
		header := encoder.EncodeAll([]byte("JAVA PROFILE 1.0.2\x00\x00\x00\x00\x08"), nil)
		frame, path := encoder.EncodeAll(bytes.Repeat([]byte{filling}, frameSize), nil), filepath.Join(t.TempDir(), "bomb")
		must(t, os.WriteFile(path, slices.Concat(header, bytes.Repeat(frame, frames)), 0o600))
		requireRefusal(t, testbed.Run(t, path), "decompression bomb")
	}
}
