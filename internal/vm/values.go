package vm

import (
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/unwind"
)

// LocalsReader is a Snapshot that can read the variables of its frames.
type LocalsReader interface {
	// Locals returns the variables of each call of frames[index], in the order in which its Code
	// describes them. It is asked only about frames that have a Code. Objects are not expanded.
	Locals(frames []unwind.Frame, index int) [][]report.Variable
	// LocalsNotes says, once each, what would have kept the values or names that Locals has lacked so far.
	LocalsNotes() []string
}

// FrameReader is a Snapshot that knows how its frames are laid out.
type FrameReader interface {
	// DetailFrame adds to the layout of frames[index], which has a Code. The layout already has what
	// the walk alone tells: addresses and registers. A runtime may correct these, and lists in Slots
	// only the words that it can explain, in any order, with no Value.
	DetailFrame(frames []unwind.Frame, index int, layout *report.FrameLayout)
}

// View says how much of an object to show.
type View struct {
	// Depth is the number of levels of fields: zero for one line, one for the object's own fields.
	Depth int
	// Elements limits the elements of each array. Those of the outermost array start at First.
	First, Elements int
	// Text limits the characters of the outermost string. Others are cut at BriefText.
	Text int
}

// BriefText is the number of characters that a string shows as a variable or field.
const BriefText = 200

// MaxShown bounds the variables in one object's tree, however deep it was asked for.
const MaxShown = 100_000

// OpenLevels offers open each variable below the first level that lies within the view's depth. It goes level by
// level, so that an object which is opened only once is opened where it is nearest to the top.
func (view View) OpenLevels(first []report.Variable, open func(*report.Variable)) {
	level := [][]report.Variable{first}
	for depth := 1; depth < view.Depth && len(level) > 0; depth++ {
		var next [][]report.Variable
		for _, variables := range level {
			for i := range variables {
				open(&variables[i])
				if fields := variables[i].Fields; len(fields) > 0 {
					next = append(next, fields)
				}
			}
		}
		level = next
	}
}

// ObjectReader is a Snapshot that can show its objects.
type ObjectReader interface {
	// Object shows the object that starts at addr, such as a Variable's Address. The result has no Name.
	Object(addr mem.Addr, view View) (report.Variable, error)
}

// PlaceFinder is a Snapshot that can tell what an address is.
type PlaceFinder interface {
	// Place reports whether addr lies in the runtime's generated code, objects or records. It accepts
	// any address, and is quick. Stacks and libraries are left to its caller, which also sets Address.
	Place(addr mem.Addr, view View) (report.Place, bool)
}

// MethodLister is a Snapshot that can list its compiled code.
type MethodLister interface {
	// Methods lists, in any order, the compilations that wanted accepts, which sees them without Lines.
	// What can't be read goes to Gaps.
	Methods(wanted func(*report.Method) bool, lines bool) []report.Method
}
