package symbols

import (
	"bytes"
	"cmp"
	"debug/pe"
	"errors"
	"fmt"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
	"corewalk/internal/cil/query"
	"corewalk/internal/cil/sym"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

func (s *examiner) assembly(path string, data []byte) ([]report.SymbolFile, error) {
	image, err := cil.Open(data)
	if err != nil {
		return nil, err
	}
	mvid, err := image.MVID()
	if err != nil {
		return nil, err
	}
	for _, damage := range image.Damage {
		s.gaps = append(s.gaps, files.Gap("part of "+path, damage))
	}
	answer := report.SymbolFile{
		Path: path, Format: "assembly", Kind: kindLibrary, CPU: assemblyCPU(image), MVID: mvid.String(),
		Has: report.SymbolContents{SymbolTable: true, Functions: image.Len(cil.TableMethodDef)},
	}
	if !image.EntryPoint.IsNull() {
		answer.Kind = kindExecutable
	}
	info, _ := image.DebugInfo() // the search for symbols reports a damaged one
	pdb, named := info.MainPDB()
	if named {
		answer.PDBID = pdb.ID.String()
	}
	symbols, err := s.files.SymbolsOf(&files.Assembly{Image: image, Path: path})
	answer.Summary = "A debugger can break on any method or source line, and show where it stands."
	switch {
	case err == nil && symbols.Format() == sym.EmbeddedPDB:
		answer.Has.Lines = true
	case err == nil:
		answer.DebugFile, answer.DebugFileHas = symbols.Path, &report.SymbolContents{Lines: true}
	default:
		answer.Summary = "A debugger can break on a method by name, but can't show source lines or the names of locals."
		answer.Fix = "Get the .pdb or .mdb file of this build, or build it again with -debug:portable."
		answer.Expected = sym.Beside(path)
		if pdb.Portable {
			answer.Expected = answer.Expected[:1]
		}
		if !errors.Is(err, sym.ErrNone) {
			answer.Refused = strings.Split(err.Error(), "\n")
		}
	}
	if s.wanted != "" {
		answer.Find = findMethod(image, symbols, s.wanted)
	}
	return []report.SymbolFile{answer}, nil
}

func findMethod(image *cil.Image, symbols *files.Symbols, wanted string) *report.FoundFunction {
	found := &report.FoundFunction{Name: wanted, Breakable: report.BreakableNo}
	methods, err := query.Methods(image, wanted, nil)
	if err != nil {
		found.Summary = fmt.Sprintf("No: %v.", err)
		return found
	}
	found.Summary = fmt.Sprintf("No: %s has no IL to stop in. It is abstract, or implemented by the runtime or a native library.", wanted)
	hasLines := false
	for _, method := range methods {
		match := report.FunctionMatch{Name: image.Describe(method), Token: method.String()}
		if name, err := image.MethodName(method, cil.GenericArgs{}); err == nil {
			match.Name = name.String()
		}
		if symbols != nil {
			points, _ := symbols.Points(method) // damage costs only the line
			if first, ok := points.First(); ok {
				match.File, match.Line, hasLines = baseName(first.File), first.Line, true
			}
		}
		found.Matches = append(found.Matches, match)
		if image.Reader().MethodDef(method).HasIL() {
			found.Breakable = report.BreakableYes
		}
	}
	if found.Breakable == report.BreakableYes {
		found.Summary = "Yes: a debugger can break on " + wanted + matchCaveat(found.Matches, hasLines)
	}
	return found
}

func assemblyCPU(image *cil.Image) string {
	const forcing = cil.FlagILOnly | cil.Flag32BitRequired | cil.Flag32BitPreferred
	if flags := image.Flags & forcing; image.Machine == pe.IMAGE_FILE_MACHINE_I386 && (flags == cil.FlagILOnly || flags == forcing) {
		return "any"
	}
	// Precompiled code for Linux, macOS and FreeBSD has the system's number mixed into the CPU's.
	return cmp.Or(peCPUs[image.Machine^0x7b79], peCPUs[image.Machine^0x4644], peCPUs[image.Machine^0xadc4], peCPU(image.Machine))
}

// symbolFile answers for a PDB or .mdb file that is given by itself.
func (s *examiner) symbolFile(path string, data []byte) ([]report.SymbolFile, error) {
	answer := report.SymbolFile{
		Path: path, Kind: kindDebug, Has: report.SymbolContents{Lines: true},
		Summary: "It holds no code: it serves the binary that has the same identity.",
	}
	if bytes.HasPrefix(data, []byte(windowsPDBMagic)) {
		id, err := windowsPDBID(data)
		if err != nil {
			return nil, err
		}
		answer.Format, answer.PDBID, answer.Has.Lines = "Windows PDB", id.String(), false
		answer.Summary += " corewalk reads only that identity, and Mono can't use it."
	} else {
		file, err := sym.Parse(data)
		switch {
		case errors.Is(err, sym.ErrNotSymbols):
			return nil, model.Because("it is not an ELF, Mach-O or PE file, an assembly or a symbol file", files.FixKind)
		case err != nil:
			return nil, err
		case file.Format() == sym.MDB:
			answer.MVID = file.ID().GUID.String()
		default:
			answer.PDBID = file.ID().String()
		}
		answer.Format = string(file.Format())
	}
	if s.wanted != "" {
		answer.Find = &report.FoundFunction{Name: s.wanted, Breakable: report.BreakableUnknown, Summary: "Give the binary that this file serves, to look for " + s.wanted + "."}
	}
	return []report.SymbolFile{answer}, nil
}
