package mono

import (
	"cmp"
	"iter"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/code"
	"corewalk/internal/vm/mono/loader"
)

// codeReader implements vm.CodeReader.
type codeReader struct {
	loader *loader.Loader
	code   *code.Map
}

// Classes implements vm.CodeReader.
func (c codeReader) Classes(func(string) bool) ([]model.ClassCopy, error) {
	return nil, model.Unsupported("the target runs no JVM", "for the classes of an assembly, use `corewalk il`")
}

// Methods implements vm.CodeReader.
func (c codeReader) Methods(wanted func(*model.Method) bool, lines bool) (methods []model.Method, _ error) {
	for _, units := range []iter.Seq[*code.Unit]{c.code.Compiled(), c.code.Precompiled()} {
		for unit := range units {
			if unit.Kind == model.FrameStub {
				continue
			}
			method := describeMethod(unit)
			if !wanted(&method) {
				continue
			}
			if lines {
				var err error
				method.File, method.Lines, err = unit.Lines()
				c.loader.AddGap("the lines of some methods", err)
			}
			methods = append(methods, method)
		}
	}
	return methods, nil
}

func describeMethod(unit *code.Unit) model.Method {
	f := unit.Describe(0, nil, false)
	return model.Method{
		Kind: f.Kind, Module: f.Module, Class: f.Class, Function: f.Function, Signature: f.Signature, NativeMethod: f.NativeMethod,
		Wrapper: f.Wrapper, Ranges: []model.CodeRange{{Name: "body", Start: unit.Code.Start, End: unit.Code.End}},
	}
}

// Assemblies implements vm.Runtime.
func (rt *Runtime) Assemblies(gaps *model.Gaps) (model.Loaded, error) {
	loaded := model.Loaded{DebugEnabled: new(rt.roots.DebugEnabled())}
	l := rt.newLoader(gaps)
	var codeMap *code.Map
	var images [][]*loader.Image
	err := rt.engine.Process.Pause(func([]process.Thread) error {
		codeMap = code.NewMap(rt.roots, l)
		for _, domain := range l.Domains() {
			name, nameErr := l.DomainName(domain)
			assemblies, listErr := l.Assemblies(domain)
			l.AddGap("some assemblies", cmp.Or(nameErr, listErr))
			loaded.Domains, images = append(loaded.Domains, model.Domain{ID: domain.ID, Name: name}), append(images, assemblies)
		}
		return nil
	})
	if err != nil {
		return model.Loaded{}, err
	}
	for i := range loaded.Domains {
		loaded.Domains[i].Assemblies = slices.Grow([]model.Assembly{}, len(images[i]))
		for _, image := range images[i] {
			loaded.Domains[i].Assemblies = append(loaded.Domains[i].Assemblies, rt.describeAssembly(l, codeMap, image))
		}
	}
	return loaded, nil
}

func (rt *Runtime) describeAssembly(l *loader.Loader, codeMap *code.Map, image *loader.Image) model.Assembly {
	assembly := model.Assembly{Name: l.ModuleName(image), Origin: model.Emitted}
	if image.Dynamic() {
		return assembly
	}
	assembly.Origin, assembly.MVID = model.FromBytes, image.MVID.String()
	if l.Files.IsMapped(image) {
		assembly.Origin, assembly.Path = model.FromFile, image.Path
	}
	if compiled, ok := codeMap.AOTCode(image); ok {
		mapping, _ := rt.engine.Process.MappingAt(compiled.Start)
		assembly.AOTImage = mapping.Path
	}
	if _, err := l.Files.Metadata(image); err != nil {
		assembly.Missing = err.Error()
		return assembly
	}
	symbols := l.Files.Symbols(image)
	assembly.File, assembly.SymbolFile, assembly.SymbolsInTarget = l.Files.FoundAt(image), symbols.Path, symbols.InMemory
	if symbols.File != nil {
		assembly.Symbols = string(symbols.File.Format())
	} else if symbols.Refused != nil {
		assembly.SymbolsRefused = symbols.Refused.Error()
	}
	return assembly
}
