package loader

import (
	"path"
	"strings"

	"corewalk/internal/model"
)

// Provenance tells the entry assembly, and those that are named after the same vendor, from the libraries that they use.
func (l *Loader) Provenance(image *Image) model.Provenance {
	switch entry := l.EntryAssembly(); {
	case image == entry:
		return model.ProvenanceMain
	case image.isShared():
		return model.ProvenanceDependency
	case entry == nil || entry.isShared(): // a program that embeds the runtime, or a server that is installed with it
		return model.ProvenancePlugin
	case image.vendor() == entry.vendor():
		return model.ProvenanceMain
	default:
		return model.ProvenanceDependency
	}
}

// isShared reports whether the image is in the global assembly cache.
func (i *Image) isShared() bool { return strings.Contains(i.Path, "/mono/gac/") }

// vendor returns "acme" for Acme.Shop.dll.
func (i *Image) vendor() string {
	vendor, _, _ := strings.Cut(path.Base(i.Path), ".")
	return strings.ToLower(vendor)
}
