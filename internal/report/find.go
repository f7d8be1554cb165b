package report

// HeapFind is the answer of heap find.
type HeapFind struct {
	Header
	Target Target      `json:"target"`
	Heap   HeapSummary `json:"heap"`
	// Text is what was searched for.
	Text       string `json:"text"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	// Count is the number of strings, builders and arrays that hold the text, however many are listed. Garbage counts too.
	Count int64 `json:"count"`
	// Matches has strings before arrays, each from the lowest address. The ones that have owners come first.
	Matches []TextMatch `json:"matches"`
}

// TextEncoding is the way in which an object stores text.
type TextEncoding string

// The encodings. An array of bytes that holds ASCII counts as UTF-8.
const (
	UTF8    TextEncoding = "UTF-8"
	Latin1  TextEncoding = "Latin-1"
	UTF16   TextEncoding = "UTF-16"
	UTF16LE TextEncoding = "UTF-16LE"
	UTF16BE TextEncoding = "UTF-16BE"
)

// TextMatch is a string, a builder of one, or an array that holds a text.
type TextMatch struct {
	Address  Addr         `json:"address"`
	Class    string       `json:"class"`
	Display  string       `json:"-"`
	Encoding TextEncoding `json:"encoding"`
	// Offset is where the text first occurs, and Length that of the whole: in characters, or in bytes for an array of those.
	Offset  int  `json:"offset"`
	Length  int  `json:"length"`
	InBytes bool `json:"-"`
	// Text has that occurrence with what is around it, and "…" where it is cut. Match is the occurrence alone.
	Text  string `json:"text"`
	Match string `json:"match"`
	// Owners has the nearest few, and MoreOwners says that there are others as near. An owner may itself be garbage.
	Owners     []Owner `json:"owners"`
	MoreOwners bool    `json:"more_owners,omitempty"`
	// Strength is set if there is no owner, but a reference of that strength.
	Strength Strength `json:"strength,omitempty"`
	// Garbage says that nothing holds it. If the answer has gaps, lost roots or objects may.
	Garbage bool `json:"garbage,omitempty"`
}

// Owner is the reference that a programmer would look for: a field of one of the program's classes, a static field, or another root.
type Owner struct {
	// Field is spelled as a step of a path.
	Field        string `json:"field"`
	DisplayField string `json:"-"`
	// Class and Address are those of the object that has the field. A root has none.
	Class   string `json:"class,omitempty"`
	Display string `json:"-"`
	Address Addr   `json:"address,omitzero"`
	// Via has the steps from there on, through arrays and the library's objects.
	Via        []string `json:"via,omitempty"`
	DisplayVia []string `json:"-"`
}
