package digest

import (
	"fmt"
	"time"

	"corewalk/internal/report"
)

// Pauses says for how long a running process was held still. It is empty for any other target.
func Pauses(header report.Header) string {
	if header.PausedMS == nil {
		return ""
	}
	length := fmt.Sprintf("%.1f ms", *header.PausedMS)
	if paused := header.PausedMS.Duration(); paused >= time.Second {
		length = fmt.Sprintf("%.2f s", paused.Seconds())
	}
	switch header.Pauses {
	case 0:
		return "The process was not paused."
	case 1:
		return fmt.Sprintf("The process was paused for %s.", length)
	default:
		return fmt.Sprintf("The process was paused for %s in all, in %d pauses.", length, header.Pauses)
	}
}
