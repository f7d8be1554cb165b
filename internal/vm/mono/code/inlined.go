package code

import (
	"corewalk/internal/cil"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/layout"
)

// MayRunInlined reports whether the code at pc may be that of a method which was inlined, and of which Mono
// keeps no record. Youngest says that the frame has called nothing: Mono inlines a method that makes calls of
// its own only if it asks for that. Such methods are looked for in the caller's own assembly, unless it is mscorlib.
func (u *Unit) MayRunInlined(pc mem.Addr, youngest bool) bool {
	method, _ := u.Method()
	if u.Kind == model.FrameInterpreted || method == nil || !method.HasSource() || !youngest && layout.IsCorlib(u.Image().Path) {
		return false
	}
	metadata := u.Metadata()
	ilMap, _ := u.ILMap()
	offset, ok := ilMap.ILOffset(int(pc - u.Code.Start))
	if metadata == nil || !ok {
		return false
	}
	body, _ := metadata.Body(method.Token)
	code, _ := cil.DecodeAll(nil, body.Code)
	first, ok := cil.IndexAt(code, offset)
	if !ok {
		return false
	}
	end := ilMap.StatementAfter(offset)
	for _, in := range code[first:] {
		if in.Offset >= end {
			break
		}
		if in.Op.Calls() && in.Op != cil.OpCalli && mayInline(metadata, in.Token(), youngest) {
			return true
		}
	}
	return false
}

func mayInline(metadata *cil.Image, callee cil.Token, youngest bool) bool {
	const inlineLimit = 20 // bytes of IL, unless MONO_INLINELIMIT says otherwise
	r := metadata.Reader()
	if callee.Table() == cil.TableMethodSpec {
		callee = r.MethodSpec(callee).Method
	}
	if callee.Table() != cil.TableMethodDef {
		return youngest
	}
	flags := r.MethodDef(callee).ImplFlags
	aggressive := flags&cil.ImplAggressiveInlining != 0
	if r.Err() != nil || flags&cil.ImplNoInlining != 0 || !aggressive && !youngest {
		return false
	}
	body, err := metadata.Body(callee)
	return err == nil && len(body.Clauses) == 0 && (aggressive || len(body.Code) < inlineLimit)
}
