package vm

import (
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// LogFiles says where to look for the managed files that a log names.
type LogFiles struct {
	locate.Options
	// Folder is the one that holds the log.
	Folder string
}

// FrameNamer returns a stack in which native frames have what their libraries' files add: names, lines and inlined calls.
type FrameNamer func(frames []*model.Frame) []*model.Frame

// LogDetails is what a log has besides its crash.
type LogDetails interface {
	// State fills in all but the Program. Unless private is set, it leaves out what is apt to hold passwords.
	State(private bool) (model.RuntimeState, []model.Gap)
	// Place reports whether the log says what lies at an address, other than a library. It never gives an object's contents.
	Place(addr mem.Addr) (model.Place, bool)
	// Assemblies lists the managed libraries that the log names, with the files found for them.
	Assemblies() (model.Loaded, []model.Gap)
	// BuildOf returns a text that a library has in every build of its release, and one that it has only in the build that ran.
	// Either may be empty.
	BuildOf(library LoggedLibrary) (release, build string)
	Core() LoggedCore
}

// LoggedCore is what a log says of the core of its crash. It is zero if the log says nothing.
type LoggedCore struct {
	// Path is where it was to be written, unless the system hands cores to the program that Handler names.
	Path, Handler string
	Disabled      bool
}
