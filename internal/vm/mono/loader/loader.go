// Package loader reads what Mono's loader has built: domains, images, classes and methods.
package loader

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/layout"
)

const word = eglib.Word

// Limits on what is read from a target.
const (
	maxDomains    = 1 << 16
	maxAssemblies = 1 << 16
	maxText       = 4096
)

// Loader reads one instant of a runtime, and remembers what it has read. It is not safe for concurrent use.
type Loader struct {
	Memory *mem.Memory
	Layout *layout.Layout
	Files  *Files

	domains []*Domain
	images  map[mem.Addr]*Image
	classes map[mem.Addr]*Class
	methods map[mem.Addr]*Method
	// byName lists classes by their bare names, once one has been looked up.
	byName map[string][]mem.Addr
	// vtableMethods is the size of a MonoVTable without its methods: zero until it is needed, negative if unknown.
	vtableMethods mem.Offset
	// depth counts the classes that are being read for each other's sake.
	depth int
}

// New returns a Loader that has read nothing yet, and that adds to gaps.
func New(p *process.Process, l *layout.Layout, globals *layout.Globals, cache FileCache, gaps *model.Gaps) *Loader {
	loader := &Loader{Memory: p.Memory, Layout: l, images: map[mem.Addr]*Image{}, classes: map[mem.Addr]*Class{}, methods: map[mem.Addr]*Method{}}
	loader.Files = &Files{process: p, globals: globals, byModule: cache, gaps: gaps, loaded: loader.AllImages}
	return loader
}

// AddGap records a gap unless err is nil, or is due to a missing assembly, which has its own.
func (l *Loader) AddGap(what string, err error) {
	if !errors.Is(err, ErrNoAssembly) {
		l.Files.gaps.Add(what, err)
	}
}

// NotFound is process.Process.NotFound for a search from the runtime's variables.
func (l *Loader) NotFound(err error) error {
	return l.Files.process.NotFound(err, l.Files.process.ModuleAt(l.Files.globals.Image.Start))
}

// Domain is an AppDomain that has not been unloaded.
type Domain struct {
	Addr mem.Addr
	ID   int
}

// Domains lists the domains by id, the root domain first.
func (l *Loader) Domains() []*Domain {
	if l.domains != nil {
		return l.domains
	}
	l.domains = []*Domain{}
	for _, variable := range l.Layout.DomainLists {
		list, _ := l.Memory.Ptr(variable)
		// The array's length is not at hand. It ends at the latest where something else follows.
		for id := range maxDomains {
			slot := list.Add(mem.Offset(id) * word)
			addr, err := l.Memory.Ptr(slot)
			if err != nil || addr != 0 && !l.Layout.IsDomain(l.Memory, addr) {
				break
			}
			if addr != 0 && !l.IsDomain(addr) {
				l.domains = append(l.domains, &Domain{Addr: addr, ID: id})
			}
		}
	}
	slices.SortStableFunc(l.domains, func(a, b *Domain) int { return a.ID - b.ID })
	return l.domains
}

// DomainAt returns the domain at an address, or nil.
func (l *Loader) DomainAt(addr mem.Addr) *Domain {
	for _, domain := range l.Domains() {
		if domain.Addr == addr {
			return domain
		}
	}
	return nil
}

// IsDomain reports whether a domain lies at an address.
func (l *Loader) IsDomain(addr mem.Addr) bool { return l.DomainAt(addr) != nil }

// DomainName returns a domain's friendly name.
func (l *Loader) DomainName(domain *Domain) (string, error) {
	r := l.Memory.Metadata().Reader()
	name := r.Ptr(domain.Addr.Add(l.Layout.Domain.Name))
	if name == 0 || l.Layout.Domain.Name == 0 {
		return "", r.Err()
	}
	return r.CString(name, maxText), r.Err()
}

// Assemblies returns the images of a domain's assemblies in the order of loading, or with an error those that could be read.
func (l *Loader) Assemblies(domain *Domain) ([]*Image, error) {
	list, err := l.Memory.Ptr(cmp.Or(l.Layout.LooseAssemblies, domain.Addr.Add(l.Layout.Domain.Assemblies)))
	assemblies, listErr := eglib.List(l.Memory, list, maxAssemblies)
	err = cmp.Or(err, listErr)
	var images []*Image
	for _, assembly := range assemblies {
		if image, imageErr := l.assemblyImage(assembly); imageErr == nil {
			images = append(images, image)
		} else {
			err = cmp.Or(err, imageErr)
		}
	}
	return images, err
}

// EntryAssembly returns the image of the program that the root domain runs, or nil, as in an embedding host.
func (l *Loader) EntryAssembly() *Image {
	if l.Layout.Domain.EntryAssembly == 0 {
		return nil
	}
	assembly, _ := l.Memory.Ptr(l.Layout.Root.Add(l.Layout.Domain.EntryAssembly))
	image, _ := l.assemblyImage(assembly)
	return image
}

func (l *Loader) assemblyImage(assembly mem.Addr) (*Image, error) {
	addr, err := l.Memory.Ptr(assembly.Add(l.Layout.AssemblyImage))
	if err != nil {
		return nil, fmt.Errorf("assembly at %v: %w", assembly, err)
	}
	return l.Image(addr)
}

// Image is a loaded module of an assembly.
type Image struct {
	Addr mem.Addr
	// Path is the file as the process named it. An image that was loaded from bytes has a made-up one.
	Path string
	MVID cil.GUID
	// Data holds the bytes of the file. It is empty for an image that the program emits.
	Data mem.Range
	// AOTModule is the runtime's record of the image's precompiled code, or zero.
	AOTModule mem.Addr
}

// Dynamic reports whether the image was made by System.Reflection.Emit.
func (i *Image) Dynamic() bool { return i.Data.Size() == 0 }

// Image reads a MonoImage.
func (l *Loader) Image(addr mem.Addr) (*Image, error) {
	if image := l.images[addr]; image != nil {
		return image, nil
	}
	at, r := l.Layout.Image, l.Memory.Metadata().Reader()
	image := &Image{Addr: addr, AOTModule: r.Ptr(addr.Add(at.AOTModule))}
	image.Data = mem.Span(r.Ptr(addr.Add(at.Data)), mem.Offset(r.U32(addr.Add(at.DataSize))))
	image.Path = r.CString(r.Ptr(addr.Add(at.Path)), maxText)
	if guid := r.Ptr(addr.Add(at.GUID)); guid != 0 || !image.Dynamic() {
		var err error
		image.MVID, err = cil.ParseGUID(r.CString(guid, len(image.MVID.String())+1))
		r.Fail(err)
	}
	if r.Err() != nil {
		return nil, fmt.Errorf("image at %v: %w", addr, r.Err())
	}
	l.images[addr] = image
	l.Memory.KeepWhole(mem.Span(addr, at.Assembly+word))
	return image, nil
}

// ModuleName returns the name by which a programmer knows an image, such as "Shop.dll".
func (l *Loader) ModuleName(image *Image) string {
	if !image.Dynamic() && !l.Files.IsMapped(image) {
		if metadata, err := l.Files.Metadata(image); err == nil {
			r := metadata.Reader()
			if name := r.Name(cil.TableModule.Token(1)); r.Err() == nil {
				return name
			}
		}
	}
	return path.Base(image.Path)
}

// findImage returns an image that is wanted: one that was read before, or else any that a domain has loaded.
func (l *Loader) findImage(wanted func(*Image) bool) *Image {
	for _, image := range l.images {
		if wanted(image) {
			return image
		}
	}
	for _, image := range l.AllImages() {
		if wanted(image) {
			return image
		}
	}
	return nil
}

// AllImages lists the images of every domain, as far as they can be read.
func (l *Loader) AllImages() (all []*Image) {
	for _, domain := range l.Domains() {
		images, _ := l.Assemblies(domain) // the caller says what was not found
		all = append(all, images...)
	}
	return all
}

// ImageOf returns the loaded image with an identity, or nil.
func (l *Loader) ImageOf(module cil.GUID) *Image {
	return l.findImage(func(image *Image) bool { return image.MVID == module })
}

// Metadata returns the metadata of the loaded image with an identity.
func (l *Loader) Metadata(module cil.GUID) (*cil.Image, error) {
	if files := l.Files.byModule[module]; files != nil && files.metadata != nil {
		return files.metadata, nil
	}
	image := l.ImageOf(module)
	if image == nil {
		return nil, fmt.Errorf("the assembly with MVID %v is not loaded", module)
	}
	return l.Files.Metadata(image)
}

// Text reads a name. Most lie in the file of an assembly, which a core leaves out.
func (l *Loader) Text(addr mem.Addr) (string, error) {
	r := l.Memory.Metadata().Reader()
	text := r.CString(addr, maxText)
	if fault, ok := errors.AsType[*mem.Fault](r.Err()); !ok || fault.File == "" {
		return text, r.Err()
	}
	image := l.findImage(func(image *Image) bool { return image.Data.Contains(addr) })
	if image == nil {
		return "", r.Err()
	}
	if _, err := l.Files.Metadata(image); err != nil {
		return "", err
	}
	r = l.Memory.Metadata().Reader()
	return r.CString(addr, maxText), r.Err()
}

// textAt reads the name to which a field points. A null pointer is an empty name.
func (l *Loader) textAt(r *mem.Reader, field mem.Addr) string {
	addr := r.Ptr(field)
	if addr == 0 {
		return ""
	}
	text, err := l.Text(addr)
	r.Fail(err)
	return text
}
