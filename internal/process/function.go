package process

import "corewalk/internal/mem"

// FunctionStartingAt names the function to which a function pointer points, or returns "".
func (p *Process) FunctionStartingAt(addr mem.Addr) string {
	module := p.ModuleAt(addr)
	if module == nil {
		return ""
	}
	if symbol, ok := module.SymbolAt(addr); ok && symbol.Function && symbol.Start == addr {
		return symbol.Bare()
	}
	return ""
}
