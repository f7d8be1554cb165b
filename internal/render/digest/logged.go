package digest

import "corewalk/internal/report"

// LoggedBuild says how far the file of a log's module is known to be the one that ran.
func LoggedBuild(module report.Module) string {
	switch {
	case module.File == "":
		return "no file"
	case module.IdentifiedBy == "unconfirmed":
		return "not confirmed"
	default:
		return "confirmed by " + module.IdentifiedBy
	}
}
