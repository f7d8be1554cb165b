package mono

import (
	"cmp"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/loader"
)

// Assemblies implements vm.Runtime.
func (rt *Runtime) Assemblies(gaps *model.Gaps) (model.Loaded, error) {
	loaded := model.Loaded{DebugEnabled: new(rt.roots.DebugEnabled())}
	var s *Snapshot
	var images [][]*loader.Image
	err := rt.process.Pause(func([]process.Thread) error {
		s = rt.newSnapshot(gaps)
		for _, domain := range s.loader.Domains() {
			name, nameErr := s.loader.DomainName(domain)
			assemblies, listErr := s.loader.Assemblies(domain)
			s.lose("some assemblies", cmp.Or(nameErr, listErr))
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
			loaded.Domains[i].Assemblies = append(loaded.Domains[i].Assemblies, s.describeAssembly(image))
		}
	}
	return loaded, nil
}

func (s *Snapshot) describeAssembly(image *loader.Image) model.Assembly {
	assembly := model.Assembly{Name: s.loader.ModuleName(image), Origin: model.Emitted}
	if image.Dynamic() {
		return assembly
	}
	assembly.Origin, assembly.MVID = model.FromBytes, image.MVID.String()
	if s.files.IsMapped(image) {
		assembly.Origin, assembly.Path = model.FromFile, image.Path
	}
	if code, ok := s.code.AOTCode(image); ok {
		mapping, _ := s.process.MappingAt(code.Start)
		assembly.AOTImage = mapping.Path
	}
	if _, err := s.files.Metadata(image); err != nil {
		assembly.Missing = err.Error()
		return assembly
	}
	symbols := s.files.Symbols(image)
	assembly.File, assembly.SymbolFile, assembly.SymbolsInTarget = s.files.FoundAt(image), symbols.Path, symbols.InMemory
	if symbols.File != nil {
		assembly.Symbols = string(symbols.File.Format())
	} else if symbols.Refused != nil {
		assembly.SymbolsRefused = symbols.Refused.Error()
	}
	return assembly
}
