package report

// Groups is the answer of the group command.
type Groups struct {
	Header
	// Groups has one entry for each bug, the largest first.
	Groups []Group `json:"groups"`
	// NotCrashed lists the files that were read, and show no crash.
	NotCrashed []string `json:"not_crashed,omitempty"`
}

// Group is the crashes that have one signature.
type Group struct {
	Signature string `json:"signature"`
	// Summary is the verdict of Example, the file that tells most.
	Summary string `json:"summary"`
	Example string `json:"example"`
	// Mixed says that these crashes share only their kind. They may be several bugs, and the summary may hold only for the example.
	Mixed bool `json:"mixed,omitempty"`
	// Count is the number of Targets. A crash that left both a core and a log counts twice.
	Count   int      `json:"count"`
	Targets []string `json:"targets"`
	// Cores, Packs, Logs and Dumps count the targets of each kind.
	Cores int `json:"cores,omitempty"`
	Packs int `json:"packs,omitempty"`
	Logs  int `json:"logs,omitempty"`
	Dumps int `json:"dumps,omitempty"`
	// Runtimes has those that the bug was seen on, the most frequent first.
	Runtimes []GroupRuntime `json:"runtimes,omitempty"`
}

// GroupRuntime is a runtime's release, with the number of a group's targets that ran it.
type GroupRuntime struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Title   string `json:"-"`
	Count   int    `json:"count"`
}
