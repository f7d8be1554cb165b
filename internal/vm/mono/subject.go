package mono

import (
	"path"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/check"
	"corewalk/internal/report"
	"corewalk/internal/vm/mono/loader"
)

// A subject is what the runtime was compiling or loading: a method of a class, or just the class.
type subject struct {
	class  *loader.Class
	method *loader.Method
}

func methodSubject(method *loader.Method) *subject { return &subject{method.Owner, method} }

func (what *subject) String() string {
	if what.method != nil {
		return what.method.FullName()
	}
	return what.class.Name.String()
}

// problemsOf applies the rules of the check command to a subject's type.
func (s *Snapshot) problemsOf(what *subject) []report.Problem {
	metadata, err := s.loader.Files.Metadata(what.class.Image) // the files keep the gap
	if err != nil {
		return nil
	}
	typeDef, ok := metadata.TypeNamed(what.class.Name.Path.String())
	if !ok || typeDef.Table() != cil.TableTypeDef {
		return nil
	}
	var method cil.Token
	if what.method != nil {
		method = what.method.Token
	}
	problems := check.Subject(metadata, typeDef, method, s.loadedAssembly).Problems
	for i := range problems {
		problems[i].Assembly = what.class.Image.Path
	}
	return problems
}

// loadedAssembly is a check.Resolver over what the target had loaded. A name that stands for two builds resolves to neither.
func (s *Snapshot) loadedAssembly(_ *cil.Image, ref cil.Assembly) *cil.Image {
	var found *loader.Image
	for _, domain := range s.loader.Domains() {
		images, _ := s.loader.Assemblies(domain) // what can't be read is not at hand
		for _, image := range images {
			name := path.Base(image.Path)
			if !strings.EqualFold(strings.TrimSuffix(name, path.Ext(name)), ref.Name) {
				continue
			}
			if found != nil && found.MVID != image.MVID {
				return nil
			}
			found = image
		}
	}
	if found == nil {
		return nil
	}
	metadata, _ := s.loader.Files.Metadata(found) // the files keep the gap
	return metadata
}
