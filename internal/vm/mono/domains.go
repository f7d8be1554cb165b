package mono

import (
	"cmp"
	"slices"

	"corewalk/internal/process"
	"corewalk/internal/report"
	"corewalk/internal/vm/mono/loader"
)

// Domains implements vm.DomainLister.
func (rt *Runtime) Domains() (report.Loaded, []report.Gap, error) {
	loaded := report.Loaded{DebugEnabled: new(rt.roots.DebugEnabled())}
	var s *Snapshot
	var images [][]*loader.Image
	err := rt.process.Pause(func([]process.Thread) error {
		s = rt.newSnapshot()
		for _, domain := range s.loader.Domains() {
			name, nameErr := s.loader.DomainName(domain)
			assemblies, listErr := s.loader.Assemblies(domain)
			s.lose("some assemblies", cmp.Or(nameErr, listErr))
			loaded.Domains, images = append(loaded.Domains, report.Domain{ID: domain.ID, Name: name}), append(images, assemblies)
		}
		return nil
	})
	if err != nil {
		return report.Loaded{}, nil, err
	}
	for i := range loaded.Domains {
		loaded.Domains[i].Assemblies = slices.Grow([]report.Assembly{}, len(images[i]))
		for _, image := range images[i] {
			loaded.Domains[i].Assemblies = append(loaded.Domains[i].Assemblies, s.describeAssembly(image))
		}
	}
	return loaded, s.Gaps(), nil
}

func (s *Snapshot) describeAssembly(image *loader.Image) report.Assembly {
	assembly := report.Assembly{Name: s.loader.ModuleName(image), Origin: report.Emitted}
	if image.Dynamic() {
		return assembly
	}
	assembly.Origin, assembly.MVID = report.FromBytes, image.MVID.String()
	if s.files.IsMapped(image) {
		assembly.Origin, assembly.Path = report.FromFile, image.Path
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
