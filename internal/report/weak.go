package report

// NotStrong divides the objects that no strong path reaches.
type NotStrong struct {
	// WeaklyHeld has those that other references still lead to, by strength, the firmest first.
	WeaklyHeld []WeaklyHeld `json:"weakly_held,omitempty"`
	// Garbage is the rest. If the answer has gaps, it may include what lost roots or objects hold.
	Garbage Amount `json:"garbage,omitzero"`
}

// Strength says how firmly objects are held.
type Strength string

// The strengths, the firmest first.
const (
	Soft    Strength = "soft"
	Weak    Strength = "weak"
	Final   Strength = "final"
	Phantom Strength = "phantom"
)

// WeaklyHeld is the objects whose best paths have one strength.
type WeaklyHeld struct {
	// Strength is that of the weakest reference on the path.
	Strength Strength `json:"strength"`
	Amount
	// Holders has the largest, sorted by bytes. No object counts for two of them.
	Holders []WeakHolder `json:"holders,omitempty"`
}

// WeakHolder is references that are not strong, and are themselves held alike: the entries of one cache, for example.
type WeakHolder struct {
	// References counts those that hold anything.
	References int64 `json:"references"`
	// Class, Address and Path are those of the reference that holds the most. A handle outside the heap has only a path.
	Class       string   `json:"class,omitempty"`
	Display     string   `json:"-"`
	Address     Addr     `json:"address,omitzero"`
	Path        []string `json:"path"`
	DisplayPath []string `json:"-"`
	// Held is what they hold together, without the references themselves.
	Held Amount `json:"held"`
	// Contents has the largest classes of that.
	Contents []ClassCount `json:"contents"`
}
