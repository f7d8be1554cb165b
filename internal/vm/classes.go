package vm

import "corewalk/internal/report"

// ClassLister is a Snapshot that can read loaded classes whole.
type ClassLister interface {
	// Classes reads, in any order, the classes whose names wanted accepts. What can't be read goes to Gaps.
	Classes(wanted func(name string) bool) []Class
}

// Class is a copy of a loaded class. Its methods belong after the pause.
type Class interface {
	// Describe fails if the class's code makes no sense.
	Describe(withMembers bool) (report.LoadedClass, error)
	// File returns the class as a compiler would write it, and the path, with slashes, that its name calls for.
	// The path is the target's own text, and may lead anywhere.
	File() (path string, content []byte, err error)
}
