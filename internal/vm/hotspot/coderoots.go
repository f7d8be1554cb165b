package hotspot

import (
	"cmp"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/heapwalk"
	"corewalk/internal/vm/hotspot/oop"
)

// constantReader finds the objects that compiled code keeps alive. Code does so while it is on a stack; the
// collector discards other code when one of its constants dies, unless it never unloads anything.
type constantReader struct {
	constants *code.Constants
	err       error
	// added marks the code whose constants are among the roots.
	added map[*code.Blob]bool
}

func (t *rootReader) openConstants() *constantReader {
	if t.constants == nil {
		t.constants = &constantReader{added: map[*code.Blob]bool{}}
		t.constants.constants, t.constants.err = t.code.Constants(t.tables, t.process.CPU)
	}
	return t.constants
}

// constantsOf returns a root for each object to which a compiled method refers.
func (t *rootReader) constantsOf(blob *code.Blob) ([]heapwalk.Root, error) {
	c := t.openConstants()
	if c.err != nil {
		return nil, c.err
	}
	stored, err := c.constants.Of(blob)
	root := heapwalk.Root{Kind: heapwalk.Constant, Call: -1}
	if !t.nameless {
		root.Name = "a constant in the compiled code of " + blob.Compiled.Method.String()
	}
	// Generational ZGC updates a method's constants only when it is next entered.
	var home oop.Home
	if _, mayBeStale := t.objects.Resolver.(oop.LocalResolver); mayBeStale {
		if home.EntryGuard = t.code.EntryGuard(blob); home.EntryGuard == 0 {
			root.Kind = heapwalk.Guess
		}
	}
	var roots []heapwalk.Root
	for _, constant := range stored {
		r := t.memory.Reader()
		if root.Object = t.objects.Local(r, home, constant); t.isObject(root.Object) { // the rest are placeholders
			roots = append(roots, root)
		}
	}
	return roots, err
}

func (t *rootReader) addConstants(blob *code.Blob) error {
	added := t.openConstants().added
	if added[blob] {
		return nil
	}
	added[blob] = true
	roots, err := t.constantsOf(blob)
	t.roots = append(t.roots, roots...)
	return err
}

// constantsAt implements heapwalk.VM.CodeRoots.
func (t *rootReader) constantsAt(pc mem.Addr) []heapwalk.Root {
	blob, err := t.code.BlobAt(pc)
	if err != nil || blob.Compiled == nil {
		return nil
	}
	if _, atSite := t.code.SiteAt(blob, pc); !atSite && !blob.Compiled.IsDeoptHandler(pc) {
		return nil
	}
	roots, _ := t.constantsOf(blob) // a dead chunk may lead to code that is being freed
	return roots
}

// readCodeCache adds the constants of all compiled code, if the VM unloads no classes. Serial and Parallel
// discard code even then.
func (t *rootReader) readCodeCache() error {
	unloads, err := t.tables.Flags.Bool("ClassUnloading")
	if kind := t.collector.Kind; err != nil || unloads || kind == gc.Serial || kind == gc.Parallel {
		return err
	}
	compilations, first := t.code.Compilations(t.tables)
	for _, compilation := range compilations {
		first = cmp.Or(first, t.addConstants(compilation.Blob))
	}
	return first
}
