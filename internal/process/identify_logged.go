package process

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
)

// The kinds of proof that only a log needs.
const (
	// ProofVersion is a text with the time of the build.
	ProofVersion Proof = "version"
	// ProofInstructions is the code around the pc. It vouches for the names, but an edited source can give the same code.
	ProofInstructions Proof = "instructions"
	// ProofNone is that of a file which nothing in the log contradicts.
	ProofNone Proof = "unconfirmed"
)

// findLogged prefers what the user offers, unless the very file that ran is here and shows that to be another build, or has more to tell.
func (m *elfModule) findLogged() foundFile {
	var refused []locate.Refusal
	var offered bool
	query := locate.Query{Paths: []string{m.module.Path}}
	findWith := func(buildID []byte) foundFile {
		refused = nil
		return m.find(query, func(candidate *locate.File, file *elfimage.File) (Proof, error) {
			proof, err := m.judgeLogged(candidate, file)
			if err == nil && buildID != nil {
				err = locate.SameBuildID(file, buildID)
			}
			if offered = candidate.Offered; err != nil && offered {
				refused = append(refused, locate.Refusal{Path: candidate.Path, Why: err})
			}
			return proof, err
		})
	}
	found := findWith(nil)
	if found.elf != nil && found.proof != ProofInode && found.proof != ProofVersion {
		switch sure := m.findVeryFile(query); {
		case sure.elf == nil:
		case sure.elf.BuildID() == nil:
			found = sure
		default:
			found = findWith(sure.elf.BuildID())
			if found.proof = ProofInode; found.elf == nil || hasDWARF(sure.elf) || !hasDWARF(found.elf) && sure.elf.Symbols() != nil {
				found = sure
			} else if found.path != sure.path {
				found.proof = ProofBuildID
			}
		}
	}
	if found.elf != nil && !offered && refused != nil {
		found.passedOver = &locate.NotFoundError{Path: m.module.Path, Refused: refused}
	}
	return found
}

// findVeryFile finds the file that was mapped, if it has a build id or lines.
func (m *elfModule) findVeryFile(query locate.Query) foundFile {
	return m.find(query, func(candidate *locate.File, file *elfimage.File) (Proof, error) {
		if !m.isLoggedFile(candidate) || file.BuildID() == nil && !hasDWARF(file) {
			return "", errors.New("it is not the very file")
		}
		return m.judgeLogged(candidate, file)
	})
}

func (m *elfModule) judgeLogged(candidate *locate.File, file *elfimage.File) (Proof, error) {
	if cpu, err := arch.ForMachine(file.Machine, file.Class, file.Order); err != nil || cpu.Name != m.process.CPU.Name {
		return "", errors.New("it is for another CPU")
	}
	if text := file.SectionType(".text"); text == elf.SHT_NOBITS {
		return "", errors.New("it holds only debug information, and can't be checked without its library")
	}
	code := file.Verify(m.process.origin.Held, m.module.Start)
	for _, err := range []error{m.checkLoggedLayout(file), code, checkFunctions(file, m.logged.Functions), checkRelease(file, m.logged.Release)} {
		if err != nil && !errors.Is(err, elfimage.ErrNoEvidence) {
			return "", fmt.Errorf("another build: %w", err)
		}
	}
	switch {
	case m.isLoggedFile(candidate):
		return ProofInode, nil
	case m.logged.Build != "" && holdsText(file, m.logged.Build):
		return ProofVersion, nil
	case code == nil:
		return ProofInstructions, nil
	default:
		return ProofNone, nil
	}
}

// isLoggedFile reports whether a candidate has the inode that was mapped, and has not changed since before the process began.
// A file system gives a number again as soon as it is free.
func (m *elfModule) isLoggedFile(candidate *locate.File) bool {
	mapping := m.mappings[0]
	return mapping.Inode != 0 && !mapping.Deleted && candidate.Inode() == mapping.Inode && candidate.Changed().Before(m.process.Started)
}

func (m *elfModule) checkLoggedLayout(file *elfimage.File) error {
	all := m.process.Mappings
	if len(all) == 0 || !m.mappings[0].Read || all[len(all)-1].Path == m.module.Path { // the map is absent, or cut short here
		return nil
	}
	return m.checkLayout(file)
}

func checkRelease(file *elfimage.File, release string) error {
	if release != "" && !holdsText(file, release) {
		return fmt.Errorf("it is not of release %s", release)
	}
	return nil
}

func holdsText(file *elfimage.File, text string) bool {
	constants := file.Section(".rodata").Bytes()
	if constants == nil {
		constants = file.Data
	}
	return bytes.Contains(constants, []byte(text))
}

// checkFunctions wants each function where the log has it. Either file may be the stripped one, so a name that is absent proves nothing.
func checkFunctions(file *elfimage.File, functions []LoggedFunction) error {
	if len(functions) == 0 {
		return nil
	}
	table := file.Symbols()
	if table == nil {
		if dynamic, err := file.Dynamic(file.Loaded(0)); err == nil {
			table = dynamic.Symbols()
		}
	}
	startingAt := map[mem.Addr][]elfimage.Symbol{}
	for _, function := range functions {
		startingAt[file.Base().Add(function.Offset)] = nil
	}
	for symbol := range table.All() {
		if found, wanted := startingAt[symbol.Start]; wanted {
			startingAt[symbol.Start] = append(found, symbol)
		}
	}
	for _, function := range functions {
		start, identifier := file.Base().Add(function.Offset), lastIdentifier(function.Name)
		if slices.ContainsFunc(startingAt[start], func(s elfimage.Symbol) bool {
			return s.Bare() == function.Name || identifier != function.Name && strings.Contains(s.Bare(), identifier)
		}) {
			continue
		}
		there, covered := table.At(start)
		// A stripped file may have kept another of the function's names.
		if covered && there.Function && (there.Start != start || file.Symbols() != nil && isPlainName(function.Name) && isPlainName(there.Bare())) {
			return fmt.Errorf("%s does not start at offset %#x", function.Name, int64(function.Offset))
		}
		// The parts that a compiler splits off have the function's bare name, and no exported symbol.
		if elsewhere, named := file.Symbols().Lookup(function.Name); named && elsewhere != start {
			return fmt.Errorf("%s does not start at offset %#x", function.Name, int64(function.Offset))
		}
	}
	return nil
}

// lastIdentifier returns what any two demanglers spell alike of a name: "add" for "shop::Cart<long>::add<int>".
func lastIdentifier(name string) string {
	if isPlainName(name) {
		return name
	}
	name, _, _ = strings.Cut(name, "<")
	words := strings.FieldsFunc(name, func(r rune) bool { return !isPlainName(string(r)) })
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

func isPlainName(name string) bool { return !strings.ContainsAny(name, ":<>(){}[]~#$ ,*&") }
