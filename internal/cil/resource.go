package cil

import "fmt"

// A Resource is a named block of data that belongs to the assembly (II.22.24).
type Resource struct {
	Offset, Flags  uint32
	Name           string
	Implementation Token // the File or AssemblyRef that holds it, unless it is embedded
}

// Resource reads a row of the ManifestResource table.
func (r *Reader) Resource(t Token) Resource {
	row := r.Row(TableManifestResource, t)
	return Resource{row.U32(), row.U32(), row.Text(), row.Token()}
}

// Embedded reports whether the data is in this file.
func (r Resource) Embedded() bool { return r.Implementation.IsNull() }

// ResourceData returns the bytes of an embedded resource.
func (img *Image) ResourceData(r Resource) ([]byte, error) {
	all, err := img.From(img.Resources.RVA)
	if err != nil {
		return nil, err
	}
	c := NewCursor(all, r.Offset)
	data := c.Bytes(c.U32())
	if err := c.Err(); err != nil {
		return nil, fmt.Errorf("resource at offset %#x: %w", r.Offset, err)
	}
	return data, nil
}
