package report

// Capture is the answer of capture.
type Capture struct {
	Header
	File    string `json:"file"`
	PID     int    `json:"pid"`
	Threads int    `json:"thread_count"`
	// Bytes is the length of the file. Only Copied of them can take room on disk.
	Bytes         int64   `json:"bytes"`
	Copied        int64   `json:"copied"`
	PausedSeconds float64 `json:"paused_seconds"`
}

// Pack is the answer of pack. Its gaps are those of the answers that the pack gives.
type Pack struct {
	Header
	Target  Target `json:"target"`
	File    string `json:"file"`
	Threads int    `json:"thread_count"`
	Bytes   int64  `json:"bytes"`
	Locals  bool   `json:"locals"`
}
