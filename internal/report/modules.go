package report

import "corewalk/internal/model"

// Modules is the answer of the modules command.
type Modules struct {
	Header
	Target  Target   `json:"target"`
	Modules []Module `json:"modules"`
	Loaded
}

// Module is a loaded executable or library.
type Module struct {
	Name string `json:"name"`
	// Path is the file's name in the target.
	Path    string `json:"path"`
	Start   Addr   `json:"start"`
	End     Addr   `json:"end"`
	BuildID string `json:"build_id,omitempty"`
	// File is where the file was found on this machine, and IdentifiedBy how it was proven to be the same build.
	File         string `json:"file,omitempty"`
	IdentifiedBy string `json:"identified_by,omitempty"`
	// InTarget says that the target itself holds the code, the unwind tables and the exported names.
	InTarget bool `json:"in_target,omitempty"`
	// Symbols is the richest source of names: "symtab", "minidebuginfo", "dynsym" or "none".
	Symbols string `json:"symbols"`
	// DebugFile holds the source lines. It may be File.
	DebugFile string `json:"debug_file,omitempty"`
	// Missing says why there is no File, and Cost what is lost without it.
	Missing string `json:"missing,omitempty"`
	Cost    string `json:"cost,omitempty"`
}

// Loaded holds the assemblies of a Mono process.
type Loaded struct {
	// DebugEnabled says whether the runtime keeps debug information, as under mono --debug.
	DebugEnabled *bool    `json:"debug_enabled,omitempty"`
	Domains      []Domain `json:"domains,omitempty"`
}

// Domain is an AppDomain that has not been unloaded.
type Domain struct {
	ID         int        `json:"id"`
	Name       string     `json:"name"`
	Assemblies []Assembly `json:"assemblies"`
}

// Assembly is an assembly that a domain has loaded.
type Assembly struct {
	Name   string               `json:"name"`
	Origin model.AssemblyOrigin `json:"origin"`
	// Path is the file's name in the target, and File where it was found on this machine.
	Path string `json:"path,omitempty"`
	File string `json:"file,omitempty"`
	// Missing says why the assembly can't be read.
	Missing string `json:"missing,omitempty"`
	MVID    string `json:"mvid,omitempty"`
	// AOTImage is the library, as the target named it, that holds the assembly's precompiled code.
	AOTImage string `json:"aot_image,omitempty"`
	// Symbols is the format of the symbols that match: "mdb", "portable PDB" or "embedded PDB".
	Symbols string `json:"symbols,omitempty"`
	// SymbolFile is where they were found on this machine, unless they are in the assembly or SymbolsInTarget.
	SymbolFile      string `json:"symbol_file,omitempty"`
	SymbolsInTarget bool   `json:"symbols_in_target,omitempty"`
	// SymbolsRefused names a symbol file that was there, and says why it can't be used.
	SymbolsRefused string `json:"symbols_refused,omitempty"`
}

// NewLoaded converts the assemblies.
func NewLoaded(l model.Loaded) Loaded {
	return Loaded{l.DebugEnabled, Each(l.Domains, func(d model.Domain) Domain {
		return Domain{d.ID, d.Name, Each(d.Assemblies, func(a model.Assembly) Assembly { return Assembly(a) })}
	})}
}
