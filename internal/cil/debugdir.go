package cil

import (
	"fmt"
	"slices"
)

// DebugInfo is what an image's debug directory says about its symbols.
type DebugInfo struct {
	// PDBs are the PDB files that the image was built with: usually one, but a
	// precompiled image also lists that of its native code.
	PDBs []PDBRef
	// Embedded is the entry that holds a compressed portable PDB, if any.
	Embedded []byte
}

// A PDBRef identifies a PDB file.
type PDBRef struct {
	ID       PDBID
	Age      uint32
	Path     string // where the compiler wrote it
	Portable bool   // false for the Windows format
}

// MainPDB returns the PDB of the IL: the portable one if there is one, or else the first.
func (info DebugInfo) MainPDB() (PDBRef, bool) {
	if len(info.PDBs) == 0 {
		return PDBRef{}, false
	}
	return info.PDBs[max(slices.IndexFunc(info.PDBs, func(ref PDBRef) bool { return ref.Portable }), 0)], true
}

const (
	debugEntrySize   = 28
	debugCodeView    = 2
	debugEmbeddedPDB = 17
	portablePDBMinor = 0x504d
	maxDebugEntries  = 64
)

// DebugInfo reads the debug directory. An image may have none.
func (f *PE) DebugInfo() (info DebugInfo, err error) {
	directory := f.Directories[debugDirectory]
	if directory.Size == 0 {
		return info, nil
	}
	entries, err := f.Bytes(directory.RVA, min(directory.Size, maxDebugEntries*debugEntrySize))
	if err != nil {
		return info, fmt.Errorf("debug directory: %w", err)
	}
	for c := NewCursor(entries, 0); c.Left() >= debugEntrySize; {
		_, stamp, _, minor := c.U32(), c.U32(), c.U16(), c.U16()
		kind, size, _, offset := c.U32(), c.U32(), c.U32(), c.U32()
		entry := NewCursor(f.data, offset)
		switch kind {
		case debugCodeView:
			if string(entry.Bytes(4)) == "RSDS" {
				info.PDBs = append(info.PDBs, PDBRef{PDBID{entry.GUID(), stamp}, entry.U32(), entry.CString(), minor == portablePDBMinor})
			}
		case debugEmbeddedPDB:
			info.Embedded = entry.Bytes(size)
		default:
			continue
		}
		f.guard.Check(&entry, offset)
		if err := entry.Err(); err != nil {
			return DebugInfo{}, fmt.Errorf("debug directory entry of type %d: %w", kind, err)
		}
	}
	return info, nil
}
