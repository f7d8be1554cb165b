package resolve

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
	"corewalk/internal/cil/sym"
	"corewalk/internal/model"
)

// An absentError says that something is not at hand. Unlike damage, that is no gap:
// most traces pass through libraries whose symbols nobody has.
type absentError string

func (a absentError) Error() string { return string(a) }

func absentf(format string, args ...any) error { return absentError(fmt.Sprintf(format, args...)) }

// A module is what is at hand for one MVID. Either part may be nil, and err says why a frame then has no line.
type module struct {
	assembly *files.Assembly
	symbols  sym.File
	err      error
	// aotMaps holds the search for each AOT id, which runs once.
	aotMaps map[cil.GUID]func() (aotMap, error)
	// methods indexes each class that a frame has named.
	methods map[cil.Token]map[string]*overloadSet
}

func (s *Resolver) module(mvid cil.GUID) *module {
	if s.modules[mvid] == nil {
		s.modules[mvid] = s.load(mvid)
	}
	return s.modules[mvid]
}

// load tries every copy of the assembly, since the symbols may lie beside any.
func (s *Resolver) load(mvid cil.GUID) *module {
	m := &module{err: absentf("no assembly has MVID %s", mvid.Compact()), aotMaps: map[cil.GUID]func() (aotMap, error){},
		methods: map[cil.Token]map[string]*overloadSet{}}
	for _, path := range s.set.Assemblies(mvid) {
		assembly, err := s.set.Open(path)
		if err != nil {
			continue // it has changed since it was indexed
		}
		symbols, err := s.set.SymbolsOf(assembly)
		if err == nil {
			m.assembly, m.symbols, m.err = assembly, symbols, nil
			return m
		}
		if errors.Is(err, sym.ErrNone) {
			err = absentf("no symbols for %s, MVID %s%s", filepath.Base(path), mvid.Compact(), pdbWanted(assembly.Image))
		}
		if _, onlyAbsent := errors.AsType[absentError](m.err); onlyAbsent {
			m.assembly, m.err = assembly, err
		}
	}
	// A crash report has tokens, for which an .mdb file is enough.
	for _, path := range s.set.MDBs(mvid) {
		if data, err := s.set.Read(path); err == nil && m.assembly == nil {
			m.symbols, _ = sym.Parse(data) // it stays nil if the file has changed
		}
	}
	return m
}

func pdbWanted(img *cil.Image) string {
	info, _ := img.DebugInfo() // had it been damaged, that would have been the error
	if ref, _ := info.MainPDB(); ref.Portable {
		return ", PDB id " + ref.ID.String()
	}
	return ""
}

func (s *Resolver) aotMap(m *module, id cil.GUID) (aotMap, error) {
	if m.aotMaps[id] == nil {
		m.aotMaps[id] = sync.OnceValues(func() (aotMap, error) { return s.findAOTMap(m.assembly, id) })
	}
	return m.aotMaps[id]()
}

// findAOTMap looks for DIR/AOTID/NAME.msym. Every frame bears the AOT id of the
// main program, while each library's map lies under an id of its own that the
// trace does not tell. A library's map is taken if it is the only one that fits.
func (s *Resolver) findAOTMap(assembly *files.Assembly, id cil.GUID) (aotMap, error) {
	if id == (cil.GUID{}) {
		return nil, absentError("the frame has neither an IL offset nor an AOT id, as under the interpreter")
	}
	name := filepath.Base(assembly.Path)
	paths := s.set.AOTMaps(name)
	if own := assembly.Reader().Name(cil.TableModule.Token(1)); !strings.EqualFold(own, name) {
		paths = slices.Concat(paths, s.set.AOTMaps(own))
	}
	if i := slices.IndexFunc(paths, func(path string) bool { return folderID(path) == id }); i >= 0 {
		m, _, err := s.readAOTMap(paths[i])
		return m, err
	}
	if !assembly.EntryPoint.IsNull() {
		return nil, absentf("no %s.msym for AOT id %s", name, id.Compact())
	}
	var only aotMap
	var onlyData []byte
	ofThisBuild := false
	for _, path := range paths {
		m, data, err := s.readAOTMap(path)
		switch {
		case err != nil || !m.fits(assembly.Image):
		case only != nil && !bytes.Equal(data, onlyData):
			return nil, model.Because("several builds of "+name+".msym fit, and a trace does not record a library's AOT id: offer only the one that ran", fixAOTBuild)
		default:
			only, onlyData, ofThisBuild = m, data, ofThisBuild || hasSibling(path, id)
		}
	}
	if only == nil {
		mvid, _ := assembly.MVID() // it was found by it
		return nil, absentf("no %s.msym for MVID %s", name, mvid.Compact())
	}
	if !ofThisBuild { // native offsets change with the compiler's version and options, while the IL still fits
		why := fmt.Errorf("the .msym folder with %s.msym has nothing for the trace's AOT id %s, so it may be of another AOT build", name, id.Compact())
		s.addGap(model.Gap{What: "certainty of the lines in " + name, Why: model.WithFix(why, fixAOTBuild)})
	}
	return only, nil
}

// hasSibling reports whether the .msym folder that holds an AOT map also has the maps of an AOT id.
func hasSibling(path string, id cil.GUID) bool {
	entries, _ := os.ReadDir(filepath.Join(filepath.Dir(path), ".."))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return idNamed(entry.Name()) == id })
}

func folderID(path string) cil.GUID {
	absolute, _ := filepath.Abs(path)
	return idNamed(filepath.Base(filepath.Dir(absolute)))
}

// idNamed returns the AOT id that is a folder's name, or zero.
func idNamed(name string) cil.GUID {
	id, _ := cil.ParseGUID(name)
	return id
}

func (s *Resolver) readAOTMap(path string) (aotMap, []byte, error) {
	data, err := s.set.Read(path)
	if err != nil {
		return nil, nil, err
	}
	m, err := parseAOTMap(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, data, nil
}
