package core

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process"
	"corewalk/internal/testbed"
)

// through pipes data through a compressor, which then can't record its size.
func through(t *testing.T, data []byte, debianPackage, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.Command(testbed.Tool(t, debianPackage, program), append(args, "-c")...)
	cmd.Stdin = bytes.NewReader(data)
	packed, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

func apportReport(packed []byte, lineLength int) []byte {
	report := []byte("ProblemType: Crash\nProcEnviron:\n CoreDump: base64\nCoreDump: base64\n")
	for part := range slices.Chunk(packed, lineLength) {
		report = fmt.Appendf(report, " %s\n", base64.StdEncoding.EncodeToString(part))
	}
	return append(report, "Uname: Linux\n"...)
}

func fileOf(p *process.Process) []byte { return p.Backend.(*backend).file.Data }

func TestWrappings(t *testing.T) {
	plain := read(t, testbed.Native(t).Crash(t, crashScenario()).Path)
	zstd, half := through(t, plain, "zstd", "zstd"), len(plain)/2
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	for name, wrapped := range map[string][]byte{
		"zstd":              zstd,
		"zstd, long window": through(t, plain, "zstd", "zstd", "--long=28"),
		"zstd, two frames":  append(through(t, plain[:half], "zstd", "zstd"), through(t, plain[half:], "zstd", "zstd")...),
		"pzstd":             through(t, plain, "zstd", "pzstd", "-q"),
		"lz4":               through(t, plain, "lz4", "lz4"),
		"lz4, linked":       through(t, plain, "lz4", "lz4", "-BD", "-B4"),
		"lz4, two frames":   append(through(t, plain[:half], "lz4", "lz4"), through(t, plain[half:], "lz4", "lz4")...),
		"xz":                through(t, plain, "xz-utils", "xz", "-T2", "--block-size=100000"),
		"gzip":              through(t, plain, "gzip", "gzip"),
		"apport":            apportReport(gzipped(plain), 1000),
		"apport, zstd":      apportReport(zstd, 1<<20),
		"apport, long line": apportReport(plain, 1<<30),
		"apport, mailed":    gzipped(append([]byte("\ufeff\r\n"), bytes.ReplaceAll(apportReport(gzipped(plain), 100), []byte("\n"), []byte("\r\n"))...)),
	} {
		t.Run(name, func(t *testing.T) {
			p := open(t, write(t, scratch+"/in/core", wrapped), process.Options{})
			if !bytes.Equal(fileOf(p), plain) || len(p.Gaps) > 0 {
				t.Errorf("the core has %d bytes of %d, with gaps %v", len(fileOf(p)), len(plain), p.Gaps)
			}
			if left, _ := os.ReadDir(scratch); len(left) != 1 {
				t.Errorf("the scratch folder holds %v", left)
			}
		})
	}
}

func TestBrokenWrappings(t *testing.T) {
	plain := read(t, testbed.Native(t).Crash(t, crashScenario()).Path)
	packed, dir := gzipped(plain), t.TempDir()
	p := open(t, write(t, dir+"/cut", packed[:len(packed)*3/4]), process.Options{})
	if gaps := fmt.Sprint(p.Gaps); !strings.Contains(gaps, "cut off") || !strings.Contains(gaps, "truncated") || !bytes.HasPrefix(plain, fileOf(p)) {
		t.Errorf("a cut file has gaps %s", gaps)
	}
	packed[len(packed)-6] ^= 1
	if p := open(t, write(t, dir+"/checksum", packed), process.Options{}); !strings.Contains(fmt.Sprint(p.Gaps), "may be wrong") {
		t.Errorf("a bad checksum gives gaps %v", p.Gaps)
	}
	huge := synthetic(DumpedSegment{Mapping: process.Mapping{Range: mem.Span(0, 5<<40)}, Saved: 5 << 40}).Head()
	for want, data := range map[string][]byte{
		"inside its gzip wrapping, an HPROF": gzipped([]byte("JAVA PROFILE 1.0.2\x00")),
		"no core in it":                      []byte("ProblemType: Crash\nDate: today\n"),
		"more than the limit":                gzipped(huge),
		"more than 4 times":                  gzipped(gzipped(gzipped(gzipped(gzipped(plain))))),
		"damaged":                            packed[:30],
	} {
		if _, err := Open(write(t, dir+"/bad", data), process.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTruncatedCoreNeverReadsDataFromFiles(t *testing.T) {
	crash := testbed.Native(t).Crash(t, crashScenario())
	if crash.ByGDB {
		t.Skip("gdb writes the threads last, so nothing survives a cut")
	}
	whole, data := open(t, crash.Path, process.Options{}), read(t, crash.Path)
	calls, _ := module(t, whole, "libpart.so").Export("part_calls")
	p := open(t, write(t, t.TempDir()+"/core", data[:20000]), process.Options{})
	if _, err := p.Memory.Ptr(calls); reason(err) != mem.CutOff || !strings.Contains(fmt.Sprint(p.Gaps), "truncated") {
		t.Errorf("a changed variable reads with error %v; gaps %v", err, p.Gaps)
	}
	if pc := threadsOf(p)[0].Regs.PC; functionAt(p, pc) != "hidden_step" || p.ModuleAt(pc).Status().Proof != process.ProofLayout {
		t.Errorf("the crash is in %q", functionAt(p, pc))
	}
}

// Head returns the start of the core: headers and notes.
func (d *Dump) Head() []byte {
	header, tables := d.head(0)
	return append(header, tables...)
}

func synthetic(segments ...DumpedSegment) *Dump {
	return &Dump{
		Header:   elfimage.Header{Class: elf.ELFCLASS64, Order: binary.LittleEndian, Machine: elf.EM_X86_64},
		Process:  &process.Process{OwnPID: 7, CPU: arch.AMD64()},
		Threads:  []DumpedThread{{Thread: process.Thread{TID: 7, Name: "only"}, Regset: make([]byte, 27*8)}},
		Segments: segments,
	}
}

func TestMoreThan65535Segments(t *testing.T) {
	const count = 70000
	dump := synthetic(make([]DumpedSegment, count)...)
	start := int64(len(dump.Head()))
	var contents []byte
	for i := range dump.Segments {
		dump.Segments[i] = DumpedSegment{process.Mapping{Range: mem.Span(mem.Addr(i+1)<<16, 4096)}, start + 4*int64(i), 4}
		contents = binary.LittleEndian.AppendUint32(contents, uint32(i))
	}
	data := append(dump.Head(), contents...)
	// The kernel puts the section header that holds the count last, where a cut removes it.
	cut := slices.Clone(data)
	binary.LittleEndian.PutUint64(cut[40:], uint64(len(cut)))
	for _, core := range [][]byte{data, cut, gzipped(data)} {
		p := open(t, write(t, t.TempDir()+"/core", core), process.Options{})
		if last := p.Memory.Reader().U32(count << 16); len(p.Mappings) != count || last != count-1 || threadsOf(p)[0].Name != "only" {
			t.Errorf("%d mappings, the last of which holds %d", len(p.Mappings), last)
		}
	}
}

// withoutFileList returns a core as qemu writes it: with no NT_FILE, and optionally no ELF header pages.
func withoutFileList(t *testing.T, data []byte, dropHeaders bool) []byte {
	t.Helper()
	data = bytes.Replace(data, []byte("ELIFCORE"), []byte("XXXXCORE"), 1)
	header, _ := elfimage.ParseHeader(data)
	segments, _ := header.Segments(data)
	for i, s := range segments {
		if dropHeaders && s.Flags == elf.PF_R && bytes.HasPrefix(surviving(data, s), []byte(elf.ELFMAG)) {
			binary.LittleEndian.PutUint64(data[64+56*i+32:], 0)
		}
	}
	return data
}

func TestCoreWithNoFileList(t *testing.T) {
	crash := testbed.Native(t).Crash(t, crashScenario())
	if crash.ByGDB {
		t.Skip("gdb leaves out the segments that the list stands in for")
	}
	whole := open(t, crash.Path, process.Options{})
	for _, dropHeaders := range []bool{false, true} {
		data := withoutFileList(t, read(t, crash.Path), dropHeaders)
		p := open(t, write(t, t.TempDir()+"/core", data), process.Options{Symbols: []string{crash.Dir}})
		same := slices.EqualFunc(p.Modules, whole.Modules, func(a, b *process.Module) bool {
			return a.Range == b.Range && a.Name == b.Name && a.Missing() == nil
		})
		if pc := threadsOf(p)[0].Regs.PC; !same || functionAt(p, pc) != "hidden_step" || len(p.Gaps) > 0 {
			t.Errorf("without headers %v: same modules %v, crash in %q, gaps %v", dropHeaders, same, functionAt(p, pc), p.Gaps)
		}
		motto, _ := module(t, p, "libpart.so").Export("part_motto")
		if text := p.Memory.Reader().CString(motto, 9); text != "constants" {
			t.Errorf("a constant reads %q", text)
		}
	}
}
