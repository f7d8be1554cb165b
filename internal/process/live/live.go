// Package live reads a running Linux process, and leaves it as it was found.
package live

import "corewalk/internal/model"

// Captured says what Capture did.
type Captured struct {
	Threads int
	// Size is the length of the file, and Copied how much of it was read from the process.
	Size, Copied int64
	Pauses       model.Pauses
	Gaps         []model.Gap
}
