package csharp

import (
	"corewalk/internal/lang"
	"corewalk/internal/model"
)

func nativeMemory() *lang.NativeMemory {
	const dispose = "Dispose each of them, as with `using`. It is otherwise freed only when it is finalized."
	return &lang.NativeMemory{
		Owners: map[string]*lang.NativeOwner{
			"System.Runtime.InteropServices.SafeHandle":     {Holds: safeHandleHolds, Next: dispose},
			"System.Runtime.InteropServices.CriticalHandle": {Holds: criticalHandleHolds, Next: dispose},
		},
		Repeaters: []string{"System.IntPtr", "System.UIntPtr", "System.Int64", "System.UInt64", "<>c__DisplayClass", "c__AnonStorey", "System.IO.UnmanagedMemory"},
	}
}

// safeHandleHolds knows that a handle keeps its value when it is closed.
func safeHandleHolds(handle lang.Object, yield func(lang.Hold)) {
	const closed = 1
	hold := lang.Hold{Address: handle.Address("handle"), Rank: lang.Frees, IfGarbage: model.FreedByCollection}
	if handle.Int("ownshandle") == 0 {
		hold.Rank = lang.Repeats
	}
	if handle.Int("state")&closed == 0 {
		yield(hold)
	}
}

func criticalHandleHolds(handle lang.Object, yield func(lang.Hold)) {
	if handle.Int("isclosed") == 0 {
		yield(lang.Hold{Address: handle.Address("handle"), Rank: lang.Frees, IfGarbage: model.FreedByCollection})
	}
}
