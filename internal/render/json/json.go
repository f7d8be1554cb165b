// Package json prints an answer as JSON.
package json

import (
	"encoding/json"
	"io"

	"corewalk/internal/report"
)

// Write prints the answer as one object.
func Write(out io.Writer, answer report.Answer) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(answer)
}
