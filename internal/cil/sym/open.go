package sym

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/model"
)

var (
	// ErrNone means that an assembly has no symbols to be found.
	ErrNone = errors.New("no symbols")
	// ErrNotSymbols marks a file of some other kind, as opposed to damaged symbols.
	ErrNotSymbols = errors.New("neither an .mdb file nor a portable PDB")
	// ErrWindowsPDB marks the older PDB format, which Mono does not read either.
	ErrWindowsPDB = model.Because("a Windows PDB, not a portable one: build with -debug:portable, or convert it with pdb2mdb", fixOtherSymbols)
)

const fixOtherSymbols = "give the portable PDB or .mdb file that was built with this assembly"

// A MismatchError refuses the symbols of another build.
type MismatchError struct {
	Name     string // the symbol file
	Assembly string
	Has      string // the identity in the symbol file
	Wants    string // the identity that the assembly asks for; empty if it was built without a PDB
}

func (e *MismatchError) Error() string {
	wants := "needs " + e.Wants
	if e.Wants == "" {
		wants = "was built without a PDB"
	}
	return fmt.Sprintf("%s is from another build: it has %s, but %s %s", e.Name, e.Has, e.Assembly, wants)
}

// Parse opens an .mdb file or a portable PDB without asking whose it is.
func Parse(data []byte) (File, error) { return parse(data, nil) }

func parse(data []byte, guard cil.Guard) (File, error) {
	switch {
	case bytes.HasPrefix(data, []byte(mdbMagic)):
		return parseMDB(data, guard)
	case bytes.HasPrefix(data, []byte(cil.MetadataMagic)):
		return parsePDB(data, PortablePDB, guard)
	case bytes.HasPrefix(data, []byte("Microsoft C/C++ MSF")):
		return nil, ErrWindowsPDB
	}
	return nil, ErrNotSymbols
}

// Open opens data as the symbols of img. Errors call it by name. The symbols of
// another build give a *MismatchError.
func Open(img *cil.Image, name string, data []byte) (File, error) {
	f, err := parse(data, img.Guard)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := match(img, name, f); err != nil {
		return nil, err
	}
	return f, nil
}

// match returns nil if f was written for this build of img.
func match(img *cil.Image, name string, f File) error {
	mismatch := &MismatchError{Name: name}
	mismatch.Assembly, _ = img.Name() // only the message is poorer without it
	if f.Format() == MDB {
		mvid, err := img.MVID()
		if err != nil || mvid == f.ID().GUID {
			return err
		}
		mismatch.Has, mismatch.Wants = "MVID "+f.ID().GUID.String(), "MVID "+mvid.String()
		return model.WithFix(mismatch, fixOtherSymbols)
	}
	info, err := img.DebugInfo()
	if err != nil {
		return err
	}
	mismatch.Has = "PDB id " + f.ID().String()
	for _, ref := range info.PDBs {
		if ref.ID == f.ID() {
			return nil
		}
		if ref.Portable || mismatch.Wants == "" {
			mismatch.Wants = "PDB id " + ref.ID.String()
		}
	}
	return model.WithFix(mismatch, fixOtherSymbols)
}

// Beside returns the paths at which compilers put the symbols of the assembly at path.
func Beside(path string) []string {
	return []string{strings.TrimSuffix(path, filepath.Ext(path)) + ".pdb", path + ".mdb"}
}

// Find returns the symbols of img: those embedded in it, or else the first of
// the candidates that matches, with its path. A candidate for which read gives
// fs.ErrNotExist is passed over. If nothing fits, the error says why each file that was
// there was refused, or is ErrNone if there was none.
func Find(img *cil.Image, candidates []string, read func(path string) ([]byte, error)) (File, string, error) {
	f, err := Embedded(img)
	if err == nil {
		return f, "", nil
	}
	var refusals []error
	if !errors.Is(err, ErrNone) {
		refusals = append(refusals, err)
	}
	for _, path := range candidates {
		data, err := read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			if f, err = Open(img, path, data); err == nil {
				return f, path, nil
			}
		}
		refusals = append(refusals, err)
	}
	if len(refusals) == 0 {
		return nil, "", ErrNone
	}
	return nil, "", errors.Join(refusals...)
}
