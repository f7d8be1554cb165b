package locate

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"corewalk/internal/native/elfimage"
)

// debugRoot is where distributions install separate debug files.
const debugRoot = "/usr/lib/debug"

// Binary is an ELF file whose separate debug file is wanted.
type Binary struct {
	// File is nil if only the build id is known.
	File    *elfimage.File
	BuildID []byte
	// Path is the binary's name in the target, and Found that on this machine.
	Path, Found string
}

// DebugQuery says where the debug file may be. It has no Paths if the binary names none, and no Accept.
func (b *Binary) DebugQuery() Query {
	query := Query{BuildID: b.BuildID, Artifact: DebugInfo}
	if b.BuildID != nil {
		query.Paths, query.Fingerprint = []string{buildIDPath(b.BuildID)}, hex.EncodeToString(b.BuildID)
	}
	if name, _, linked := b.File.DebugLink(); linked {
		name, folder := path.Base(name), path.Dir(b.Path)
		query.Paths = append(query.Paths, path.Join(folder, name), path.Join(folder, ".debug", name), path.Join(debugRoot, folder, name))
		if isPlainName(name) {
			query.Exact = []string{filepath.Join(filepath.Dir(b.Found), name)}
		}
	}
	return query
}

// CheckDebugFile returns nil if file is the binary's debug file, or says why it is not.
func (b *Binary) CheckDebugFile(file *elfimage.File) error {
	_, checksum, linked := b.File.DebugLink()
	switch {
	case file.Section(".debug_info") == nil && (file.Symbols() == nil || b.File.Symbols() != nil):
		return errors.New("it holds no debug information")
	case b.BuildID != nil && file.BuildID() != nil:
		return SameBuildID(file, b.BuildID)
	case !linked || file.Checksum() != checksum:
		return errors.New("another build: its checksum differs")
	}
	return nil
}

// SameBuildID returns nil if file has the wanted build id, or says how it differs.
func SameBuildID(file *elfimage.File, want []byte) error {
	switch id := file.BuildID(); {
	case id == nil:
		return errors.New("another build: it has no build id")
	case !bytes.Equal(id, want):
		return fmt.Errorf("another build: its build id is %x, not %x", id, want)
	}
	return nil
}

func buildIDPath(id []byte) string {
	return fmt.Sprintf("%s/.build-id/%x/%x.debug", debugRoot, id[:1], id[1:])
}
