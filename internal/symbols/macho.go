package symbols

import (
	"debug/macho"
	endian "encoding/binary"
	"errors"
	"fmt"
	"strings"

	"corewalk/internal/cil/files"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/lines"
)

// What debug/macho has no names for, from <mach-o/loader.h>, <mach-o/nlist.h> and <mach-o/fat.h>.
const (
	magicFat64 = 0xcafebabf
	typeCore   = 4
	typeDSYM   = 10

	symbolStab, symbolPrivate, symbolKind, symbolExternal = 0xe0, 0x10, 0x0e, 0x01
	stabObjectFile                                        = 0x66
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
		return single(readSlice(data))
	}
	width := mem.Offset(4) << (magic & 1)
	for range min(c.U32(), mostSlices) {
		cpu, _, offset, size, _ := macho.Cpu(c.U32()), c.U32(), c.Word(width), c.Word(width), c.Word(width)
		b, sliceErr := readSlice(mem.Clip(data, offset, size))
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
	file, err := parseMachO(data)
	if err != nil {
		return nil, fmt.Errorf("it is a Mach-O file that is cut off or damaged (%w)", err)
	}
	b := newBinary("mach-o", data)
	b.CPU, b.Kind, b.UUID = machOCPU(file.Cpu, file.SubCpu), kindLibrary, file.uuid
	if file.cutOff {
		b.damage = errCutOff
	}
	switch file.Type {
	case macho.TypeExec:
		b.Kind = kindExecutable
	case macho.TypeObj:
		b.Kind = kindObject
	case typeDSYM:
		b.Kind = kindDebug
	case typeCore:
		return nil, model.Because("it is a macOS core, which corewalk does not read", files.FixKind)
	}
	has := file.sections.has
	b.Has.UnwindTables = has(".unwind_info") || has(".eh_frame") || has(".debug_frame") || has(".compact_unwind")
	if b.Has.Lines = has(".debug_line") && has(".debug_info"); b.Has.Lines && b.Kind != kindObject {
		b.dwarf = lines.FromSections(file.order, file.sections.reader(data))
	}
	b.readMachOSymbols(file)
	return b, nil
}

// readExportTrie lists the names that the dynamic linker sees. They outlast any stripping.
func (b *binary) readExportTrie(file *machOFile) (exports []function) {
	const reexported = 8
	type node struct {
		prefix string
		offset int
	}
	seen := map[int]bool{}
	for pending := []node{{}}; len(pending) > 0 && len(file.exportTrie) > 0; {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[at.offset] {
			continue
		}
		seen[at.offset] = true
		c := mem.NewCursor(file.exportTrie, endian.LittleEndian)
		c.MoveTo(at.offset)
		if terminal := mem.NewCursor(c.Bytes(int(c.ULEB())), endian.LittleEndian); terminal.Left() > 0 && terminal.ULEB()&reexported == 0 {
			exports = append(exports, function{at.prefix, file.text + mem.Addr(terminal.ULEB())})
		}
		for children := c.U8(); children > 0; children-- {
			child := node{at.prefix + c.CString(), int(c.ULEB())}
			if c.Err() != nil || !b.spend(child.prefix) {
				return exports
			}
			pending = append(pending, child)
		}
	}
	return exports
}

func (b *binary) readMachOSymbols(file *machOFile) {
	exports, objects := b.readExportTrie(file), 0
	for symbol := range file.symbols() {
		if symbol.kind == stabObjectFile {
			objects++
		}
		if symbol.kind&symbolStab != 0 {
			continue
		}
		name := strings.TrimPrefix(nameAt(file.names, symbol.name), "_")
		if !b.spend(name) {
			break
		}
		external := symbol.kind&(symbolExternal|symbolPrivate) == symbolExternal
		switch {
		case symbol.kind&symbolKind == 0:
			b.imports = append(b.imports, name)
		case symbol.kind&symbolKind == symbolKind && file.inCode(symbol.addr):
			b.Has.Functions++
			b.Has.SymbolTable = b.Has.SymbolTable || !external
			b.functions = append(b.functions, function{name, symbol.addr})
			fallthrough
		default:
			if external && len(exports) == 0 {
				b.Has.Exports++
			}
		}
	}
	b.Has.Exports += len(exports)
	for _, export := range exports {
		if file.inCode(export.addr) {
			b.functions = append(b.functions, function{strings.TrimPrefix(export.name, "_"), export.addr})
		}
	}
	b.Has.SymbolTable = b.Has.SymbolTable || objects > 0
	b.Fix = "Get the .dSYM of this build and put it beside the binary, or build it again with -g and run dsymutil."
	if objects > 0 {
		b.Fix = fmt.Sprintf("It was built with -g, and its lines were left in its object files (%d). "+
			"A debugger finds them on the machine that built it; run dsymutil there to gather them into a .dSYM.", objects)
	}
}

func machOCPU(cpu macho.Cpu, subtype uint32) string {
	const arm64e = 2
	if cpu == macho.CpuArm64 && subtype&0xff == arm64e {
		return "arm64e"
	}
	return strings.ToLower(strings.TrimPrefix(cpu.String(), "Cpu"))
}
