package report

// Tracking is the runtime's own account of its native memory, such as a JVM's Native Memory Tracking.
// It counts what is committed, whether resident or not, and nothing that libraries allocate.
type Tracking struct {
	Title string `json:"title"`
	// Committed is the sum of the Categories, of which the most committed is first.
	Committed  int64             `json:"committed"`
	Categories []TrackedCategory `json:"categories"`
	// OnlyMalloc says that what the runtime has mapped itself is not known, and so is in no category.
	OnlyMalloc bool `json:"only_malloc,omitempty"`
}

// TrackedCategory is what the runtime has taken for one purpose.
type TrackedCategory struct {
	Name      string `json:"name"`
	Reserved  int64  `json:"reserved"`
	Committed int64  `json:"committed"`
	// Malloc is the part of Committed that came from malloc.
	Malloc int64  `json:"malloc"`
	Note   string `json:"note,omitempty"`
}
