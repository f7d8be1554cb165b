package unwind

import (
	"fmt"
	"sync"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/cfi"
	"corewalk/internal/native/pclntab"
	"corewalk/internal/process"
)

// The fixes for a stack that ends early.
const (
	fixSmashedStack model.Fix = "no option recovers overwritten frames; to find what wrote over them, build the native code with -fsanitize=address"
	fixNoTable      model.Fix = "name the folder of that code's debug file with --symbols, or build it with -fasynchronous-unwind-tables"
)

var errOverwritten = smashedStack("a return address is overwritten with other data")

func smashedStack(format string, args ...any) error {
	return model.WithFix(fmt.Errorf(format+": the stack is damaged there", args...), fixSmashedStack)
}

type siteKey struct {
	pc          mem.Addr
	interrupted bool
}

// site is what is known of a pc, whichever thread stands there.
type site struct {
	executable, signalReturn, outermost bool
	row                                 *cfi.Row
	golang                              *pclntab.Function
	// implausible says why no call can return here.
	implausible error
	// misses counts the failed attempts to find a caller by following instructions. It stays negative after a success.
	misses int
	// entries holds the start of the function, once it has been guessed with success.
	entries []mem.Addr
}

func (w *Walker) site(frame *Frame) *site {
	return w.siteAt(siteKey{frame.Regs.PC, frame.Interrupted})
}

func (w *Walker) siteAt(key siteKey) *site {
	at, known := w.sites[key]
	if !known {
		at = w.examine(key)
		// A live process may map code there later.
		if at.executable {
			w.sites[key] = at
		}
	}
	return at
}

func (w *Walker) examine(key siteKey) *site {
	p, lookup := w.process, key.pc
	if !key.interrupted {
		lookup--
	}
	module := p.ModuleAt(lookup)
	// A core need not say which pages of a file were code, and without the file nothing else does.
	at := &site{executable: w.executable(lookup) || w.executable(key.pc) || module != nil && module.Code() == nil}
	if !at.executable {
		if !key.interrupted && key.pc.IsData() {
			at.implausible = errOverwritten
		} else if !key.interrupted {
			at.implausible = smashedStack("the return address %v is not in any code", key.pc)
		}
		return at
	}
	if at.signalReturn = p.CPU.IsSignalReturn(p.Memory, key.pc); at.signalReturn {
		return at
	}
	// A chain of register windows needs no such proof, and Solaris plants return addresses in it.
	if !key.interrupted && !p.CPU.Windowed {
		if _, found, err := p.CPU.CallBefore(p.Memory, key.pc); !found && err == nil {
			// makecontext plants the entry of a function as the return address of a coroutine's first frame.
			// Go does the like for a goroutine.
			if at.outermost = w.endsCoroutine(module, key.pc) || w.isGoFunction(key.pc, "runtime.goexit"); !at.outermost {
				at.implausible = smashedStack("no call returns to %s", w.where(key.pc))
			}
			return at
		}
	}
	if at.golang = w.goFunction(module, lookup); at.golang != nil {
		return at
	}
	if entry, err := w.entry(module, lookup); err == nil {
		if key.interrupted && lookup == entry.Start {
			lookup = w.pastLandingPad(lookup)
		}
		at.row, _ = entry.RowAt(lookup) // a damaged table is as good as none
	}
	at.outermost = at.row == nil && w.inProgramEntry(lookup)
	return at
}

// pastLandingPad skips a first instruction that does nothing. Hand-written tables begin only after it.
func (w *Walker) pastLandingPad(entry mem.Addr) mem.Addr {
	in, err := w.process.CPU.InstructionAt(w.process.Memory, entry)
	if err == nil && in.Flow <= arch.FlowPadding && len(in.Effects()) == 0 && in.Clobbers == 0 {
		return entry.Add(in.Len)
	}
	return entry
}

// endsCoroutine reports whether pc is the start of a function of the C library that is not exported.
func (w *Walker) endsCoroutine(module *process.Module, pc mem.Addr) bool {
	entry, err := w.entry(module, pc)
	if err != nil || entry.Start != pc {
		return false
	}
	_, isLibc := module.Export("makecontext")
	symbol, named := module.SymbolAt(pc)
	return isLibc && (!named || symbol.Name == "__start_context" || symbol.Name == "__startcontext")
}

// inProgramEntry reports whether pc is in the straight run of code with which the program or its dynamic linker begins.
func (w *Walker) inProgramEntry(pc mem.Addr) bool {
	const longest = 256
	p := w.process
	entries := []mem.Addr{p.Entry()}
	if linker := p.ModuleAt(p.Auxv[process.AuxInterpreter]); linker != nil {
		entries = append(entries, linker.Layout.Entry)
	}
	for _, at := range entries {
		for at != 0 && at <= pc && pc-at < longest {
			in, err := p.CPU.InstructionAt(p.Memory, at)
			if at = at.Add(in.Len); pc < at {
				return true
			}
			if err != nil || in.Flow != arch.FlowNext && in.Flow != arch.FlowCall {
				break
			}
		}
	}
	return false
}

// moduleTables holds a module's tables. Each is opened when first needed, and nil if it is absent.
type moduleTables struct {
	ehFrame, debugFrame func() *cfi.Table
	golang              func() *pclntab.Table
}

func (w *Walker) tables(module *process.Module) *moduleTables {
	if tables, known := w.modules[module]; known {
		return tables
	}
	p := w.process
	tables := &moduleTables{
		ehFrame: sync.OnceValue(func() *cfi.Table {
			if header, ok := module.EHFrameHeader(); ok {
				return cfi.FromHeader(p.CPU, p.Memory, header.Start)
			}
			if section, ok := module.EHFrame(); ok {
				return cfi.FromEHFrame(p.CPU, p.Memory, section)
			}
			return nil
		}),
		debugFrame: sync.OnceValue(func() *cfi.Table {
			if data := module.DebugFrame(); data != nil {
				return cfi.FromDebugFrame(p.CPU, data, module.Bias)
			}
			return nil
		}),
		golang: sync.OnceValue(func() *pclntab.Table { return pclntab.Find(p.Memory, module.Data()) }),
	}
	w.modules[module] = tables
	return tables
}

// entry returns the call frame information for pc in a module, which may be nil.
func (w *Walker) entry(module *process.Module, pc mem.Addr) (cfi.Entry, error) {
	if module == nil {
		return cfi.Entry{}, cfi.ErrNoEntry
	}
	tables := w.tables(module)
	for _, open := range []func() *cfi.Table{tables.ehFrame, tables.debugFrame} {
		if table := open(); table != nil {
			if entry, err := table.Find(pc); err == nil {
				return entry, nil
			}
		}
	}
	return cfi.Entry{}, cfi.ErrNoEntry
}
