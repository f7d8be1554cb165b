package symbols

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	endian "encoding/binary"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/zlib"

	"corewalk/internal/locate"
)

func encode(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = endian.Append(data, endian.LittleEndian, value)
	}
	return data
}

// craftedELF returns a library with these sections, whose offsets count from the start of contents.
func craftedELF(contents []byte, sections ...elf.Section64) []byte {
	const names, headerSize = "\x00.symtab\x00.debug_info\x00.debug_line\x00.debug_abbrev\x00", 64
	all := []elf.Section64{{}, {Type: uint32(elf.SHT_STRTAB), Off: headerSize, Size: uint64(len(names) + len(contents))}}
	for _, s := range sections {
		s.Type, s.Off = uint32(elf.SHT_PROGBITS), s.Off+headerSize+uint64(len(names))
		all = append(all, s)
	}
	return encode(elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_DYN), Version: 1,
		Shoff: headerSize + all[1].Size, Shentsize: 64, Shnum: uint16(len(all)), Shstrndx: 1,
	}, []byte(names), contents, all)
}

// craftedMachO returns a program whose commands all name one symbol table.
func craftedMachO(commands int, symbols []macho.Nlist64, names []byte) []byte {
	start := uint32(32 + 24*commands)
	table := macho.SymtabCmd{
		Cmd: macho.LoadCmdSymtab, Len: 24, Stroff: start, Strsize: uint32(len(names)), Symoff: start + uint32(len(names)), Nsyms: uint32(len(symbols)),
	}
	header := macho.FileHeader{Magic: macho.Magic64, Type: macho.TypeExec, Ncmd: uint32(commands), Cmdsz: start - 32}
	return encode(header, uint32(0), slices.Repeat([]macho.SymtabCmd{table}, commands), names, symbols)
}

// craftedPE returns a program whose symbols all have one name.
func craftedPE(symbols int, name []byte) []byte {
	header := pe.FileHeader{NumberOfSections: 1, PointerToSymbolTable: 64 + 24 + 240 + 40, NumberOfSymbols: uint32(symbols), SizeOfOptionalHeader: 240}
	return encode([60]byte{'M', 'Z'}, uint32(64), [4]byte{'P', 'E'}, header, pe.OptionalHeader64{Magic: 0x20b, NumberOfRvaAndSizes: 16},
		pe.SectionHeader32{Characteristics: pe.IMAGE_SCN_MEM_EXECUTE},
		slices.Repeat([]pe.COFFSymbol{{Name: [8]byte{4: 4}, SectionNumber: 1}}, symbols), uint32(4+len(name)), name)
}

func TestCraftedFilesTakeLittleMemory(t *testing.T) {
	const symtab, info, line, abbrev, pastNames = 1, 9, 21, 33, 50
	long := append(bytes.Repeat([]byte("A"), 100_000), 0)
	symbols := encode(slices.Repeat([]elf.Sym64{{Name: pastNames, Info: byte(elf.STT_FUNC), Shndx: 1, Value: 16, Size: 1}}, 20_000))
	// One abbreviation with the highest code, and then units that hold nothing.
	units := slices.Concat([]byte("\xff\xff\x03\x11\x00\x00\x00\x00"), bytes.Repeat([]byte("\x08\x00\x00\x00\x04\x00\x00\x00\x00\x00\x08\x00"), 200))
	zeros := bytes.NewBuffer(encode(elf.Chdr64{Type: uint32(elf.COMPRESS_ZLIB), Size: 128 << 20}))
	packer := zlib.NewWriter(zeros)
	for range 128 {
		_, _ = packer.Write(make([]byte, 1<<20))
	}
	_ = packer.Close()

	for name, test := range map[string]struct {
		file []byte
		gap  bool
	}{
		"ELF sections share a name":       {craftedELF(long, slices.Repeat([]elf.Section64{{Name: pastNames}}, 3000)...), false},
		"ELF symbols share a name":        {craftedELF(slices.Concat(long, symbols), elf.Section64{Name: symtab, Off: uint64(len(long)), Size: uint64(len(symbols)), Link: 1}), true},
		"an ELF section unpacks to zeros": {craftedELF(zeros.Bytes(), elf.Section64{Name: symtab, Flags: uint64(elf.SHF_COMPRESSED), Size: uint64(zeros.Len()), Link: 1}), true},
		"DWARF units share abbreviations": {craftedELF(units, elf.Section64{Name: abbrev, Size: 8}, elf.Section64{Name: line, Size: 8}, elf.Section64{Name: info, Off: 8, Size: uint64(len(units) - 8)}), false},
		"Mach-O symbols share a name":     {craftedMachO(1, make([]macho.Nlist64, 5000), long), true},
		"Mach-O commands share a table":   {craftedMachO(1000, make([]macho.Nlist64, 10_000), []byte("a\x00")), false},
		"PE symbols share a name":         {craftedPE(5000, long), true},
	} {
		path := place(t, test.file, t.TempDir(), "crafted")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		answer, err := Of([]string{path}, "main", locate.Options{})
		runtime.ReadMemStats(&after)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if taken := after.TotalAlloc - before.TotalAlloc; taken > 64<<20 || len(answer.Gaps) > 0 != test.gap {
			t.Errorf("%s: %d bytes took %d MiB, with the gaps %v", name, len(test.file), taken>>20, answer.Gaps)
		}
	}
}
