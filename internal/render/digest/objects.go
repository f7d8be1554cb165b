package digest

import (
	"cmp"
	"fmt"
	"strings"

	"corewalk/internal/report"
)

// Wasteful spells such as "3 empty collections".
func Wasteful(objects int64, kind report.WasteKind) string {
	return Counted(objects, strings.TrimSuffix(strings.ReplaceAll(string(kind), "_", " "), "s"))
}

// BriefValue leaves out the items of a collection, if they make a long line.
func BriefValue(value string) string {
	const longest = 100
	if before, _, hasItems := strings.Cut(value, ") {"); hasItems && len(value) > longest && !strings.Contains(before, `"`) {
		return before + ")"
	}
	return value
}

// LoaderName spells a class loader, which is nil for the runtime's own.
func LoaderName(loader *report.ClassLoader) string {
	switch {
	case loader == nil:
		return "the boot loader"
	case loader.Name != "":
		return fmt.Sprintf("%q, %s@%v", loader.Name, loader.Class, loader.Address)
	default:
		return fmt.Sprintf("%s@%v", loader.Class, loader.Address)
	}
}

// GroupName spells the package or the loader of some classes.
func GroupName(group report.ClassGroup) string {
	switch loader := group.Loader; {
	case loader == nil:
		return group.Display
	case loader.Class == "":
		return cmp.Or(loader.Name, "(not known)")
	default:
		return LoaderName(loader)
	}
}
