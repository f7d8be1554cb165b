// Package aot reads the tables of an ahead-of-time compiled image that Mono has loaded.
//
// The runtime decodes a method's entry only when it needs it, so most AOT frames of a process are in
// none of its code tables and must be looked up here.
package aot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/ilmap"
	"corewalk/internal/vm/mono/layout"
)

const word = eglib.Word

// CallTable decodes the table of call instructions in which an image lists its methods.
type CallTable interface {
	// CallSize is the length of an entry.
	CallSize() int
	// CallTarget returns where the entry at addr leads, unless it is no call.
	CallTarget(entry []byte, addr mem.Addr) (mem.Addr, bool)
}

// Image is a loaded AOT image. It does not change while its process runs.
type Image struct {
	memory *mem.Memory
	calls  CallTable
	// Code holds the methods, and Stubs the jumps through which they call others.
	Code, Stubs mem.Range
	// Format is the version of the file format.
	Format int
	// Module identifies the assembly that was compiled.
	Module cil.GUID

	loaded                        mem.Addr // the MonoAotModule
	addresses, blob, unwind       mem.Addr
	entries, extras, dependencies mem.Addr
	count                         int

	sorted  []codeOffset
	modules []cil.GUID
	err     error
}

// codeOffset is a method's index with the offset of its code.
type codeOffset struct{ offset, index uint32 }

// ErrLLVM marks code that LLVM compiled, which has symbols and unwind tables like any native code.
var ErrLLVM = errors.New("not code from Mono's own compiler")

const fixNoAOT model.Fix = "start Mono with -O=-aot, so that it compiles the methods itself"

// Open reads the MonoAotModule at loaded, which holds a copy of the image's MonoAotFileInfo.
// That has gained fields in many releases, so they are found from the two ends of its pointers.
func Open(memory *mem.Memory, calls CallTable, loaded mem.Addr, code mem.Range, module cil.GUID) (*Image, error) {
	const codeStart, maxPointers = 6, 64
	words, err := findFileInfo(memory, loaded, code, codeStart, maxPointers)
	if err != nil {
		return nil, err
	}
	// All that the image points to lies near its code; the first number after the pointers does not.
	const reach = 1 << 31
	end := 1 + slices.IndexFunc(words[1:], func(value mem.Addr) bool {
		return value != 0 && (value.Sub(code.Start) > reach || value.Sub(code.Start) < -reach)
	})
	guid := slices.IndexFunc(words[:end], func(text mem.Addr) bool {
		found, err := cil.ParseGUID(memory.Search().Reader().CString(text, len(module.String())+1))
		return err == nil && found == module
	})
	if guid < codeStart+15 || end < guid+8 || end+1 >= len(words) {
		_, readErr := memory.Search().Bytes(code.Start, 1)
		return nil, errors.Join(model.Because("its file is missing, of another build, or in an unknown format", model.FixMissingFile), readErr)
	}
	memory.KeepWhole(mem.Span(words[guid], mem.Offset(len(module.String())+1)))
	img := &Image{
		memory: memory, calls: calls, Code: code, Module: module, loaded: loaded, Format: int(uint32(words[0])),
		addresses: words[codeStart+2], blob: words[guid-12], entries: words[guid-8], extras: words[guid-7],
		dependencies: words[guid-3], Stubs: mem.Range{Start: words[end-6], End: words[end-5]}, unwind: words[end-4],
		count: int(words[end+1] >> 32),
	}
	if img.blob == 0 {
		return nil, model.Unsupported("its tables are in a separate data file", fixNoAOT)
	}
	if r := memory.Reader(); int(r.U32(img.entries)) != img.count {
		return nil, errors.Join(model.WithFix(fmt.Errorf("format %d is not known: its tables disagree on the number of methods", img.Format), fixNoAOT), r.Err())
	}
	return img, nil
}

// findFileInfo returns the first words of the file info: its format, and then pointers that include the code's bounds.
func findFileInfo(memory *mem.Memory, loaded mem.Addr, code mem.Range, codeStart, count int) ([]mem.Addr, error) {
	const maxFormat, moduleSize = 1000, 160 * word
	r := memory.Reader()
	for from := mem.Offset(codeStart) * word; ; {
		offset, ok := layout.FindField(memory, loaded, from, moduleSize, layout.Is(code.Start))
		if !ok {
			return nil, cmp.Or(r.Err(), ErrLLVM)
		}
		info := loaded.Add(offset - mem.Offset(codeStart)*word)
		if format := r.U64(info); r.Ptr(loaded.Add(offset+word)) == code.End && 0 < format && format < maxFormat {
			return eglib.Words(memory.Metadata(), info, count)
		}
		from = offset + word
	}
}

// Index sorts the methods by address. Lookups do that when they need to; a caller may do it earlier.
func (img *Image) Index() error {
	if img.sorted != nil || img.err != nil {
		return img.err
	}
	size := img.calls.CallSize()
	table, err := img.memory.Metadata().Bytes(img.addresses, img.count*size)
	sorted := make([]codeOffset, 0, len(table)/size)
	for i := 0; i < img.count && err == nil; i++ {
		target, ok := img.calls.CallTarget(table[i*size:], img.addresses.Add(mem.Offset(i*size)))
		if !ok {
			err = fmt.Errorf("entry %d of its table of methods is no call", i)
		} else if img.Code.Contains(target) && target != img.addresses { // a method without code calls the table
			sorted = append(sorted, codeOffset{uint32(target - img.Code.Start), uint32(i)})
		}
	}
	if img.err = err; err == nil {
		slices.SortFunc(sorted, func(a, b codeOffset) int { return cmp.Compare(a.offset, b.offset) })
		img.sorted = sorted
	}
	return img.err
}

// Len returns the number of methods that have code, once Index has succeeded.
func (img *Image) Len() int { return len(img.sorted) }

// MethodAt returns the method whose code holds pc, or nil for the padding and stubs between methods.
func (img *Image) MethodAt(pc mem.Addr) (*Method, error) {
	if err := img.Index(); err != nil {
		return nil, err
	}
	next := sort.Search(len(img.sorted), func(i int) bool { return img.start(i) > pc })
	if next == 0 {
		return nil, nil
	}
	method, err := img.Method(next - 1)
	if err != nil || !method.Code.Contains(pc) {
		return nil, err
	}
	return method, nil
}

func (img *Image) start(position int) mem.Addr {
	if position == len(img.sorted) {
		return img.Code.End
	}
	return img.Code.Start.Add(mem.Offset(img.sorted[position].offset))
}

// entry returns where a method's entry lies. Offsets are stored in groups, each as differences from its first.
func (img *Image) entry(index int) (mem.Addr, error) {
	const header, maxGroup = 16, 1 << 10
	r := img.memory.Reader()
	groupSize, groups := int(r.U32(img.entries.Add(4))), mem.Offset(r.U32(img.entries.Add(8)))
	width := mem.Offset(r.U32(img.entries.Add(12)))
	if groupSize < 1 || groupSize > maxGroup {
		return 0, cmp.Or(r.Err(), errors.New("damaged table of offsets"))
	}
	group := mem.Offset(r.Uint(img.entries.Add(header+mem.Offset(index/groupSize)*width), width))
	s := ilmap.NewStream(img.memory, img.entries.Add(header+groups*width+group))
	offset := 0
	for range index%groupSize + 1 {
		offset += s.Value()
	}
	return img.blob.Add(mem.Offset(offset)), cmp.Or(r.Err(), s.Err())
}

// extra returns where the image describes a method that has no MethodDef of its own, or zero.
func (img *Image) extra(index int) (mem.Addr, error) {
	r := img.memory.Reader()
	pair := func(i int) mem.Addr { return img.extras.Add(4 + 8*mem.Offset(i)) }
	i, found := sort.Find(int(r.U32(img.extras)), func(i int) int { return index - int(r.U32(pair(i))) })
	if !found {
		return 0, r.Err()
	}
	return img.blob.Add(mem.Offset(r.U32(pair(i).Add(4)))), r.Err()
}

// ownModule stands for the assembly that was compiled, which can have any number.
const ownModule = math.MinInt

// module returns the identity of an assembly that the image refers to by number.
func (img *Image) module(number int) (cil.GUID, error) {
	if number == ownModule {
		return img.Module, nil
	}
	const maxModules, flagsAndVersion = 1 << 16, 20
	if img.modules == nil {
		r, s := img.memory.Reader(), ilmap.NewStream(img.memory, img.dependencies.Add(4))
		modules := make([]cil.GUID, s.Bounded(int(r.U32(img.dependencies)), maxModules))
		for i := range modules {
			s.CString() // name
			modules[i], _ = cil.ParseGUID(s.CString())
			s.CString() // culture
			s.CString() // public key token
			s.MoveTo(s.At().AlignUp(word).Add(flagsAndVersion))
		}
		if err := cmp.Or(r.Err(), s.Err()); err != nil {
			return cil.GUID{}, err
		}
		img.modules = modules
	}
	if number < 0 || number >= len(img.modules) {
		return cil.GUID{}, fmt.Errorf("no assembly number %d", number)
	}
	return img.modules[number], nil
}

// Loaded returns the MonoMethod for which the runtime has looked up a generic instance or wrapper, or zero.
func (img *Image) Loaded(method *Method) mem.Addr {
	const extraMethods = 5 * word
	addr, _ := img.memory.Ptr(img.loaded.Add(extraMethods))
	table, _ := eglib.OpenTable(img.memory, addr) // without it, Name has the answer in the image
	loaded, _ := table.Lookup(mem.Addr(method.index))
	return loaded
}
