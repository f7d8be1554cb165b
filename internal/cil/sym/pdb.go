package sym

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"sync"

	"corewalk/internal/cil"
)

// pdb reads the portable PDB format, v1.0.
type pdb struct {
	metadata  *cil.Metadata
	format    Format
	documents sync.Map // cil.Token to its name
}

func parsePDB(data []byte, format Format, guard cil.Guard) (File, error) {
	metadata, err := cil.ParseMetadata(data, guard)
	if err != nil {
		return nil, err
	}
	if metadata.PDBID == nil {
		return nil, errors.New("the metadata has no #Pdb stream")
	}
	return &pdb{metadata: metadata, format: format}, nil
}

// Bounds on an embedded PDB. Those of the largest assemblies take a tenth of the
// first, and real ones shrink to about a third.
const (
	maxEmbedded  = 256 << 20
	maxShrinkage = 100
)

// Embedded unpacks the PDB inside img, or returns ErrNone.
func Embedded(img *cil.Image) (File, error) {
	info, err := img.DebugInfo()
	if err != nil {
		return nil, err
	}
	if info.Embedded == nil {
		return nil, ErrNone
	}
	f, err := unpack(info.Embedded)
	if err != nil {
		return nil, fmt.Errorf("embedded PDB: %w", err)
	}
	return f, nil
}

func unpack(entry []byte) (File, error) {
	c := cil.NewCursor(entry, 0)
	magic, size := c.Bytes(4), int64(c.U32())
	if string(magic) != "MPDB" {
		return nil, errors.New("it does not start with MPDB")
	}
	if limit := min(maxEmbedded, 1<<20+maxShrinkage*int64(len(entry))); size > limit {
		return nil, fmt.Errorf("it claims %d bytes, and the limit for its packed size is %d", size, limit)
	}
	// The buffer grows with what really unpacks, whatever size is claimed.
	data, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(c.Rest())), size+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) != size {
		return nil, fmt.Errorf("it does not unpack to the %d bytes that it claims", size)
	}
	return parsePDB(data, EmbeddedPDB, nil)
}

func (p *pdb) Format() Format { return p.format }

func (p *pdb) ID() cil.PDBID { return *p.metadata.PDBID }

func (p *pdb) Points(method cil.Token) (Points, error) {
	info := cil.TableMethodDebugInformation.Token(method.Row())
	if method.Table() != cil.TableMethodDef || !p.metadata.Has(info) {
		return nil, nil
	}
	r := p.metadata.Reader()
	row := r.Row(cil.TableMethodDebugInformation, info)
	document, blob := row.Token(), row.Blob()
	points := p.decodePoints(r, document, blob)
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("sequence points of method %v: %w", method, err)
	}
	return points, nil
}

// decodePoints follows "Sequence Points Blob": each record holds differences
// from the one before, and the first of a kind holds absolute values.
func (p *pdb) decodePoints(r *cil.Reader, document cil.Token, blob []byte) (points Points) {
	if len(blob) == 0 {
		return nil
	}
	c := cil.NewCursor(blob, 0)
	c.Uint() // local signature
	if document.IsNull() {
		document = cil.TableDocument.Token(int(c.Uint()))
	}
	file := p.document(r, document)
	points = make(Points, 0, len(blob)/5+1) // a record takes five bytes, or three if it is hidden
	var offset, line, column int
	for visible := false; c.Left() > 0 && r.Err() == nil; {
		step := int(c.Uint())
		if step == 0 && len(points) > 0 {
			file = p.document(r, cil.TableDocument.Token(int(c.Uint())))
			continue
		}
		offset += step
		var columns int
		lines := int(c.Uint())
		if lines == 0 {
			columns = int(c.Uint())
		} else {
			columns = int(c.Int())
		}
		switch {
		case lines == 0 && columns == 0:
			points = append(points, Point{Offset: offset, File: file, Hidden: true})
			continue
		case visible:
			line, column = line+int(c.Int()), column+int(c.Int())
		default:
			line, column, visible = int(c.Uint()), int(c.Uint()), true
		}
		points = append(points, Point{offset, file, line, column, line + lines, column + columns, false})
	}
	if err := c.Err(); err != nil {
		r.Failf("%w", err)
	}
	return points
}

const maxPath = 32 << 10

// document returns a source file's path, which is stored as a separator and a list of parts.
func (p *pdb) document(r *cil.Reader, document cil.Token) string {
	if name, ok := p.documents.Load(document); ok {
		return name.(string)
	}
	c := cil.NewCursor(r.Row(cil.TableDocument, document).Blob(), 0)
	separator := c.U8()
	var name []byte
	for first := true; c.Left() > 0; first = false {
		if !first && separator != 0 {
			name = append(name, separator)
		}
		part := r.BlobAt(c.Uint())
		if len(name)+len(part) > maxPath {
			c.Failf("it is longer than %d bytes", maxPath)
			break
		}
		name = append(name, part...)
	}
	if err := c.Err(); err != nil {
		r.Failf("name of document %d: %w", document.Row(), err)
	}
	text := string(name)
	if r.Err() == nil {
		p.documents.Store(document, text)
	}
	return text
}

const debuggerHidden = 0x1

func (p *pdb) Scopes(method cil.Token) (scopes Scopes, err error) {
	r := p.metadata.Reader()
	for token := range r.Find(cil.TableLocalScope, method).All() {
		row := r.Row(cil.TableLocalScope, token).Skip(4)
		start, length := int(row.U32()), int(row.U32())
		scope := Scope{Range: cil.Range{Start: start, End: start + length}}
		for variable := range r.LocalVariables(token).All() {
			row := r.Row(cil.TableLocalVariable, variable)
			scope.Locals = append(scope.Locals, Local{Hidden: row.U16()&debuggerHidden != 0, Slot: int(row.U16()), Name: row.Text()})
		}
		scopes = append(scopes, scope)
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("scopes of method %v: %w", method, err)
	}
	return scopes, nil
}
