package loader

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/layout"
)

// FileCache keeps the bytes of assemblies and their symbols from one pause to the next.
type FileCache map[cil.GUID]*moduleFiles

// Files finds the bytes of assemblies and their symbols by identity. Each that is needed and can't be had is a gap.
type Files struct {
	process  *process.Process
	globals  *layout.Globals
	byModule FileCache
	gaps     *model.Gaps
	// loaded lists the images of every domain.
	loaded func() []*Image
}

type moduleFiles struct {
	metadata *cil.Image
	// foundAt is the file on this machine, and empty if the bytes are the target's own.
	foundAt string
	// err says why there is no metadata, and gap is its report.
	err     error
	gap     model.Gap
	symbols *Symbols
}

// Symbols is the outcome of the search for an assembly's symbols.
type Symbols struct {
	// File is nil if none match.
	File sym.File
	// Path is the file on this machine. It is empty for symbols in the assembly or in the target's memory.
	Path     string
	InMemory bool
	// Refused says which files were there and why they can't be used, if File is nil.
	Refused error
}

// IsMapped reports whether an image is a mapped file, as opposed to bytes that the program supplied.
func (f *Files) IsMapped(image *Image) bool { return f.mappedPath(image) != "" }

func (f *Files) mappedPath(image *Image) string {
	if mapping, ok := f.process.MappingAt(image.Data.Start); ok && mapping.FileOffset == 0 && f.fills(image, mapping) {
		return mapping.Path
	}
	return ""
}

// fills reports whether an image is all that a mapping holds.
func (f *Files) fills(image *Image, mapping process.Mapping) bool {
	return mapping.Start == image.Data.Start && mapping.End <= image.Data.End.AlignUp(f.pageSize())
}

func (f *Files) pageSize() mem.Offset {
	const smallest = 4096
	return max(mem.Offset(f.process.Auxv[process.AuxPageSize]), smallest)
}

// Reasons for which an image has no metadata.
var (
	ErrDynamic = errors.New("the assembly was emitted at run time")
	// ErrNoAssembly has a gap of its own.
	ErrNoAssembly = errors.New("an assembly is missing")
)

// Metadata opens an image's assembly: the very build that the target had loaded.
func (f *Files) Metadata(image *Image) (*cil.Image, error) {
	if image.Dynamic() {
		return nil, ErrDynamic
	}
	files := f.byModule[image.MVID]
	if files == nil {
		files = f.open(image)
		f.byModule[image.MVID] = files
		if files.err != nil {
			files.gap = model.Gap{What: "names from " + path.Base(image.Path), Why: model.WithFix(files.err, f.fixFor(image))}
			files.err = fmt.Errorf("%w: %w", ErrNoAssembly, files.err)
		}
	}
	f.gaps.Merge(files.gap)
	return files.metadata, files.err
}

// fixFor says how to supply an assembly that is missing. No file can stand in for bytes that were the program's own.
func (f *Files) fixFor(image *Image) model.Fix {
	holder := f.bundleOf(image)
	var wanted string
	switch {
	case f.IsMapped(image):
		holder = f.mappedPath(image)
		wanted = fmt.Sprintf("the build of %s with MVID %v", path.Base(holder), image.MVID)
	case holder != "":
		wanted = fmt.Sprintf("the build of %s into which it was bundled", path.Base(holder))
	default:
		return model.FixUseCore
	}
	if !path.IsAbs(holder) {
		return model.Fix("pass --symbols with a folder that holds " + wanted)
	}
	return model.Fix("pass --sysroot, or --symbols with a folder that holds " + wanted)
}

// FoundAt returns where on this machine Metadata found an image's file.
func (f *Files) FoundAt(image *Image) string {
	if files := f.byModule[image.MVID]; files != nil {
		return files.foundAt
	}
	return ""
}

// identify opens the bytes of an assembly, if they are the very build that the target had loaded.
func (f *Files) identify(image *Image, data []byte) (*cil.Image, error) {
	metadata, err := cil.OpenGuarded(data, f.process.Use)
	if err != nil {
		return nil, err
	}
	mvid, err := metadata.MVID()
	switch size := int(image.Data.Size()); {
	case err != nil:
		return nil, err
	case mvid != image.MVID:
		return nil, fmt.Errorf("it is another build: its MVID is %v, and the target's %v", mvid, image.MVID)
	case len(data) != size: // signing or stripping an assembly keeps its MVID but moves its names
		return nil, fmt.Errorf("it is another build: it has %d bytes, and the target's %d", len(data), size)
	}
	return metadata, nil
}

func (f *Files) open(image *Image) *moduleFiles {
	files := &moduleFiles{}
	accept := func(data []byte) (err error) {
		files.metadata, err = f.identify(image, data)
		return err
	}
	if mapped := f.mappedPath(image); mapped != "" {
		var file *process.File
		if file, files.err = f.process.OpenFile(mapped, accept); files.err == nil {
			files.foundAt = file.Path
			return files
		}
	}
	data, err := f.process.OpenMemory(image.Data)
	if err != nil && f.bundleOf(image) != "" {
		data, err = f.openBundled(image)
	}
	if err == nil {
		err = accept(data)
	}
	if err == nil || files.err == nil {
		files.err = err
	}
	return files
}

// Symbols finds the symbols of an image: in the assembly, beside it, in the symbol folders, or in the target's memory.
func (f *Files) Symbols(image *Image) *Symbols {
	metadata, err := f.Metadata(image)
	if err != nil {
		return &Symbols{}
	}
	files := f.byModule[image.MVID]
	if files.symbols == nil {
		files.symbols = f.findSymbols(image, metadata)
	}
	return files.symbols
}

// Lines is Symbols for a caller that needs them, and so has lost something if they were refused.
func (f *Files) Lines(image *Image) sym.File {
	symbols := f.Symbols(image)
	if symbols.Refused != nil && !errors.Is(symbols.Refused, sym.ErrWindowsPDB) {
		f.gaps.Add("source lines of "+path.Base(image.Path), model.WithFix(symbols.Refused, "pass --symbols with a folder that holds the symbols of this build"))
	}
	return symbols.File
}

func (f *Files) findSymbols(image *Image, metadata *cil.Image) *Symbols {
	embedded, err := sym.Embedded(metadata)
	if err == nil {
		return &Symbols{File: embedded}
	}
	symbols := &Symbols{}
	if !errors.Is(err, sym.ErrNone) {
		symbols.Refused = err
	}
	for _, candidate := range f.symbolPaths(image, metadata) {
		var opened sym.File
		file, err := f.process.OpenFile(candidate, func(data []byte) (err error) {
			opened, err = sym.Open(metadata, path.Base(candidate), data)
			return err
		})
		if err == nil {
			return &Symbols{File: opened, Path: file.Path}
		}
		if missing, ok := errors.AsType[*locate.NotFoundError](err); ok && len(missing.Refused) > 0 && symbols.Refused == nil {
			symbols.Refused = fmt.Errorf("%s was refused: %w", missing.Refused[0].Path, missing.Refused[0].Why)
		}
	}
	if file := f.symbolsInMemory(image, metadata); file != nil {
		return &Symbols{File: file, InMemory: true}
	}
	return symbols
}

// symbolPaths lists where the target may have had an image's symbols.
func (f *Files) symbolPaths(image *Image, metadata *cil.Image) []string {
	paths := sym.Beside(image.Path)
	if mapped := f.mappedPath(image); mapped == "" {
		// Mono makes up a path in the working folder, where the program may have read the bytes.
		paths = sym.Beside(path.Join(path.Dir(image.Path), metadata.Reader().Name(cil.TableModule.Token(1))))
		if bundle := f.bundleOf(image); bundle != "" {
			paths = append(paths, sym.Beside(path.Join(path.Dir(bundle), path.Base(image.Path)))...)
		}
	} else if mapped != image.Path {
		paths = append(paths, sym.Beside(mapped)...)
	}
	info, _ := metadata.DebugInfo() // sym.Open says what is wrong with it
	for _, pdb := range info.PDBs {
		if pdb.Portable {
			paths = append(paths, path.Join(path.Dir(image.Path), path.Base(strings.ReplaceAll(pdb.Path, `\`, "/"))))
		}
	}
	return paths
}
