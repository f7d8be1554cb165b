package sym

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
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
	// ErrOtherBuild refuses symbols that were not written for an assembly.
	ErrOtherBuild = model.Because("from another build", fixOtherSymbols)
)

const fixOtherSymbols = "give the portable PDB or .mdb file that was built with this assembly"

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

// Open opens data as the symbols of img. Errors call it by name.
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
	mismatch := func(has, wants string) error {
		assembly, _ := img.Name() // only the message is poorer without it
		return fmt.Errorf("%s is %w: it has %s, but %s %s", name, ErrOtherBuild, has, assembly, wants)
	}
	if f.Format() == MDB {
		mvid, err := img.MVID()
		if err != nil || mvid == f.ID().GUID {
			return err
		}
		return mismatch("MVID "+f.ID().GUID.String(), "needs MVID "+mvid.String())
	}
	info, err := img.DebugInfo()
	if err != nil || slices.ContainsFunc(info.PDBs, func(ref cil.PDBRef) bool { return ref.ID == f.ID() }) {
		return err
	}
	if wanted, ok := info.MainPDB(); ok {
		return mismatch("PDB id "+f.ID().String(), "needs PDB id "+wanted.ID.String())
	}
	return mismatch("PDB id "+f.ID().String(), "was built without a PDB")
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
