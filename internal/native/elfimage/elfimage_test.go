package elfimage

import (
	"debug/elf"
	"os"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/testbed"
)

func library(t testing.TB, flags ...string) (path string, data []byte) {
	t.Helper()
	path = testbed.Native(t).Build(t, testbed.Scenario{Dir: "c/modules", CFlags: flags}) + "/libpart.so"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, data
}

func TestSymbolsAgreeWithTheStandardLibrary(t *testing.T) {
	for _, style := range []string{"gnu", "sysv"} {
		path, data := library(t, "-Wl,--hash-style="+style)
		oracle, err := elf.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer oracle.Close()
		const bias = 0x7000000
		file, _ := Parse(data)
		dynamic, err := file.At(bias).Dynamic(file.Loaded(bias))
		if err != nil {
			t.Fatal(err)
		}
		exports, _ := oracle.DynamicSymbols()
		for _, want := range exports {
			defined := want.Section != elf.SHN_UNDEF
			if addr, ok := dynamic.Export(want.Name); ok != defined || ok && addr != mem.Addr(want.Value)+bias {
				t.Errorf("%s hash: %s is at %v, want %#x", style, want.Name, addr, want.Value)
			}
			if got, _ := file.Symbols().At(mem.Addr(want.Value + want.Size - 1)); defined && got.Range != mem.Span(mem.Addr(want.Value), mem.Offset(want.Size)) {
				t.Errorf("the last byte of %s is in %+v", want.Name, got)
			}
		}
		if count := dynamic.Symbols().Len(); count != len(exports)+1 {
			t.Errorf("%s hash: %d symbols, want %d", style, count, len(exports)+1)
		}
	}
}

// The first page and the layout are the same here: only the pointers in the sealed data tell the builds apart.
func TestVerifyComparesRelocatedPointers(t *testing.T) {
	_, data := library(t)
	file, _ := Parse(data)
	sealed, _ := file.Segment(elf.PT_GNU_RELRO)
	const base = 0x7000000
	slot := file.Section(".init_array")
	for shift, same := range map[uint64]bool{0: true, 16: false} {
		pointer := make([]byte, 8)
		file.Order.PutUint64(pointer, file.Order.Uint64(slot.Bytes())+base+shift)
		held := &mem.Memory{Source: mem.Image{base: data[:4096], base + slot.Addr: pointer}, Order: file.Order, WordSize: 8}
		if err := file.Verify(held, base); (err == nil) != same || !sealed.Contains(slot.Addr) {
			t.Errorf("with a function moved by %d: %v", shift, err)
		}
	}
}

func TestBareName(t *testing.T) {
	for name, want := range map[string]string{
		"_ZN7VMError14report_and_dieEP6ThreadjPhPvS3_": "VMError::report_and_die",
		"_ZL10java_startP6Thread.isra.0":               "java_start",
		"mono_handle_exception.part.3.cold":            "mono_handle_exception",
		"__GI_abort":                                   "abort",
		"plt.System_Object":                            "plt.System_Object",
	} {
		if got := BareName(name); got != want {
			t.Errorf("BareName(%q) = %q", name, got)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, flag := range []string{"-gz", "-Wl,--hash-style=sysv"} {
		_, data := library(f, flag)
		f.Add(data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		file, err := Parse(data)
		if err != nil {
			return
		}
		file.Fingerprint(file.BuildID())
		file.DebugLink()
		file.Section(".debug_info").Bytes()
		file.MiniDebugInfo().Symbols().At(0x1100)
		file.Symbols().At(0x1100)
		file.Symbols().Lookup("part_poke")
		memory := file.Loaded(0)
		_ = file.Verify(memory, file.Base())
		if image, err := ReadImage(memory, file.Base()); err == nil {
			image.BuildID(memory)
		}
		if dynamic, err := file.Dynamic(memory); err == nil {
			dynamic.Export("part_poke")
			dynamic.Symbols().At(0x1100)
		}
	})
}
