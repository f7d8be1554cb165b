package check_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/cil"
	"corewalk/internal/cil/check"
	"corewalk/internal/cil/ciltest"
	"corewalk/internal/model"
	"corewalk/internal/testbed"
)

func nothingAtHand(*cil.Image, cil.Assembly) *cil.Image { return nil }

func checkFiles(t *testing.T, paths []string, references ...string) check.Summary {
	t.Helper()
	answer, err := check.Files(t.Context(), paths, references)
	if err != nil || len(answer.Gaps) > 0 {
		t.Fatal(err, answer.Gaps)
	}
	return answer
}

// findings lists "Type rule" for each problem.
func findings(problems []model.Problem) (list []string) {
	for _, p := range problems {
		list = append(list, p.Type+" "+p.Rule)
	}
	slices.Sort(list)
	return list
}

func faulty(t testing.TB) string {
	t.Helper()
	return filepath.Join(ciltest.Mono(t).Build(t, testbed.Scenario{Dir: "cil/faulty"}), "faulty.dll")
}

func TestFaultyTypesAreNamed(t *testing.T) {
	path := faulty(t)
	var want []string
	source := string(ciltest.Read(t, strings.TrimSuffix(path, "dll")+"il"))
	for _, match := range regexp.MustCompile(`(?m)^\.class [a-z ]*([A-Z][\w.]*).*// expect (.*)`).FindAllStringSubmatch(source, -1) {
		for rule := range strings.FieldsSeq(match[2]) {
			want = append(want, match[1]+" "+rule)
		}
	}
	want = append(want, " signature") // ilasm also leaves an unused TypeSpec for the field of Overfed
	slices.Sort(want)
	answer := checkFiles(t, []string{path}, filepath.Join(ciltest.MonoLibraries(t), "4.5"))
	if diff := cmp.Diff(want, findings(answer.Problems)); diff != "" {
		t.Errorf("-want +got:\n%s\n%+v", diff, answer.Problems)
	}
	for _, p := range answer.Problems {
		if p.Token == "" || p.Message == "" || p.Remedy == "" || p.Assembly != path {
			t.Errorf("incomplete: %+v", p)
		}
	}

	// Without mscorlib, only the rules that must look into it fall silent.
	alone := checkFiles(t, []string{path})
	want = slices.DeleteFunc(want, regexp.MustCompile(`^(Leaky|Pretender|Heir|Orphan) `).MatchString)
	if diff := cmp.Diff(want, findings(alone.Problems)); diff != "" || !slices.Equal(alone.MissingReferences, []string{"mscorlib"}) {
		t.Errorf("alone, lacking %v: -want +got:\n%s", alone.MissingReferences, diff)
	}
}

// What ilasm refuses to write is patched into a sound assembly.
func TestPatchedAssemblies(t *testing.T) {
	const flags, name, extends, methodList = 0, 1, 3, 5 // columns of TypeDef
	path := ciltest.SamplePath(t, testbed.NoSymbols)
	img := ciltest.Open(t, path)
	typ := func(name string) cil.Token { return ciltest.Named(t, img, cil.TableTypeDef, name) }
	method := func(name string) cil.Token { return ciltest.Named(t, img, cil.TableMethodDef, name) }
	coded := func(name string) uint32 { return uint32(typ(name).Row() << 2) }
	type patcher = *ciltest.Patcher
	for title, c := range map[string]struct {
		patch func(patcher)
		want  []string
	}{
		"none": {func(patcher) {}, nil},
		"cycle": {func(p patcher) {
			p.Set(typ("Circle"), extends, coded("NoteAttribute"))
			p.Set(typ("NoteAttribute"), extends, coded("Circle"))
		}, []string{"Acme.Circle inheritance-cycle", "Acme.NoteAttribute inheritance-cycle"}},
		"no base":           {func(p patcher) { p.Set(typ("Circle"), extends, 0) }, []string{"Acme.Circle base-type"}},
		"base out of range": {func(p patcher) { p.Set(typ("Circle"), extends, 0x3000) }, []string{"Acme.Circle index-range"}},
		"list out of range": {func(p patcher) { p.Set(typ("Record"), methodList, 0x3000) }, []string{"Acme.Record index-range"}},
		"open struct":       {func(p patcher) { p.Cell(typ("Record"), flags)[1] &^= 1 }, []string{"Acme.Record value-sealed"}},
		"not nested":        {func(p patcher) { p.Cell(typ("Circle"), flags)[0] |= 2 }, []string{"Acme.Circle nesting"}},
		"twin type": {func(p patcher) {
			copy(p.Cell(typ("Record"), name), p.Cell(typ("Overlay"), name))
		}, []string{"Acme.Overlay duplicate-type"}},
		"twin field":  {func(p patcher) { p.Replace(t, "\x00Blue\x00", "\x00None\x00") }, []string{"Acme.Tint duplicate-member"}},
		"twin method": {func(p patcher) { copy(p.Cell(method("remove_Grown"), 3), p.Cell(method("add_Grown"), 3)) }, []string{"Acme.IShape duplicate-member"}},
		"signature":   {func(p patcher) { p.Signature(method("Guarded"))[2] = 0x7f }, []string{"Acme.Program signature"}},
		"interface with fields": {func(p patcher) {
			p.Set(typ("Overlay"), flags, uint32(cil.TypeInterface|cil.TypeAbstract))
			p.Set(typ("Overlay"), extends, 0)
		}, []string{"Acme.Overlay interface-members", "Acme.Overlay interface-members"}},
		"signature of a callee": {func(p patcher) {
			p.Signature(ciltest.Named(t, img, cil.TableMemberRef, "ToIntPtr"))[2] = 0x7f
		}, []string{"Acme.Program signature"}},
		"null interface":      {func(p patcher) { p.Set(cil.TableInterfaceImpl.Token(1), 1, 0) }, []string{"Acme.Circle index-range"}},
		"reference in itself": {func(p patcher) { p.Set(cil.TableTypeRef.Token(1), 0, 1<<2|3) }, []string{"Acme.Circle nesting"}},
		"no body":             {func(p patcher) { p.Set(method("Total"), 0, 0) }, []string{"Acme.Program missing-body"}},
		"lost body":           {func(p patcher) { p.Set(method("Total"), 0, 0xfffff0) }, []string{"Acme.Program method-body"}},
		"bad token":           {func(p patcher) { p.Code(method("Main"))[3] = 0x7f }, []string{"Acme.Program operand"}},
		"cut off":             {func(p patcher) { p.Data = p.Data[:len(p.Data)-100] }, []string{" unreadable"}},
	} {
		t.Run(title, func(t *testing.T) {
			p := ciltest.Patch(t, path)
			c.patch(p)
			result := check.Image(p.Reopen(t), nothingAtHand)
			if diff := cmp.Diff(c.want, findings(result.Problems)); diff != "" || result.Stopped != nil {
				t.Errorf("-want +got:\n%s\n%+v", diff, result)
			}
		})
	}
}

// Each half is sound against the version of the other that it was built with.
func TestCycleAcrossAssemblies(t *testing.T) {
	dir := t.TempDir()
	for name, other := range map[string]string{"Egg": "Hen", "Hen": "Egg"} {
		source := strings.NewReplacer("NAME", name, "OTHER", other).Replace(".assembly extern OTHER {} .assembly NAME {} .class public NAME extends [OTHER]OTHER {}")
		ciltest.Write(t, filepath.Join(dir, name+".il"), []byte(source))
		ciltest.Mono(t).Run(t, dir, "ilasm", "-dll", name+".il")
	}
	answer := checkFiles(t, []string{filepath.Join(dir, "Egg.dll")})
	if len(answer.Problems) != 1 || !strings.Contains(answer.Problems[0].Message, "Egg → Hen → Egg") {
		t.Errorf("got %+v", answer.Problems)
	}
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	sound := ciltest.Read(t, ciltest.SamplePath(t, testbed.NoSymbols))
	if err := os.Mkdir(filepath.Join(dir, "deep"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{
		"deep/SOUND.EXE": sound, "half.dll": sound[:1000], "empty.dll": nil, "native.dll": []byte("\x7fELF"), "notes.txt": nil,
	} {
		ciltest.Write(t, filepath.Join(dir, name), data)
	}
	answer := checkFiles(t, []string{dir, filepath.Join(dir, "half.dll")})
	if got := findings(answer.Problems); answer.Assemblies != 3 || answer.Skipped != 1 || !slices.Equal(got, []string{" unreadable", " unreadable"}) {
		t.Errorf("got %+v", answer)
	}
	if _, err := check.Files(t.Context(), []string{filepath.Join(dir, "native.dll")}, nil); err == nil {
		t.Error("a file that is no assembly passes")
	}
}

func TestNoFalseProblems(t *testing.T) {
	t.Parallel()
	mono := []string{ciltest.MonoLibraries(t)}
	if !testbed.Thorough() { // the reference assemblies of old profiles are numerous and alike
		mono = []string{filepath.Join(mono[0], "4.5"), filepath.Join(mono[0], "gac")}
	}
	for _, folders := range [][]string{mono, {ciltest.DotNetLibraries(t)}} {
		answer := checkFiles(t, folders)
		if len(answer.Problems) > 0 || answer.Assemblies < 150 {
			t.Errorf("%v: %d assemblies, with %+v", folders, answer.Assemblies, answer.Problems)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(ciltest.Read(f, faulty(f)))
	f.Add(ciltest.Read(f, ciltest.SamplePath(f, testbed.NoSymbols)))
	f.Fuzz(func(_ *testing.T, data []byte) {
		if img, err := cil.Open(data); err == nil {
			check.Image(img, nothingAtHand)
			check.Image(img, func(*cil.Image, cil.Assembly) *cil.Image { return img })
		}
	})
}
