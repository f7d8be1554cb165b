package model

// Tracking is a runtime's own account of its native memory, which covers nothing that libraries allocate.
type Tracking struct {
	// Title is the runtime's name for it.
	Title string
	// Categories has the most committed first.
	Categories []TrackedCategory
	// OnlyMalloc says that what the runtime has mapped itself is not known, and so is in no category.
	OnlyMalloc bool
}

// TrackedCategory is what a runtime has taken for one purpose, whether resident or not. Sizes are in bytes.
type TrackedCategory struct {
	Name                string
	Reserved, Committed int64
	// Malloc is the part of Committed that came from malloc.
	Malloc int64
	// Note says what the figures lack, or what the category holds where its name does not tell.
	Note string
}
