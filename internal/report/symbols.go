package report

// Symbols is the answer of the symbols command.
type Symbols struct {
	Header
	// Files has an entry for each CPU of a universal binary.
	Files []SymbolFile `json:"files"`
}

// SymbolFile says what a binary offers to a debugger.
type SymbolFile struct {
	Path string `json:"path"`
	// Format is "elf", "mach-o", "pe", "assembly", "portable PDB", "mdb" or "Windows PDB".
	Format string `json:"format"`
	// Kind is "executable", "library", "object file" or "debug file".
	Kind      string `json:"kind"`
	CPU       string `json:"cpu,omitempty"`
	Universal bool   `json:"universal,omitempty"`

	// The identity, by format.
	BuildID string `json:"build_id,omitempty"`
	UUID    string `json:"uuid,omitempty"`
	MVID    string `json:"mvid,omitempty"`
	PDBID   string `json:"pdb_id,omitempty"`

	// Has is what the file itself holds.
	Has SymbolContents `json:"has"`
	// DebugFile is the separate debug file that was found and matches, and DebugFileHas what it holds.
	DebugFile    string          `json:"debug_file,omitempty"`
	DebugFileHas *SymbolContents `json:"debug_file_has,omitempty"`
	// Expected lists where the debug file should be, if none was found, and Refused those of other builds.
	Expected []string `json:"debug_file_expected,omitempty"`
	Refused  []string `json:"debug_file_refused,omitempty"`
	// Summary says in plain words what a debugger can do, and Fix how to get more.
	Summary string `json:"summary"`
	Fix     string `json:"fix,omitempty"`

	Find *FoundFunction `json:"find,omitempty"`
}

// SymbolContents lists the kinds of information in a file.
type SymbolContents struct {
	// Exports counts the names that other binaries can link to.
	Exports int `json:"exports"`
	// Functions counts those that the symbol table names, or an assembly's methods.
	Functions int `json:"functions"`
	// SymbolTable says that functions are named even if they are not exported.
	SymbolTable  bool `json:"symbol_table"`
	UnwindTables bool `json:"unwind_tables"`
	Lines        bool `json:"lines"`
}

// Breakable says whether a debugger can stop in a function that is given by name.
type Breakable string

// The answers.
const (
	BreakableYes     Breakable = "yes"
	BreakableNo      Breakable = "no"
	BreakableUnknown Breakable = "unknown"
)

// FoundFunction is the answer to --find.
type FoundFunction struct {
	Name      string          `json:"name"`
	Breakable Breakable       `json:"breakable"`
	Summary   string          `json:"summary"`
	Matches   []FunctionMatch `json:"matches,omitempty"`
	// Similar suggests names, if there is no match.
	Similar []string `json:"similar,omitempty"`
}

// FunctionMatch is a function that has the wanted name.
type FunctionMatch struct {
	Name string `json:"name"`
	// Address is as linked. A method has a Token instead, and a function that is always inlined neither.
	Address Addr   `json:"address,omitempty"`
	Token   string `json:"token,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	// Inlined counts the places where the function was inlined.
	Inlined int `json:"inlined,omitempty"`
}
