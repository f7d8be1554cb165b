// Package filekind recognises the files that get mistaken for a core.
package filekind

import (
	"bytes"
	"debug/elf"
	"regexp"
	"unicode/utf8"

	"corewalk/internal/native/elfimage"
)

// Describe says what a file is that is no target, and what to do instead.
func Describe(data []byte) string {
	if len(data) == 0 {
		return "an empty file: the disk was full, the process was killed before it wrote anything, or the folder is shared with a VM and can't take cores"
	}
	if header, err := elfimage.ParseHeader(data); err == nil {
		return describeELF(&header, data)
	}
	for _, kind := range [...]struct{ magic, what string }{
		{"JAVA PROFILE ", "an HPROF heap dump, not a core: corewalk FILE says what fills it"},
		{"FLR\x00", "a Flight Recorder recording, not a core: open it with jfr or JDK Mission Control"},
		{"MDMP", "a minidump, not an ELF core: open it with WinDbg or minidump-stackwalk"},
		{"MZ", "a Windows executable or .NET assembly, not a core: for an assembly, see corewalk il"},
		{"7z\xbc\xaf", "a 7-Zip archive, not a core: if it holds a core or a heap dump, unpack that"},
		{"\xca\xfe\xba\xbe", "a Java class file or a macOS universal binary, not a core"},
		{"\xcf\xfa\xed\xfe", "a macOS (Mach-O) file, not an ELF core"},
		{"KDUMP", "a dump of the Linux kernel, not of a process: open it with crash or drgn"},
	} {
		if bytes.HasPrefix(data, []byte(kind.magic)) {
			return kind.what
		}
	}
	return describeText(data[:min(len(data), 1<<16)])
}

func describeELF(header *elfimage.Header, data []byte) string {
	segments, _ := header.Segments(data)
	image := elfimage.Image{Segments: segments}
	if _, interpreted := image.Segment(elf.PT_INTERP); interpreted || header.Type == elf.ET_EXEC {
		return "an executable, not a core: give the core alone, or a process id"
	}
	if header.Type == elf.ET_DYN {
		return "a shared library, not a core: give its folder with --symbols, beside a core"
	}
	return "an ELF object file, not a core"
}

const partOfLog = "a part of a JVM's hs_err log, without the heading that says what failed: get the file from its first line on"

// monoFrame matches the IL offset in a line of a stack trace.
var monoFrame = regexp.MustCompile(` \[0x0[0-9a-f]{4}\]`)

func describeText(head []byte) string {
	text := bytes.ReplaceAll(head, []byte{0}, nil) // PowerShell redirects to UTF-16
	for _, kind := range [...]struct{ phrase, what string }{
		{"A fatal error has been detected by the Java Runtime", "a JVM's hs_err crash log, not a core: its \"Core dump\" line says where the core went"},
		{"insufficient memory for the Java Runtime", "a JVM's hs_err log of running out of native memory, not a core"},
		{"JAVA PROFILE 1.0.", "a heap dump that was changed by being copied as text, as PowerShell's > does: copy it again as a binary file"},
		{"Full thread dump", "a thread dump in text, not a core: give the process id instead, or see corewalk capture"},
		{"java.lang.Thread.State", "a thread dump in text, not a core: give the process id instead, or see corewalk capture"},
		{"\"protocol_version\"", "a Mono crash report, but too little of one: get the whole file"},
		{"Native Crash Reporting", "a Mono crash log that does not say what failed: get all that Mono printed"},
		{"T H R E A D", partOfLog}, {"P R O C E S S", partOfLog}, {"S U M M A R Y", partOfLog}, {"Native frames: (J=", partOfLog},
		{"Java frames: (J=", partOfLog}, {"Register to memory mapping:", partOfLog}, {"jvm_args: ", partOfLog}, {"vm_info: ", partOfLog},
	} {
		if bytes.Contains(text, []byte(kind.phrase)) {
			return kind.what
		}
	}
	switch {
	case monoFrame.Match(text):
		return "a Mono stack trace, not a core: see corewalk symbolicate"
	case len(text) == 0:
		return "a file that begins with zeros, not a core"
	case len(text) == len(head) && utf8.Valid(head[:bytes.LastIndexByte(head, '\n')+1]):
		return "a text file, not a core"
	default:
		return "not a core, a heap dump, a pack or any other kind of file that corewalk knows"
	}
}
