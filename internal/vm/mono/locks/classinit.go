package locks

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/eglib"
	"corewalk/internal/vm/mono/engine"
	"corewalk/internal/vm/mono/loader"
)

// classInitLocks finds threads that wait for a static constructor which another runs. The runtime has
// a table of those that are running, from a vtable to its thread, a mutex and a condition.
func (rd *reading) classInitLocks(stacks []*vm.Stack) (uses []vm.LockUse) {
	const lockSize = 112 // with the larger mutex of arm64
	runners := map[mem.Addr]*vm.Stack{}
	for _, stack := range stacks {
		if t := rd.threads.ByTID(stack.Thread.TID); t != nil && slices.ContainsFunc(stack.Frames, mayInitialize) {
			runners[t.Pthread] = stack
		}
	}
	if len(runners) == 0 {
		return nil
	}
	var running []eglib.Entry
	rd.globals.Find(func(memory *mem.Memory, addr mem.Addr) bool {
		table, _ := eglib.OpenTable(memory, addr)
		running, _ = table.Entries(min(table.Len(), engine.MaxScannedFrames*len(runners)))
		r := memory.Reader()
		return len(running) > 0 && rd.loader.IsDomain(r.Ptr(running[0].Key.Add(loader.VTableDomain))) &&
			slices.ContainsFunc(running, func(entry eglib.Entry) bool { return runners[r.Ptr(entry.Value)] != nil })
	})
	for _, entry := range running {
		owner := runners[rd.Memory.Reader().Ptr(entry.Value)]
		class, err := rd.loader.ClassOfVTable(entry.Key)
		if owner == nil || !isClass(err) {
			continue
		}
		id, frame := model.LockID{Kind: model.LockClassInit, Class: unknownClass, Address: entry.Key}, model.NoFrame
		if class != nil {
			id = model.LockID{Kind: model.LockClassInit, Class: class.Name.String()}
			frame = slices.IndexFunc(owner.Frames, func(f unwind.Frame) bool {
				running, method := callstack.MethodOf(&f)
				return method == ".cctor" && running == class.Name.Path.String()
			})
		}
		before := len(uses)
		for _, stack := range stacks {
			if wait, ok := rd.waitOf(stack.Frames); ok && mem.Span(entry.Value, lockSize).Contains(wait.Word) && stack != owner {
				uses = append(uses, vm.LockUse{Lock: id, Relation: model.LockAcquiring, Stack: stack, Frame: wait.managed})
			}
		}
		if len(uses) > before {
			uses = append(uses, vm.LockUse{Lock: id, Relation: model.LockHeld, Stack: owner, Frame: frame})
		}
	}
	return uses
}

// mayInitialize reports whether a frame runs a static constructor, or a method whose name can't be read.
func mayInitialize(frame unwind.Frame) bool {
	at := callstack.SiteOf(&frame)
	if at == nil {
		return false
	}
	_, err := at.Unit.Method()
	return err != nil || at.Unit.IsNamed(".cctor")
}
