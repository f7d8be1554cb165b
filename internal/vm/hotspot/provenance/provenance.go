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
	mains   map[mem.Addr]mainClass
}

type mainClass struct {
	name   string
	domain mem.Addr
}

// classWord matches a class in a package, perhaps after its module.
var classWord = regexp.MustCompile(`^(?:[\w.]+/)?((?:\w+\.)+[A-Z][\w$]*)$`)

// New returns a Reader that has read nothing yet.
func New(tables *vmstructs.Tables, objects *oop.Objects) *Reader {
	return &Reader{objects, sync.OnceValue(func() string { return namedClass(tables) }), map[mem.Addr]bool{}, map[mem.Addr]mainClass{}}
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
	if match := classWord.FindSubmatch(word); match != nil {
		return string(match[1])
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
	main, vendor := p.mainOf(system.Addr), model.Vendor(class.Name)
	switch mainVendor := model.Vendor(main.name); {
	case r.Err() != nil:
		return ""
	case vendor != "" && vendor == mainVendor:
		return model.ProvenanceMain
	case loader.Addr != 0 && loader.Addr != system.Addr:
		return model.ProvenancePlugin
	// Libraries have packages. If the main class has none, nothing tells them from the other classes of its jar.
	case vendor == "" && loader.Addr != 0, mainVendor == "" && main.domain != 0 && main.domain == domain.Addr:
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
	if path.Addr == 0 {
		return false
	}
	// WEB-INF and BOOT-INF, as servers and launchers spell them, and a source file that was run as it is.
	for _, ending := range [...]string{"-INF/classes", "-INF/classes!/", "-INF/classes/!/", ".java"} {
		if path.EndsWith(ending) {
			return true
		}
	}
	return !path.EndsWith("!/") && !path.EndsWith(".jar/") && path.EndsWith("/")
}

// systemLoaderAbove returns the loader of the class path, if it is the given one or an ancestor. Otherwise its Addr is zero.
func systemLoaderAbove(loader oop.Instance) oop.Instance {
	const mostAncestors = 16
	for range mostAncestors {
		if loader.Class == nil {
			break
		}
		if java.IsPlatformClass(loader.Class.Name) && strings.HasSuffix(loader.Class.Name, "$AppClassLoader") {
			return loader
		}
		loader = loader.As("java.lang.ClassLoader").Ref("parent")
	}
	return oop.Instance{}
}

// mainOf returns what is known of the main class. If the command names a jar, it is among the first that the loader
// of the class path defined: only its supertypes and the classes of agents come earlier.
func (p *Reader) mainOf(systemLoader mem.Addr) mainClass {
	const mostBeforeMain = 32
	if name := p.named(); name != "" || systemLoader == 0 {
		return mainClass{name: name}
	}
	return memo.Get(p.mains, systemLoader, func() mainClass {
		r, metadata := p.objects.Memory.Metadata().Reader(), p.objects.Meta
		defined := p.objects.Instance(r, systemLoader).As("java.lang.ClassLoader").Ref("classes").Ref("elementData")
		for i := range min(defined.Length(), mostBeforeMain) {
			mirror := p.objects.Instance(r, p.objects.Ref(r, defined.Element(i)))
			if mirror.Class == nil {
				break
			}
			class, err := metadata.Class(mirror.Mirrored())
			if err == nil && metadata.HasMethod(class, "main") && !metadata.HasMethod(class, "premain") {
				return mainClass{class.Name, domainOf(mirror).Addr}
			}
		}
		return mainClass{}
	})
}
