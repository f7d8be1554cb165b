package report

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
