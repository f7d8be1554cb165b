package rust

import (
	"math/bits"
	"slices"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/prefix"
	"corewalk/internal/unwind"
)

// A panic that unwinds keeps only its text: the second panic overwrites its location. This file looks for
// the one place that can give that text, in the code that the frame which stopped the panic can call.

// site is a call that is given a location.
type site struct {
	location
	// pc is the call's return address.
	pc mem.Addr
}

// reached is a function that the search has come to, by a reference of another.
type reached struct {
	function mem.Range
	from     *reached
	// by is the address that the other uses, or the entry for the function in a vtable that begins at table.
	by, table mem.Addr
}

// findSite returns the zero site if none or several can give the text.
func (r reader) findSite(frame int, text message) site {
	const mostCode = 4 << 20
	if text.value == "" {
		return site{}
	}
	// The functions that report the second panic lead to much of the standard library, and to nothing else.
	seen := map[mem.Addr]bool{}
	for i := range frame + 1 {
		seen[r.Function(i).Start] = i <= r.hook || i == frame
	}
	var found site
	queue, left := []*reached{{function: r.Function(frame)}}, mem.Offset(mostCode)
	visit := func(from *reached, by, table mem.Addr) {
		if start := r.codeBy(r.Memory.Search(), by); start != 0 && !seen[start] {
			seen[start] = true
			if callee, ok := r.Walker.FunctionAt(start); ok {
				queue = append(queue, &reached{callee, from, by, table})
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if left -= at.function.Size(); left < 0 {
			break
		}
		for _, match := range r.sitesIn(at.function, text) {
			for step := at; step != nil; step = step.from {
				r.KeepCode(step.function)
				r.functionBy(r.Memory, step.by)
				r.methodsAt(r.Memory.Metadata(), step.table)
			}
			if found.file != "" && found.location != match.location {
				return site{}
			}
			found = match
		}
		for _, reference := range r.References(at.function) {
			visit(at, reference.Addr, 0)
			for _, entry := range r.methodsAt(r.Memory.Search(), reference.Addr) {
				visit(at, entry, reference.Addr)
			}
		}
	}
	return found
}

// methodsAt lists the entries of a vtable's methods, if addr is one. A destructor, a size and an alignment come first.
func (r reader) methodsAt(memory *mem.Memory, addr mem.Addr) (entries []mem.Addr) {
	const mostMethods, largestSize, largestAlignment = 64, 1 << 20, 4096
	if !r.module.Contains(addr) || isCode(r.module, addr) {
		return nil
	}
	m := memory.Reader()
	if size, alignment := m.Word(addr+word), m.Word(addr+2*word); size > largestSize || alignment > largestAlignment || bits.OnesCount64(alignment) != 1 {
		return nil
	}
	for entry := addr + 3*word; len(entries) < mostMethods && isCode(r.module, m.Ptr(entry)); entry += word {
		entries = append(entries, entry)
	}
	return entries
}

// codeBy returns the module's code that an address is, or points to; or zero.
func (r reader) codeBy(memory *mem.Memory, addr mem.Addr) mem.Addr {
	if r.module.Contains(addr) && !isCode(r.module, addr) {
		addr, _ = memory.Ptr(addr)
	}
	if isCode(r.module, addr) {
		return addr
	}
	return 0
}

// functionBy is codeBy for the whole function. It is empty if there is none.
func (r reader) functionBy(memory *mem.Memory, addr mem.Addr) (function mem.Range) {
	if start := r.codeBy(memory, addr); start != 0 {
		function, _ = r.Walker.FunctionAt(start)
	}
	return function
}

// sitesIn lists the program's own sites in a function that can give a text. A site's code follows that of the one before.
func (r reader) sitesIn(function mem.Range, text message) (sites []site) {
	const callAndOperands = 3 // a call may go through a register, which is loaded with the arguments
	references := r.References(function)
	first, place := 0, mem.Addr(0)
	for i, reference := range references {
		if !reference.Call && r.locationAt(r.Memory.Search(), reference.Addr).file != "" {
			place = reference.Addr
		}
		if !reference.Call || place == 0 {
			continue
		}
		own := references[first : i+1]
		if !isStandard(r.locationAt(r.Memory.Search(), place).file) && (r.gives(own, text) || r.calleeGives(own[max(0, len(own)-callAndOperands):], text, 0)) {
			for _, kept := range references[:i+1] { // the earlier ones bound this site's code
				if r.locationAt(r.Memory.Search(), kept.Addr).file != "" {
					r.locationAt(r.Memory.Metadata(), kept.Addr)
				}
			}
			sites = append(sites, site{r.locationAt(r.Memory.Metadata(), place), reference.Next})
		}
		first, place = i+1, 0
	}
	return sites
}

func isStandard(file string) bool { return prefix.Any(file, "/rustc/", "library/", "/rust/deps/") }

// gives reports whether some code uses the constant from which a text is made.
func (r reader) gives(code []arch.Reference, text message) bool {
	return slices.ContainsFunc(code, func(reference arch.Reference) bool {
		return r.module.Contains(reference.Addr) && !isCode(r.module, reference.Addr) &&
			r.makes(r.Memory.Search(), reference.Addr, text) && r.makes(r.Memory, reference.Addr, text)
	})
}

// calleeGives is gives for the functions to which a location is passed on, as by unwrap. They have none of their own.
func (r reader) calleeGives(code []arch.Reference, text message, depth int) bool {
	const deepest, largest = 3, 1024
	return depth < deepest && slices.ContainsFunc(code, func(reference arch.Reference) bool {
		callee := r.functionBy(r.Memory.Search(), reference.Addr)
		if callee.Size() == 0 || callee.Size() > largest {
			return false
		}
		inner := r.References(callee)
		if !r.gives(inner, text) && !r.calleeGives(inner, text, depth+1) {
			return false
		}
		r.KeepCode(r.functionBy(r.Memory, reference.Addr))
		return true
	})
}

// functionOf returns the name of the program's function at a site, or "".
func (r reader) functionOf(at site) string {
	for _, call := range r.Walker.AppendCalls(nil, &unwind.Frame{Regs: arch.Regs{PC: at.pc}}) {
		if !isMachinery(&call) {
			return call.Function
		}
	}
	return ""
}
