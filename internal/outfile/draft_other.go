//go:build !linux

package outfile

func newDraft(path string) (*draft, error) { return newNamedDraft(path) }
