package resolve

import (
	"errors"
	"path/filepath"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
	"corewalk/internal/model"
)

// NativeCallee names the method without IL that a frame is calling, which the module with an MVID declares.
// Mono's offset is only that of a statement, so the statement must have no other call that could lead into that module.
// Entry is the native function of a P/Invoke.
func (s *Resolver) NativeCallee(caller Frame, declaredIn cil.GUID) (name cil.MethodName, entry string, found bool) {
	from, to := s.module(caller.MVID).assembly, s.module(declaredIn).assembly
	if from == nil || to == nil {
		return name, "", false
	}
	var only cil.Token
	r := to.BoundedReader()
	for _, token := range callsOfStatement(from.Image, caller.Token, caller.Offset) {
		for _, method := range definitionsOf(from.Image, token, to.Image) {
			def := r.MethodDef(method)
			if def.Flags&cil.MethodPInvoke == 0 && def.ImplFlags&cil.ImplInternalCall == 0 || !only.IsNull() && only != method {
				return name, "", false
			}
			only = method
		}
	}
	if only.IsNull() {
		return name, "", false
	}
	if row := r.RowOf(cil.TableImplMap, only); row != nil {
		entry = row.Skip(2).Text()
	}
	name, err := to.MethodName(only, cil.GenericArgs{})
	return name, entry, err == nil && r.Err() == nil
}

// callsOfStatement returns the callees from an offset up to where the evaluation stack is next empty.
func callsOfStatement(img *cil.Image, method cil.Token, offset int) (callees []cil.Token) {
	body, code, err := img.Decode(method)
	first, ok := cil.IndexAt(code, offset)
	if err != nil || !ok {
		return nil
	}
	depths, err := img.BoundedReader().StackDepths(method, body, code)
	if err != nil {
		return nil
	}
	for i := first; i < len(code); i++ {
		if i > first && depths[i] <= 0 && code[i-1].Op.String() != "nop" {
			break
		}
		if code[i].Op == cil.OpCalli {
			return nil
		} else if code[i].Op.Calls() {
			callees = append(callees, code[i].Token())
		}
	}
	return callees
}

// definitionsOf returns the methods of one module for which a token of another, or of the same, may stand.
func definitionsOf(from *cil.Image, token cil.Token, in *cil.Image) (methods []cil.Token) {
	r := from.BoundedReader()
	if token.Table() == cil.TableMethodSpec {
		token = r.MethodSpec(token).Method
	}
	if token.Table() == cil.TableMethodDef && from == in {
		return []cil.Token{token}
	}
	if token.Table() != cil.TableMemberRef {
		return nil
	}
	ref := r.MemberRef(token)
	if ref.Parent.Table() != cil.TableTypeRef {
		return nil
	}
	if owner, ok := findType(in, r.TypePath(ref.Parent).Join("+")); ok {
		if set := indexMethods(in.BoundedReader(), owner)[ref.Name]; set != nil {
			return set.all
		}
	}
	return nil
}

// Files says which files were found for an MVID.
func (s *Resolver) Files(mvid cil.GUID) model.Assembly {
	m, found := s.module(mvid), model.Assembly{Origin: model.FromFile, MVID: mvid.String()}
	if m.assembly == nil {
		found.Missing = m.err.Error()
		return found
	}
	found.Name, found.File = filepath.Base(m.assembly.Path), m.assembly.Path
	if symbols, ok := m.symbols.(*files.Symbols); ok {
		found.Symbols, found.SymbolFile = string(symbols.Format()), symbols.Path
	} else if _, absent := errors.AsType[absentError](m.err); !absent {
		found.SymbolsRefused = m.err.Error()
	}
	return found
}
