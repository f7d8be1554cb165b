package lines

import (
	"encoding/binary"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/testbed"
)

// inFolder finds t.dwp, or else a unit's own file.
func inFolder(t *testing.T, dir string) Companions {
	files := map[string]*elfimage.File{}
	return Companions{FindSplit: func(unit SplitName, accept func(*elfimage.File) error) error {
		name := filepath.Join(dir, "t.dwp")
		if _, err := os.Stat(name); err != nil {
			name = filepath.Join(dir, path.Base(unit.Name))
		}
		if files[name] == nil {
			files[name] = parse(t, name)
		}
		return accept(files[name])
	}}
}

// Splitting changes no instruction, so a twin that is not split has the right answers.
func TestSplitAgreesWithWhole(t *testing.T) {
	testbed.Tool(t, "g++", "g++")
	type variant struct{ compiler, flags, pack string }
	variants := []variant{
		{"g++", "-gdwarf-4", "dwp"}, {"g++", "-gdwarf-5 -fdebug-types-section -gz", ""},
	}
	if testbed.Thorough() {
		testbed.Tool(t, "clang", "clang++")
		testbed.Tool(t, "llvm", "llvm-dwp")
		variants = append(variants, variant{"g++", "-gdwarf-4", ""}, variant{"g++", "-gdwarf-5 -gdwarf64", ""},
			variant{"clang++", "-gdwarf-4", "llvm-dwp"}, variant{"clang++", "-gdwarf-5", "llvm-dwp"},
			variant{"clang++", "-gdwarf-5 -fsplit-dwarf-inlining -ffunction-sections", ""})
	}
	for _, v := range variants {
		t.Run(v.compiler+" "+v.flags+" "+v.pack, func(t *testing.T) {
			compile := v.compiler + " -O2 " + v.flags
			// The second unit's addresses and ranges start at a base other than zero.
			script := templates + compile + " -o whole -x c busy.c -x c++ t.cc -Wl,-z,muldefs\n" +
				compile + " -gsplit-dwarf -c -x c busy.c -x c++ t.cc\n" + v.compiler + " -o t busy.o t.o -Wl,-z,muldefs\n"
			if v.pack != "" {
				script += v.pack + " -o t.dwp busy.dwo t.dwo"
			}
			dir := build(t, script)
			file := parse(t, filepath.Join(dir, "t"))
			split, whole, alone := New(file, inFolder(t, dir)), New(parse(t, filepath.Join(dir, "whole")), Companions{}), New(file, Companions{})
			agree(t, filepath.Join(dir, "whole"), split, text(file), v.compiler == "clang++")
			for addr := text(file).Start; addr < text(file).End; addr++ {
				want := describe(whole.At(addr))
				if got := describe(split.At(addr)); got != want {
					t.Fatalf("at %v: %q, want %q", addr, got, want)
				}
				if calls := alone.At(addr); calls != nil && len(calls) != len(whole.At(addr)) {
					t.Fatalf("at %v with no split units: %q, want nothing or %q", addr, describe(calls), want)
				}
			}
			if got, want := len(slices.Collect(split.Functions())), len(slices.Collect(whole.Functions())); got != want {
				t.Errorf("%d functions, want %d", got, want)
			}
			if split.Lost() != nil || split.MissingFile() != nil || alone.Lost() == nil || alone.MissingFile() == nil {
				t.Errorf("lost with the split units: %v; without: %v", split.Lost(), alone.Lost())
			}
		})
	}
}

func FuzzSplitFile(f *testing.F) {
	dir := build(f, "gcc -O2 -gdwarf-4 -gsplit-dwarf -c -o old.o busy.c && gcc -O2 -gdwarf-5 -gsplit-dwarf -c -Dmain=other -o new.o busy.c && "+
		"gcc -o t old.o new.o -Wl,-z,muldefs && dwp -o t.dwp old.dwo")
	program := parse(f, filepath.Join(dir, "t"))
	for _, name := range []string{"old.dwo", "new.dwo", "t.dwp"} {
		f.Add(parse(f, filepath.Join(dir, name)).Data)
	}
	f.Fuzz(func(_ *testing.T, data []byte) {
		file, err := elfimage.Parse(data)
		if err != nil {
			return
		}
		table := New(program, Companions{FindSplit: func(_ SplitName, accept func(*elfimage.File) error) error { return accept(file) }})
		for function := range table.Functions() {
			table.At(function.Start + mem.Addr(len(function.Name)))
		}
	})
}

func FuzzPackageIndex(f *testing.F) {
	dir := build(f, "gcc -gdwarf-4 -gsplit-dwarf -c busy.c && dwp -o t.dwp busy.dwo")
	file := parse(f, filepath.Join(dir, "t.dwp"))
	seed := file.Section(".debug_cu_index").Bytes()
	for _, id := range readPackageIndex(seed, file.Order).allIDs() {
		f.Add(seed, id)
	}
	f.Fuzz(func(_ *testing.T, data []byte, id uint64) {
		readPackageIndex(data, binary.LittleEndian).opener(file, &budget{steps: firstSteps})(splitID(id))
	})
}

func (p *packageIndex) allIDs() (ids []uint64) {
	for id := range slices.Chunk(p.ids, 8) {
		ids = append(ids, p.order.Uint64(id))
	}
	return ids
}
