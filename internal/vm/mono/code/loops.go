package code

import (
	"slices"

	"corewalk/internal/cil"
	"corewalk/internal/lang"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// loopAt says where the statement at pc stands among the loops of its method. It is empty if that can't be read.
func (u *Unit) loopAt(pc mem.Addr) model.Loop {
	body, metadata := u.Body()
	code, err := cil.DecodeAll(nil, body.Code)
	if err != nil || len(code) == 0 {
		return ""
	}
	var loops lang.Loops
	for _, in := range code {
		for target := range in.Targets(body.Code) {
			loops.AddJump(in.Offset, target)
		}
	}
	if !slices.ContainsFunc(code, func(in cil.Instruction) bool { return loops.Contain(in.Offset) }) {
		return model.LoopNone
	}
	offset, known := u.ILOffset(pc)
	if !known || !addCalls(&loops, code, metadata) {
		return ""
	}
	ilMap, _ := u.ILMap()
	if len(ilMap.Statements) == 0 { // the interpreter's offsets are exact
		return loops.At(offset, offset)
	}
	return loops.At(offset, ilMap.StatementAfter(offset)-1)
}

// addCalls notes the calls that fetch work or wait on a condition. It fails if a name can't be read, as from an older pack.
func addCalls(loops *lang.Loops, code []cil.Instruction, metadata *cil.Image) bool {
	r, consumes := metadata.Reader(), false
	for _, in := range code {
		if in.Op != cil.OpCall && in.Op != cil.OpCallvirt {
			continue
		}
		callee, class := in.Token(), ""
		if callee.Table() == cil.TableMethodSpec {
			callee = r.MethodSpec(callee).Method
		}
		if callee.Table() == cil.TableMemberRef {
			if parent := r.MemberRef(callee).Parent; parent.Table() == cil.TableTypeRef {
				class = r.TypePath(parent).String()
			}
		}
		name := r.Name(callee)
		if name == "" {
			return false
		}
		consumes = consumes || csharp.EnumeratesTasks(name)
		if csharp.WaitsOnCondition(class, name) {
			loops.Guards = append(loops.Guards, in.Offset)
		}
		if csharp.TakesNextTask(name) || consumes && name == "MoveNext" {
			loops.Fetches = append(loops.Fetches, in.Offset)
		}
	}
	return r.Err() == nil
}
