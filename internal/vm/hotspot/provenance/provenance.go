// Package provenance tells a program's own classes from those of its dependencies, by where each was loaded from.
// Of a location it reads only the ending, and a pack gets no more than one of the few that are listed here.
package provenance

import (
	"regexp"
	"strings"
	"sync"

	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Reader reads each protection domain once, and there is one for each jar or folder. It belongs inside the pause.
type Reader struct {
	objects *oop.Objects
	// named returns the main class, if the command names it.
	named   func() string
	folders map[mem.Addr]bool
	mains   map[mem.Addr]Main
}

// Main is what is known of the main class.
type Main struct {
	Name   string
	Domain mem.Addr
}

// classWord matches a class in a package, perhaps after its module.
var classWord = regexp.MustCompile(`^(?:[\w.]+/)?((?:\w+\.)+[A-Z][\w$]*)$`)

// New returns a Reader that has read nothing yet.
func New(tables *vmstructs.Tables, objects *oop.Objects) *Reader {
	return &Reader{objects, sync.OnceValue(func() string { return namedClass(tables) }), map[mem.Addr]bool{}, map[mem.Addr]Main{}}
}

// namedClass returns the first word of the launcher's command, if that is a class in a package. A pack holds that word
// for the sake of triage's heading, and not the space after it.
func namedClass(tables *vmstructs.Tables) string {
	const longest = 1024
	var l struct {
		Command mem.Addr `vm:"Arguments::_java_command"`
	}
	if vmstructs.Bind(tables, &l) != nil {
		return ""
	}
	command, _ := tables.Memory.Ptr(l.Command)
	var word []byte
	for r := tables.Memory.Search().Reader(); len(word) < longest; {
		b := r.U8(command.Add(mem.Offset(len(word))))
		if b <= ' ' {
			break
		}
		word = append(word, b)
	}
	return ClassInCommand(string(word))
}

// ClassInCommand returns the class that the first word of a launcher's command names, if that is in a package.
func ClassInCommand(word string) string {
	if match := classWord.FindStringSubmatch(word); match != nil {
		return match[1]
	}
	return ""
}

// Of takes a class's mirror, and the reader to which that reports failures.
func (p *Reader) Of(r *mem.Reader, class *meta.Class, mirror oop.Instance) model.Provenance {
	if java.IsPlatformClass(class.Name) {
		return ""
	}
	domain, loader := domainOf(mirror), mirror.Ref("classLoader")
	inFolder, err := memo.Try(p.folders, domain.Addr, func() (bool, error) { return isFolder(domain), r.Err() })
	if err != nil || r.Err() != nil {
		return ""
	}
	if inFolder {
		return model.ProvenanceOwn
	}
	system := systemLoaderAbove(loader)
	main := p.mainOf(system.Addr)
	if r.Err() != nil {
		return ""
	}
	return OfArchived(class.Name, loader.Addr, system.Addr, domain.Addr, main)
}

// OfArchived judges a class that is not from a folder. The loader of the class path is zero unless it is the class's or an ancestor.
func OfArchived(class string, loader, systemLoader, domain mem.Addr, main Main) model.Provenance {
	switch vendor, mainVendor := model.Vendor(class), model.Vendor(main.Name); {
	case vendor != "" && vendor == mainVendor:
		return model.ProvenanceMain
	case loader != 0 && loader != systemLoader:
		return model.ProvenancePlugin
	// Libraries have packages. If the main class has none, nothing tells them from the other classes of its jar.
	case vendor == "" && loader != 0, mainVendor == "" && main.Domain != 0 && main.Domain == domain:
		return model.ProvenanceMain
	default:
		return model.ProvenanceDependency
	}
}

func domainOf(mirror oop.Instance) oop.Instance {
	return mirror.Ref("protectionDomain", "protection_domain")
}

// isFolder reports whether a protection domain's classes were loose files, or an archive's own beside the jars that it holds.
func isFolder(domain oop.Instance) bool {
	path := domain
	for _, field := range [...]string{"codesource", "location", "path"} {
		if path.Addr == 0 {
			return false
		}
		path = path.Ref(field)
	}
	return path.Addr != 0 && IsFolder(path.EndsWith)
}

// IsFolder is isFolder for the path of a domain's location.
func IsFolder(endsWith func(string) bool) bool {
	// WEB-INF and BOOT-INF, as servers and launchers spell them, and a source file that was run as it is.
	for _, ending := range [...]string{"-INF/classes", "-INF/classes!/", "-INF/classes/!/", ".java"} {
		if endsWith(ending) {
			return true
		}
	}
	return !endsWith("!/") && !endsWith(".jar/") && endsWith("/")
}

// MostAncestors bounds a walk up a loader's parents.
const MostAncestors = 16

// IsSystemLoader reports whether a class is that of the loader of the class path.
func IsSystemLoader(class string) bool {
	return java.IsPlatformClass(class) && strings.HasSuffix(class, "$AppClassLoader")
}

// systemLoaderAbove returns the loader of the class path, if it is the given one or an ancestor. Otherwise its Addr is zero.
func systemLoaderAbove(loader oop.Instance) oop.Instance {
	for range MostAncestors {
		if loader.Class == nil {
			break
		}
		if IsSystemLoader(loader.Class.Name) {
			return loader
		}
		loader = loader.As("java.lang.ClassLoader").Ref("parent")
	}
	return oop.Instance{}
}

// mainOf returns what is known of the main class. If the command names a jar, it is among the first that the loader
// of the class path defined: only its supertypes and the classes of agents come earlier.
func (p *Reader) mainOf(systemLoader mem.Addr) Main {
	const mostBeforeMain = 32
	if name := p.named(); name != "" || systemLoader == 0 {
		return Main{Name: name}
	}
	return memo.Get(p.mains, systemLoader, func() Main {
		r, metadata := p.objects.Memory.Metadata().Reader(), p.objects.Meta
		defined := p.objects.Instance(r, systemLoader).As("java.lang.ClassLoader").Ref("classes").Ref("elementData")
		for i := range min(defined.Length(), mostBeforeMain) {
			mirror := p.objects.Instance(r, p.objects.Ref(r, defined.Element(i)))
			if mirror.Class == nil {
				break
			}
			class, err := metadata.Class(mirror.Mirrored())
			if err == nil && metadata.HasMethod(class, "main") && !metadata.HasMethod(class, "premain") {
				return Main{class.Name, domainOf(mirror).Addr}
			}
		}
		return Main{}
	})
}
