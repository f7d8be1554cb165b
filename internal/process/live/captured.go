package live

import (
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// Captured says what Capture did.
type Captured struct {
	Threads int
	// Size is the length of the file, and Copied how much of it was read from the process.
	Size, Copied int64
	Pauses       process.Pauses
	Gaps         []model.Gap
}
