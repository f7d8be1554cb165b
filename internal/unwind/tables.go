package unwind

import (
	"sync"

	"corewalk/internal/mem"
	"corewalk/internal/native/cfi"
	"corewalk/internal/native/pclntab"
	"corewalk/internal/process"
)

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
