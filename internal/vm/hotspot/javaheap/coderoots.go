package javaheap

import (
	"cmp"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/oop"
)

// Compiled code keeps its constants alive while it is on a stack. The collector discards other code
// when one of its constants dies, unless it never unloads anything.

// constantsOf returns a root for each object to which a compiled method refers.
func (t *rootFinder) constantsOf(blob *code.Blob) ([]heapwalk.Root, error) {
	constants, err := t.constants()
	if err != nil {
		return nil, err
	}
	stored, err := constants.Of(blob)
	root := heapwalk.Root{Kind: heapwalk.Constant, Call: -1}
	if t.named {
		root.Name = "a constant in the compiled code of " + blob.Compiled.Method.String()
	}
	// Generational ZGC updates a method's constants only when it is next entered.
	var home oop.Home
	if _, mayBeStale := t.Objects.Resolver.(oop.LocalResolver); mayBeStale {
		if home.EntryGuard = t.Code.EntryGuard(blob); home.EntryGuard == 0 {
			root.Kind = heapwalk.Guess
		}
	}
	var roots []heapwalk.Root
	for _, constant := range stored {
		r := t.Memory.Reader()
		if root.Object = t.Objects.Local(r, home, constant); t.isObject(root.Object) { // the rest are placeholders
			roots = append(roots, root)
		}
	}
	return roots, err
}

func (t *rootList) addConstants(blob *code.Blob) error {
	if t.added[blob] {
		return nil
	}
	t.added[blob] = true
	roots, err := t.constantsOf(blob)
	t.roots = append(t.roots, roots...)
	return err
}

// constantsAt implements heapwalk.VM.CodeRoots.
func (t *rootFinder) constantsAt(pc mem.Addr) []heapwalk.Root {
	blob, err := t.Code.BlobAt(pc)
	if err != nil || blob.Compiled == nil {
		return nil
	}
	if _, atSite := t.Code.SiteAt(blob, pc); !atSite && !blob.Compiled.IsDeoptHandler(pc) {
		return nil
	}
	roots, _ := t.constantsOf(blob) // a dead chunk may lead to code that is being freed
	return roots
}

// readCodeCache adds the constants of all compiled code, if the VM unloads no classes. Serial and Parallel
// discard code even then.
func (t *rootList) readCodeCache() error {
	unloads, err := t.Tables.Flags.Bool("ClassUnloading")
	if kind := t.Collector.Kind; err != nil || unloads || kind == gc.Serial || kind == gc.Parallel {
		return err
	}
	compilations, first := t.Code.Compilations(t.Tables)
	for _, compilation := range compilations {
		first = cmp.Or(first, t.addConstants(compilation.Blob))
	}
	return first
}
