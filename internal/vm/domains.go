package vm

import "corewalk/internal/report"

// DomainLister is a Runtime that loads its code from assemblies.
type DomainLister interface {
	// Domains lists the loaded assemblies, with the files found for them. It pauses the process itself.
	Domains() (report.Loaded, []report.Gap, error)
}
