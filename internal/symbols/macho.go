package symbols

import (
	"bytes"
	"debug/macho"
	endian "encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"

	"corewalk/internal/mem"
	"corewalk/internal/native/lines"
)

// What debug/macho has no names for, from <mach-o/loader.h>, <mach-o/nlist.h> and <mach-o/fat.h>.
const (
	magicFat64 = 0xcafebabf
	typeCore   = 4
	typeDSYM   = 10

	commandUUID         = 0x1b
	commandDyldInfo     = 0x22
	commandDyldInfoOnly = 0x80000022
	commandExportsTrie  = 0x80000033

	symbolStab, symbolPrivate, symbolKind, symbolExternal = 0xe0, 0x10, 0x0e, 0x01
	stabObjectFile                                        = 0x66

	sectionHasCode = 0x80000400
)

// mostSlices tells a universal binary from a Java class, which has the same magic and then its version, 45 or more.
const mostSlices = 32

func isMachO(data []byte) bool {
	if len(data) < 8 {
		return false
	}
	big, little := endian.BigEndian.Uint32(data), endian.LittleEndian.Uint32(data)
	return big|1 == macho.Magic64 || little|1 == macho.Magic64 || big|1 == magicFat64 && endian.BigEndian.Uint32(data[4:]) <= mostSlices
}

// readMachO returns a binary for each CPU. The error tells of those that can't be read.
func readMachO(data []byte) (binaries []*binary, err error) {
	c := mem.NewCursor(data, endian.BigEndian)
	magic := c.U32()
	if magic|1 != magicFat64 {
		return one(readSlice(data))
	}
	width := mem.Offset(4) << (magic & 1)
	for range min(c.U32(), mostSlices) {
		cpu, _, offset, size, _ := macho.Cpu(c.U32()), c.U32(), c.Word(width), c.Word(width), c.Word(width)
		slice := data[min(offset, uint64(len(data))):]
		b, sliceErr := readSlice(slice[:min(size, uint64(len(slice)))])
		if sliceErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", machOCPU(cpu, 0), sliceErr))
			continue
		}
		b.Universal, binaries = true, append(binaries, b)
	}
	if binaries == nil && err == nil {
		err = errors.New("it is a universal binary with nothing in it")
	}
	return binaries, err
}

func readSlice(data []byte) (*binary, error) {
	file, err := hardened(func() (*macho.File, error) { return macho.NewFile(bytes.NewReader(data)) })
	if err != nil {
		return nil, fmt.Errorf("it is a Mach-O file that is cut off or damaged (%w)", err)
	}
	b := &binary{}
	b.Format, b.CPU, b.Kind = "mach-o", machOCPU(file.Cpu, file.SubCpu), kindLibrary
	switch file.Type {
	case macho.TypeExec:
		b.Kind = kindExecutable
	case macho.TypeObj:
		b.Kind = kindObject
	case typeDSYM:
		b.Kind = kindDebug
	case typeCore:
		return nil, errors.New("it is a macOS core, which corewalk does not read")
	}
	section := func(name string) []byte { return machOSection(file, data, name) }
	has := func(name string) bool { return findMachOSection(file, name) != nil }
	b.Has.UnwindTables = has(".unwind_info") || has(".eh_frame") || has(".debug_frame") || has(".compact_unwind")
	if b.Has.Lines = has(".debug_line") && has(".debug_info"); b.Has.Lines && b.Kind != kindObject {
		b.dwarf = lines.FromSections(file.ByteOrder, section)
	}
	b.readMachOSymbols(file, b.readCommands(file, data))
	return b, nil
}

// readCommands finds the UUID, and returns the exported names by their addresses, if the file lists them apart.
func (b *binary) readCommands(file *macho.File, data []byte) (exports []function) {
	for _, load := range file.Loads {
		if segment, ok := load.(*macho.Segment); ok && segment.Offset+segment.Filesz > uint64(len(data)) {
			b.damage = "it is cut off"
		}
		c := mem.NewCursor(load.Raw(), file.ByteOrder)
		switch command, _ := c.U32(), c.U32(); command {
		case commandUUID:
			if id := c.Bytes(16); id != nil {
				b.UUID = fmt.Sprintf("%X-%X-%X-%X-%X", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
			}
		case commandDyldInfo, commandDyldInfoOnly:
			c.Bytes(4 * 8) // where four kinds of binding lie
			fallthrough
		case commandExportsTrie:
			trie := mem.NewCursor(data, file.ByteOrder)
			trie.MoveTo(int(c.U32()))
			exports = readExportTrie(trie.Bytes(int(c.U32())))
		}
	}
	if text := file.Segment("__TEXT"); text != nil {
		for i := range exports {
			exports[i].addr += mem.Addr(text.Addr)
		}
	}
	return exports
}

// readExportTrie lists the names that the dynamic linker sees. They outlast any stripping.
func readExportTrie(trie []byte) (exports []function) {
	const reexported, longestName = 8, 4096
	type node struct {
		prefix string
		offset int
	}
	seen := map[int]bool{}
	for pending := []node{{}}; len(pending) > 0 && len(trie) > 0; {
		at := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[at.offset] || len(at.prefix) > longestName {
			continue
		}
		seen[at.offset] = true
		c := mem.NewCursor(trie, endian.LittleEndian)
		c.MoveTo(at.offset)
		if terminal := mem.NewCursor(c.Bytes(int(c.ULEB())), endian.LittleEndian); terminal.Left() > 0 && terminal.ULEB()&reexported == 0 {
			exports = append(exports, function{at.prefix, mem.Addr(terminal.ULEB())})
		}
		for children := c.U8(); children > 0 && c.Err() == nil && len(pending) < len(trie); children-- {
			pending = append(pending, node{at.prefix + c.CString(), int(c.ULEB())})
		}
	}
	return exports
}

func (b *binary) readMachOSymbols(file *macho.File, exports []function) {
	inCode := func(addr mem.Addr) bool {
		return slices.ContainsFunc(file.Sections, func(s *macho.Section) bool {
			return s.Flags&sectionHasCode != 0 && mem.Span(mem.Addr(s.Addr), mem.Offset(s.Size)).Contains(addr)
		})
	}
	listed, objects := len(exports) > 0, 0
	var symbols []macho.Symbol
	if file.Symtab != nil {
		symbols = file.Symtab.Syms
	}
	for _, symbol := range symbols {
		named := function{strings.TrimPrefix(symbol.Name, "_"), mem.Addr(symbol.Value)}
		external := symbol.Type&(symbolExternal|symbolPrivate) == symbolExternal
		switch {
		case symbol.Type == stabObjectFile:
			objects++
		case symbol.Type&symbolStab != 0:
		case symbol.Type&symbolKind == 0:
			b.imports = append(b.imports, named.name)
		case symbol.Type&symbolKind == symbolKind && inCode(named.addr):
			b.Has.Functions++
			b.Has.SymbolTable = b.Has.SymbolTable || !external
			b.functions = append(b.functions, named)
			fallthrough
		default:
			if external && !listed {
				b.Has.Exports++
			}
		}
	}
	b.Has.Exports += len(exports)
	for _, export := range exports {
		if inCode(export.addr) {
			b.functions = append(b.functions, function{strings.TrimPrefix(export.name, "_"), export.addr})
		}
	}
	b.Has.SymbolTable = b.Has.SymbolTable || objects > 0
	if b.Fix = "Get the .dSYM of this build and put it beside the binary, or build it again with -g and run dsymutil."; objects > 0 {
		b.Fix = fmt.Sprintf("It was built with -g, and its lines were left in its object files (%d). "+
			"A debugger finds them on the machine that built it; run dsymutil there to gather them into a .dSYM.", objects)
	}
}

// findMachOSection takes an ELF name. Mach-O cuts names at 16 bytes, and Go's linker marks packed sections with a z.
func findMachOSection(file *macho.File, name string) *macho.Section {
	for _, spelled := range []string{"__" + name[1:], "__z" + name[1:]} {
		if s := file.Section(spelled[:min(len(spelled), 16)]); s != nil && s.Size > 0 && s.Offset != 0 {
			return s
		}
	}
	return nil
}

func machOSection(file *macho.File, data []byte, name string) []byte {
	s := findMachOSection(file, name)
	if s == nil {
		return nil
	}
	return sectionContents(data, uint64(s.Offset), s.Size)
}

// sectionContents returns what the file has of a DWARF section, unpacked.
func sectionContents(data []byte, offset, size uint64) []byte {
	const packedHeader, largest = 12, 1 << 30
	data = data[min(offset, uint64(len(data))):]
	data = data[:min(size, uint64(len(data)))]
	if !bytes.HasPrefix(data, []byte("ZLIB")) || len(data) < packedHeader {
		return data
	}
	reader, err := zlib.NewReader(bytes.NewReader(data[packedHeader:]))
	if err != nil {
		return nil
	}
	unpacked, _ := io.ReadAll(io.LimitReader(reader, largest)) // damage costs the rest
	return unpacked
}

func machOCPU(cpu macho.Cpu, subtype uint32) string {
	const arm64e = 2
	if cpu == macho.CpuArm64 && subtype&0xff == arm64e {
		return "arm64e"
	}
	return strings.ToLower(strings.TrimPrefix(cpu.String(), "Cpu"))
}
