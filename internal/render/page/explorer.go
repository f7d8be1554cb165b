package page

import (
	"io"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Explorer is what the scripts in assets/explorer need to know of their server.
type Explorer struct {
	// Views are the places that the server draws, and Keys their arguments.
	Views []string `json:"views"`
	Keys  []string `json:"keys"`
	// Provisional says that the server will have a better page once the heap is loaded.
	Provisional bool `json:"provisional"`
	// Copied says that the views show a later instant than the report, whose objects may have moved since.
	Copied bool `json:"copied"`
	// IsDump says that the verdict changes even if the heap can't be loaded.
	IsDump bool `json:"isDump"`
}

// WriteExplorer prints the page with the explorer in it, and returns its content security policy.
func WriteExplorer(out io.Writer, page *report.Page, version string, explorer Explorer) (policy string, err error) {
	kind := page.Triage.Target.Kind
	explorer.Copied, explorer.IsDump = kind == model.TargetProcess, kind == model.TargetHPROF
	return write(out, page, version, &explorer)
}

// Row is a frame as the scripts draw it.
type Row = row

// FrameRow returns the row of one thread's frame.
func FrameRow(frame *report.Frame) Row { return frameRow(frame, digest.View{}) }
