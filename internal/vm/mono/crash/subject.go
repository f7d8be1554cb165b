package crash

import (
	"path"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/check"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

// A subject is what the runtime was compiling or loading: a method of a class, or just the class.
type subject struct {
	class  *loader.Class
	method *loader.Method
}

func (what *subject) String() string {
	if what.method != nil {
		return what.method.FullName()
	}
	return what.class.Name.String()
}

// subject finds what the runtime was compiling or loading in the frames from the one at fault on.
func (d *Diagnoser) subject(frames []unwind.Frame) *subject {
	native := engine.NativeFrames(frames)
	for i := range native {
		for _, addr := range d.FrameWordsAt(frames, i) {
			if method := d.beingCompiled(addr); method != nil && d.InRuntime(&native[i]) {
				return &subject{method.Owner, method}
			}
		}
	}
	// Wrappers are generated, and classes loaded, before there is a compilation. Only the registers
	// are believed then, and only under the AOT compiler or a trampoline that compiles.
	if !d.IsSet("mono_jit_aot_compiling") && (len(native) == len(frames) || !isCompilingStub(&frames[len(native)])) {
		return nil
	}
	for i := range native {
		if what := d.subjectIn(d.Registers(&native[i])); what != nil && d.InRuntime(&native[i]) {
			return what
		}
	}
	return nil
}

func isCompilingStub(frame *unwind.Frame) bool {
	kind := strings.TrimPrefix(callstack.StubOf(frame), "generic_trampoline_")
	return slices.Contains([]string{"jit", "jump", "vcall", "delegate", "aot", "aot_plt"}, kind)
}

// beingCompiled returns the method of a MonoCompile, which starts with the method, its header and a
// pool. The pool goes when the compilation ends, so a pointer that an earlier one left does not pass.
func (d *Diagnoser) beingCompiled(addr mem.Addr) *loader.Method {
	passes := func(memory *mem.Memory) bool {
		r := memory.Reader()
		method, pool := r.Ptr(addr), r.Ptr(addr.Add(2*word))
		if !layout.MayPoint(method) || !layout.IsMemPool(memory, pool) {
			return false
		}
		_, hasDomain := layout.FindField(memory, addr, 48*word, 96*word, func(_ *mem.Memory, field mem.Addr) bool {
			return d.loader.IsDomain(field)
		})
		return hasDomain
	}
	if !layout.MayPoint(addr) || !passes(d.Memory.Search()) || !passes(d.Memory) {
		return nil
	}
	method, _ := d.loader.Method(d.Memory.Reader().Ptr(addr))
	return method
}

// subjectIn returns the first method among values, or else the first class. The runtime keeps classes
// of its own at hand, so those of mscorlib don't count.
func (d *Diagnoser) subjectIn(values []mem.Addr) *subject {
	values = slices.DeleteFunc(values, func(addr mem.Addr) bool { return !layout.MayPoint(addr) })
	for _, addr := range values {
		if !d.loader.MayBeClass(d.Memory.Search().Reader().Ptr(addr.Add(layout.MethodClass))) {
			continue
		}
		if method, err := d.loader.Method(addr); err == nil && !layout.IsCorlib(method.Owner.Image.Path) {
			return &subject{method.Owner, method}
		}
	}
	for _, addr := range values {
		if !d.loader.MayBeClass(addr) {
			continue
		}
		if class, err := d.loader.Class(addr); err == nil && !layout.IsCorlib(class.Image.Path) {
			return &subject{class: class}
		}
	}
	return nil
}

// problemsOf applies the rules of the check command to a subject's type.
func (d *Diagnoser) problemsOf(what *subject) []model.Problem {
	metadata, err := d.loader.Files.Metadata(what.class.Image) // the files keep the gap
	if err != nil {
		return nil
	}
	typeDef, ok := metadata.TypeNamed(what.class.Name.Path.String())
	if !ok || typeDef.Table() != cil.TableTypeDef {
		return nil
	}
	var method cil.Token
	if what.method != nil {
		method = what.method.Token
	}
	problems := check.Subject(metadata, typeDef, method, d.loadedAssembly).Problems
	for i := range problems {
		problems[i].Assembly = what.class.Image.Path
	}
	return problems
}

// loadedAssembly is a check.Resolver over what the target had loaded. A name that stands for two builds resolves to neither.
func (d *Diagnoser) loadedAssembly(_ *cil.Image, ref cil.Assembly) *cil.Image {
	var found *loader.Image
	for _, image := range d.loader.AllImages() {
		name := path.Base(image.Path)
		if !strings.EqualFold(strings.TrimSuffix(name, path.Ext(name)), ref.Name) {
			continue
		}
		if found != nil && found.MVID != image.MVID {
			return nil
		}
		found = image
	}
	if found == nil {
		return nil
	}
	metadata, _ := d.loader.Files.Metadata(found) // the files keep the gap
	return metadata
}
