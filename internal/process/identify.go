package process

import (
	"debug/elf"
	"errors"
	"fmt"

	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
)

func (m *elfModule) Status() ModuleStatus {
	binary := m.binary.get()
	status := ModuleStatus{File: binary.path, Proof: binary.proof, Missing: binary.err, InTarget: m.inTarget(), Symbols: SymbolsNone}
	if tables := m.tables.get(); len(tables) > 0 {
		status.Symbols = tables[0].source
	}
	if hasDWARF(m.debug.get().elf) {
		status.DebugFile = m.debug.get().path
	}
	return status
}

func (m *elfModule) Missing() error {
	if m.inTarget() {
		return nil
	}
	return m.binary.get().err
}

// inTarget reports whether the target itself holds the module's read-only segments.
func (m *elfModule) inTarget() bool { return m.image != nil && m.holds(m.image) }

func (m *elfModule) holds(image *elfimage.Image) bool {
	for _, s := range image.Segments {
		if s.Type == elf.PT_LOAD && s.Flags&elf.PF_W == 0 && s.Size() > 0 {
			if _, err := m.process.origin.Held.Source.View(image.Placed(s).End-1, 1); err != nil {
				return false
			}
		}
	}
	return true
}

// foundFile is the outcome of a search for an ELF file.
type foundFile struct {
	elf   *elfimage.File
	path  string
	proof Proof
	// unproven says why the file may yet be of another build, whose names would be wrong.
	unproven error
	// passedOver says why the files that the user offered were refused, if one of this machine took their place.
	passedOver error
	err        error
}

func (m *elfModule) find(query locate.Query, judge func(*locate.File, *elfimage.File) (Proof, error)) foundFile {
	var found foundFile
	query.Accept = func(candidate *locate.File) (err error) {
		if found.elf, err = elfimage.Parse(candidate.Data); err == nil {
			found.proof, err = judge(candidate, found.elf)
		}
		return err
	}
	file, err := m.process.origin.Finder.Find(query)
	if err != nil {
		return foundFile{err: err}
	}
	found.path, found.unproven = file.Path, m.whyUnproven(file, found)
	return found
}

// The reasons for which an accepted file may be of another build.
var (
	errOnlyLayout = model.Because("the core holds no page to compare, so files were matched by their sizes alone, and may be of another build",
		"check by other means that the files which corewalk modules lists are those that ran")
	errReplaced = model.Because("the file was replaced after the process loaded it, and the core holds neither a build id nor the code to compare it with",
		"name the folder of the build that ran with --symbols, and link with -Wl,--build-id from now on")
	// errOnlyCopy is a warning and no gap, since the user has named the file as the one that ran.
	errOnlyCopy = errors.New("with no build id, the copy given was compared with all that the core holds of the file, which does not include its code")
)

// whyUnproven returns nil if an accepted file is surely the one that ran. Where the core lacks the code, equal
// contents don't show two functions of one size that were swapped or renamed. Then only a file that has stayed
// in its place is trusted.
func (m *elfModule) whyUnproven(file *locate.File, found foundFile) error {
	if found.proof == ProofLayout {
		return errOnlyLayout
	}
	if found.proof != ProofContents || m.holds(found.elf.At(m.module.Start)) {
		return nil
	}
	if !file.IsAt(m.module.Path) {
		return errOnlyCopy
	}
	if written := m.process.origin.Written; m.mappings[0].Deleted || !written.IsZero() && file.Info.ModTime().After(written) {
		return errReplaced
	}
	return nil
}

func (m *elfModule) findBinary() foundFile {
	if m.module.Path == VDSOName {
		return foundFile{}
	}
	if m.logged != nil {
		return m.findLogged()
	}
	query := locate.Query{Paths: []string{m.module.Path}, Exact: m.process.handles(m.mappings[0]), BuildID: m.buildID, Artifact: locate.Executable}
	if m.image != nil {
		query.Fingerprint = m.image.Fingerprint(m.buildID)
	}
	return m.find(query, m.judgeBinary)
}

func (m *elfModule) judgeBinary(candidate *locate.File, file *elfimage.File) (Proof, error) {
	origin := &m.process.origin
	if origin.IsMapped != nil && origin.IsMapped(m.mappings[0], candidate) {
		return ProofInode, nil
	}
	if file.WordSize() != m.process.CPU.WordSize || file.Order != m.process.CPU.Order {
		return "", errors.New("it is for another CPU")
	}
	if m.buildID != nil {
		if err := locate.SameBuildID(file, m.buildID); err != nil {
			return "", err
		}
		return ProofBuildID, m.checkWhole(file)
	}
	if err := m.checkLayout(file); err != nil {
		return "", fmt.Errorf("another build: %w", err)
	}
	switch err := file.Verify(origin.Held, m.module.Start); {
	case err == nil:
		return ProofContents, nil
	case !errors.Is(err, elfimage.ErrNoEvidence):
		return "", fmt.Errorf("another build: %w", err)
	case !candidate.Offered && (m.mappings[0].Deleted || candidate.Changed().After(origin.Written)):
		return "", errors.New("it is newer than the core, which holds none of its pages to compare")
	default:
		return ProofLayout, nil
	}
}

// checkWhole refuses a truncated copy, and a separate debug file, which has the same build id.
func (m *elfModule) checkWhole(file *elfimage.File) error {
	loaded := file.Loaded(m.module.Bias)
	for _, s := range m.image.Segments {
		if s.Type == elf.PT_LOAD && s.FileSize > 0 {
			if _, err := loaded.Bytes(m.image.Placed(s).Start+mem.Addr(s.FileSize)-1, 1); err != nil {
				return errors.New("it is truncated, or holds only debug information")
			}
		}
	}
	return nil
}

// checkLayout compares a file's segments with the mappings that were made from the real one.
func (m *elfModule) checkLayout(file *elfimage.File) error {
	image := file.At(m.module.Start)
	page := max(m.process.Auxv[AuxPageSize].Sub(0), 4096)
	var end mem.Addr
	for _, s := range image.Segments {
		if s.Type != elf.PT_LOAD || s.FileSize == 0 {
			continue
		}
		start := image.Placed(s).Start
		end = start + mem.Addr(s.FileSize)
		for _, addr := range [...]mem.Addr{start, end - 1} {
			mapping, _ := m.process.MappingAt(addr)
			if mapping.Path == m.module.Path && uint64(mapping.FileOffset)+uint64(addr-mapping.Start) != s.Offset+uint64(addr-start) {
				return errors.New("its segments lie at other offsets")
			}
		}
	}
	if m.image == nil && end.AlignUp(page) != m.mappings[len(m.mappings)-1].End {
		return errors.New("its segments have other sizes")
	}
	return nil
}

// findDebug returns the file with the richest debug information, which may be the binary itself.
func (m *elfModule) findDebug() foundFile {
	binary := m.binary.get()
	if hasDWARF(binary.elf) {
		return binary
	}
	wanted := m.located()
	query := wanted.DebugQuery()
	if len(query.Paths) == 0 {
		return foundFile{}
	}
	return m.find(query, func(_ *locate.File, file *elfimage.File) (Proof, error) { return "", wanted.CheckDebugFile(file) })
}

func (m *elfModule) located() *locate.Binary {
	binary := m.binary.get()
	return &locate.Binary{File: binary.elf, BuildID: m.buildID, Path: m.module.Path, Found: binary.path}
}
