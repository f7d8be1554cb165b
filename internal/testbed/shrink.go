package testbed

import (
	"debug/elf"
	"os"
	"testing"
)

// dropModuleImage frees the disk that a core's copy of the JDK's lib/modules takes, which is two thirds of a small
// JVM's core. No reader of cores looks past that file's first page. The core keeps its layout, length and date.
func dropModuleImage(t testing.TB, path string) {
	const imageMagic, kept = 0xcafedada, 1 << 16
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	check(t, err)
	defer func() { check(t, file.Close()) }()
	info, err := file.Stat()
	check(t, err)
	core, err := elf.NewFile(file)
	check(t, err)
	for _, segment := range core.Progs {
		magic := make([]byte, 4)
		if _, err := segment.ReadAt(magic, 0); err == nil && segment.Flags == elf.PF_R && segment.Filesz > kept && core.ByteOrder.Uint32(magic) == imageMagic {
			punchHole(file, int64(segment.Off+kept), int64(segment.Filesz-kept))
		}
	}
	check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
}
