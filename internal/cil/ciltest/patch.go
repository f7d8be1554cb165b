package ciltest

import (
	"bytes"
	"os"
	"testing"

	"corewalk/internal/cil"
)

// A Patcher damages a copy of an assembly. The slices that it returns are the copy's own bytes.
type Patcher struct {
	*cil.Image
	Data []byte
}

// Patch starts on a copy of the assembly at path.
func Patch(t testing.TB, path string) *Patcher {
	t.Helper()
	p := &Patcher{Data: Read(t, path)}
	p.Image = p.Reopen(t)
	return p
}

// Reopen opens the copy as it is now.
func (p *Patcher) Reopen(t testing.TB) *cil.Image {
	t.Helper()
	img, err := cil.Open(p.Data)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

// Code returns a method's IL.
func (p *Patcher) Code(method cil.Token) []byte {
	body, _ := p.Body(method) // a test that finds no code fails at its index
	return body.Code
}

// Signature returns the signature of a field, method, MemberRef or TypeSpec.
func (p *Patcher) Signature(t cil.Token) []byte {
	column := map[cil.Table]int{cil.TableField: 2, cil.TableMemberRef: 2, cil.TableMethodDef: 4}[t.Table()]
	return p.Reader().Row(t.Table(), t).Skip(column).Blob()
}

// Set changes a column of a row, counted from 0.
func (p *Patcher) Set(t cil.Token, column int, value uint32) {
	cell := p.Cell(t, column)
	for i := range cell {
		cell[i] = byte(value >> (8 * i))
	}
}

// Replace overwrites the first occurrence of some bytes with as many others.
func (p *Patcher) Replace(t testing.TB, old, replacement string) {
	t.Helper()
	i := bytes.Index(p.Data, []byte(old))
	if i < 0 || len(old) != len(replacement) {
		t.Fatalf("cannot replace %q by %q", old, replacement)
	}
	copy(p.Data[i:], replacement)
}

// Write writes a file.
func Write(t testing.TB, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}
