package dumpread

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

const loaderClass = "java.lang.ClassLoader"

// Memory returns what the dump shows of memory, besides its objects. The flags are the JVM's, as far as they are known.
func (d *Dump) Memory(all []*Thread, flags []string) *model.Dumped {
	dumped := &model.Dumped{
		HeapLimit: d.HeapLimit(flags), HeapOption: "-Xmx", ClassOption: "-XX:MaxMetaspaceSize", Refusal: "OutOfMemoryError",
		Damaged: len(d.Gaps) > 0, Referrers: map[mem.Addr][]model.FrameRef{},
		KeeperOn: func(path []mem.Addr) *model.Keeper { return d.keeperOn(path, all) },
	}
	dumped.Classes, dumped.Loaders = d.loaders()
	for _, thread := range all {
		dumped.DefiningClass = dumped.DefiningClass || thread.RanOut && thread.definesClass()
		if thread.Carrying == nil {
			thread.addReferrers(dumped.Referrers)
		}
	}
	return dumped
}

// HeapLimit returns the most bytes that the heap could hold, or zero if that is not known.
func (d *Dump) HeapLimit(flags []string) int64 { return cmp.Or(d.maxMemory(), limitInFlags(flags)) }

// limitInFlags returns the heap's limit as the last of the flags sets it, or zero.
func limitInFlags(flags []string) (limit int64) {
	for _, flag := range flags {
		size, found := strings.CutPrefix(strings.Replace(flag, "-XX:MaxHeapSize=", "-Xmx", 1), "-Xmx")
		if !found {
			continue
		}
		const units, bitsPerUnit = "kmgt", 10
		digits := strings.TrimRight(strings.ToLower(size), units)
		limit, _ = strconv.ParseInt(digits, 10, 48) // what is no number gives zero
		if unit := strings.ToLower(size)[len(digits):]; unit != "" {
			limit <<= bitsPerUnit * (1 + strings.Index(units, unit))
		}
	}
	return max(limit, 0)
}

func (t *Thread) addReferrers(referrers map[mem.Addr][]model.FrameRef) {
	rank := func(frame int) int {
		if t.Frames[frame].InProgram() {
			return len(t.Frames) + frame
		}
		return frame
	}
	for _, root := range t.Roots {
		if root.Frame < 0 || root.Frame >= len(t.Frames) || root.Object == 0 {
			continue
		}
		calls := referrers[root.Object]
		if last := len(calls) - 1; last < 0 || calls[last].Thread != t.Thread {
			referrers[root.Object] = append(calls, model.FrameRef{Thread: t.Thread, Frame: root.Frame})
		} else if rank(root.Frame) > rank(calls[last].Frame) {
			calls[last].Frame = root.Frame
		}
	}
}

// loaders counts the classes other than arrays, and sums up by their class the loaders other than the JVM's own.
// Those with the most classes come first.
func (d *Dump) loaders() (classes int, kinds []model.LoaderKind) {
	byLoader, byName := map[mem.Addr]int{}, map[string]*model.LoaderKind{}
	for _, class := range d.Classes {
		if class.Element == 0 {
			classes++
			byLoader[class.Loader]++
		}
	}
	for id, count := range byLoader {
		if loader := d.instance(id); loader.Class != nil {
			kind := memo.Get(byName, loader.Class.Name, func() *model.LoaderKind { return &model.LoaderKind{Class: loader.Class.Name} })
			kind.Loaders, kind.Classes = kind.Loaders+1, kind.Classes+count
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		kinds = append(kinds, *byName[name])
	}
	slices.SortStableFunc(kinds, func(a, b model.LoaderKind) int { return cmp.Compare(b.Classes, a.Classes) })
	return classes, kinds
}

// definesClass reports whether a thread that ran out of memory was having the JVM load a class.
func (t *Thread) definesClass() bool {
	call := t.Frames[*t.AtFault]
	return call.NativeMethod && call.Origin == model.OriginLibrary &&
		(strings.HasPrefix(call.Function, "define") && strings.Contains(call.Function, "Class") || prefix.Any(call.Function, "forName", "findBootstrapClass"))
}
