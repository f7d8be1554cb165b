package unwind

import "corewalk/internal/mem"

// FunctionAt returns the extent of the native function that holds pc, by its unwind table, which is never stripped.
// A part that the compiler has moved away, as rarely run, counts as a function of its own.
func (w *Walker) FunctionAt(pc mem.Addr) (mem.Range, bool) {
	entry, err := w.entry(w.process.ModuleAt(pc), pc)
	return entry.Range, err == nil
}
