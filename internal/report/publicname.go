package report

import "strings"

// PublicName returns the frame's function without the prefixes with which the C library spells it for itself.
func (f *Frame) PublicName() string {
	return strings.TrimLeft(strings.TrimPrefix(f.Function, "__GI_"), "_")
}
