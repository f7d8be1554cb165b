package memory

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"corewalk/internal/model"
)

// chargeFiles lists the files of one kind as one item, and finds how much of them the kernel can't drop.
func (l *ledger) chargeFiles(evidence *model.MemoryMap) {
	type group struct {
		Item
		deleted map[string]bool // by path
	}
	part, groups := l.part(model.MemoryFiles), map[string]*group{}
	droppable, shared := l.resident.Intersect(evidence.Droppable), l.resident.Intersect(evidence.SharedMemory)
	part.knowsDroppable = len(evidence.Droppable) > 0
	l.chargeWithin(evidence.Files, func(i int, taken model.Region, resident int64) {
		if resident == 0 {
			return
		}
		kind := fileKind(taken.Name)
		g := cmp.Or(groups[kind], &group{Item{key: itemKey{name: kind}}, map[string]bool{}})
		clean := int64(droppable.SizeWithin(taken.Range))
		g.Resident, g.droppable, groups[kind] = g.Resident+resident, g.droppable+clean, g
		g.deleted[taken.Name] = g.deleted[taken.Name] || evidence.Files[i].Deleted
		part.droppable, part.shared = part.droppable+clean, part.shared+int64(shared.SizeWithin(taken.Range))
	})
	for _, g := range groups {
		g.Name, g.Count = filesName(g.deleted), int64(len(g.deleted))
		part.Items = append(part.Items, g.Item)
	}
}

// fileKind is the same for the files that a program makes from one pattern: in one folder, with names that begin alike.
// The names of libraries begin alike anyway, so they must differ only in numbers.
func fileKind(file string) string {
	const memfd, stemLength = "/memfd:", 3
	folder, name := path.Split(file)
	if rest, ok := strings.CutPrefix(file, memfd); ok {
		folder, name = memfd, rest
	}
	if strings.HasPrefix(name, "lib") || strings.Contains(name, ".so") || strings.HasSuffix(name, ".dll") {
		return folder + model.NameShape(name)
	}
	stem := name[:len(name)-len(strings.TrimLeftFunc(name, unicode.IsLetter))]
	if stem = stem[:min(len(stem), stemLength)]; strings.Trim(stem, "abcdefABCDEF") == "" { // a number or a hash
		stem = ""
	}
	return folder + stem + "*"
}

// filesName names one file, or several by what their paths share.
func filesName(deleted map[string]bool) string {
	paths := slices.Sorted(maps.Keys(deleted))
	name := paths[0]
	if len(paths) > 1 {
		name = model.Counted(len(paths), "file") + " " + patternOf(paths)
	}
	switch gone := len(slices.DeleteFunc(paths, func(path string) bool { return !deleted[path] })); gone {
	case 0:
		return name
	case len(deleted):
		return name + " (deleted)"
	default:
		return name + " (" + model.Count(gone) + " deleted)"
	}
}

func patternOf(paths []string) string {
	prefix, extension := paths[0], path.Ext(paths[0])
	for _, other := range paths {
		for !strings.HasPrefix(other, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
		if !strings.HasSuffix(other, extension) {
			extension = ""
		}
	}
	return strings.ToValidUTF8(strings.TrimRight(prefix, "0123456789"), "") + "*" + extension
}

// weight is the bytes of a part that may get the process killed.
func (p *Part) weight() int64 { return p.Resident + p.Swap - p.droppable }

// mostlyShared reports whether what can't be dropped of the files is mostly in tmpfs or shared memory.
func (p *Part) mostlyShared() bool { return 2*p.shared > p.Resident-p.droppable }

// keptFilesAdvice is for files whose pages can't be dropped.
func (p *Part) keptFilesAdvice() string {
	if p.mostlyShared() {
		return "Shared memory and files in tmpfs count against the limit, and the kernel can't drop them. " +
			"Each is freed only once it is unmapped, closed and deleted, in every process."
	}
	return "These pages are the process's own: variables of libraries, private mappings that it has changed, or pages that it has locked. " +
		"The kernel can't drop them. Unmap each file when it is done with."
}

// describeFiles adds to what an owner has said of the files.
func (p *Part) describeFiles() {
	if p.ownedBy = p.Facts; !p.knowsDroppable {
		return
	}
	kept := p.Resident - p.droppable
	p.Facts = strings.TrimSuffix(model.ByteSize(kept)+" of it can't be dropped; "+p.Facts, "; ")
	if kept > p.droppable {
		p.Next = cmp.Or(p.Next, p.keptFilesAdvice())
	} else {
		p.Next = cmp.Or(p.Next, "The kernel drops most of these pages before it kills anything.")
	}
}

// keptFilesPhrase says how much of the files can't be dropped, and what that is.
func (p *Part) keptFilesPhrase() string {
	what := "changed or locked pages of mapped files"
	if p.mostlyShared() {
		what = "shared memory or tmpfs"
	}
	text := model.ByteSize(p.weight()) + " is " + what + ", which the kernel can't drop"
	if p.ownedBy != "" && p.weight() > p.droppable {
		return text + " (" + p.ownedBy + ")"
	}
	if i := slices.IndexFunc(p.Items, func(item Item) bool { return 2*(item.Resident-item.droppable) > p.weight() }); i >= 0 {
		text += " (mostly " + p.Items[i].Name + ")"
	}
	return text
}

func (p *Part) hasOwnedFiles() bool { return p.Kind == model.MemoryFiles && p.ownedBy != "" }
