//go:build linux

package targettest

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/process/pack"
	"corewalk/internal/source"
	"corewalk/internal/source/proc"
	"corewalk/internal/testbed"
)

// carelessReads are the ways to read memory with no thought of packs.
func carelessReads() map[string]func(*mem.Memory, mem.Range) {
	each := func(size mem.Offset) func(*mem.Memory, mem.Range) {
		return func(memory *mem.Memory, within mem.Range) {
			for at := within.Start; at < within.End; at = at.Add(size) {
				memory.Reader().Uint(at, size)
			}
		}
	}
	return map[string]func(*mem.Memory, mem.Range){
		"U8": each(1), "U16": each(2), "U32": each(4), "Ptr": each(8), "Keep": (*mem.Memory).Keep,
		"Bytes":   func(m *mem.Memory, r mem.Range) { m.Reader().Bytes(r.Start, int(r.Size())) },
		"CString": func(m *mem.Memory, r mem.Range) { m.Reader().CString(r.Start.Add(r.Size()/2), 4096) },
		"Slots":   func(m *mem.Memory, r mem.Range) { _, _ = m.Slots(r.Start, int(r.Size()/8)) },
	}
}

// secretPlaces returns some places of each mapping at which the secret lies, in one or two bytes a character.
func secretPlaces(p *process.Process) (places []mem.Addr) {
	const mostInAMapping = 20
	searched := []mem.Range{{Start: p.Auxv[process.AuxRandom], End: p.Auxv[process.AuxProgramName]}}
	for _, mapping := range p.Mappings {
		if mapping.Write {
			searched = append(searched, mapping.Range)
		}
	}
	for _, text := range []string{asciiUnit, strings.Join(strings.Split(asciiUnit, ""), "\x00")} {
		for _, within := range searched {
			found := 0
			for start, data := range p.Memory.Pieces(within) {
				for at := 0; found < mostInAMapping && at < len(data); at += 512 {
					next := bytes.Index(data[at:], []byte(text))
					if next < 0 {
						break
					}
					at, found = at+next, found+1
					places = append(places, start.Add(mem.Offset(at)))
				}
			}
		}
	}
	return places
}

// requireEveryKindOfPlace fails unless secrets were found on a stack, in the environment, in malloc's memory and in an object.
func requireEveryKindOfPlace(t *testing.T, p *process.Process, threads []process.Thread, places []mem.Addr, described []model.Place) {
	t.Helper()
	kinds := map[string]bool{}
	for i, addr := range places {
		mapping, _ := p.MappingAt(addr)
		switch {
		case mapping.Contains(p.Auxv[process.AuxRandom]) && addr > p.Auxv[process.AuxRandom]:
			kinds["environment"] = true
		case slices.ContainsFunc(threads, func(th process.Thread) bool { sp, _ := p.CPU.StackPointer(&th.Regs); return mapping.Contains(sp) }):
			kinds["stack"] = true
		case described[i].Kind == model.PlaceObject:
			kinds["object"] = true
		case mapping.Path == "":
			kinds["malloc"] = true
		}
	}
	if len(kinds) < 4 {
		t.Fatalf("secrets lie only in %v", kinds)
	}
}

func TestCarelessReaderPutsNoSecretInAPack(t *testing.T) {
	bothRuntimes(t, func(t *testing.T, rt *testbed.Runtime) {
		path := rt.Crash(t, planted(rt, "crash")).Path
		p, err := core.Open(path, process.Options{})
		must(t, err)
		defer p.Close()
		var threads []process.Thread
		must(t, p.Pause(func(paused []process.Thread) error { threads = paused; return nil }))
		places := secretPlaces(p)

		requirePrivate := func(name string, read func(*process.Process)) {
			recording := pack.Record(p, threads, false)
			read(recording.Process)
			contents, err := recording.Finish(&pack.Walked{})
			must(t, err)
			data, err := contents.Encode()
			must(t, err)
			file := filepath.Join(t.TempDir(), "pack")
			must(t, os.WriteFile(file, data, 0o600))
			requireNoSecret(t, file, "the pack after "+name, membersOf(t, file)["memory"])
		}
		for name, read := range carelessReads() {
			requirePrivate(name, func(recorded *process.Process) {
				for _, addr := range places {
					read(recorded.Memory, mem.Span(addr.AlignDown(8)-64, 128))
				}
			})
		}
		// The what command tries each address as a class, a method and an object, and reads the strings there.
		requirePrivate("what", func(recorded *process.Process) {
			var locations []source.Location
			for _, addr := range places {
				locations = append(locations, source.Location{Offset: addr})
			}
			described, _, err := proc.New(recorded, nil).Places(t.Context(), locations, source.PlaceOptions{View: model.View{Depth: 2, Elements: 100, Text: 100}, Bytes: 64})
			must(t, err)
			requireEveryKindOfPlace(t, p, threads, places, described)
		})
	})
}
