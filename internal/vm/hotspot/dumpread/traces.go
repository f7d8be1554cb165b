package dumpread

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/hprof"
	"corewalk/internal/model"
)

var (
	errStackless = model.Because("the program that wrote the dump records none, as Android, the hprof agent and JDK 8's jmap -F don't", fixUseCore)
	errNoTrace   = model.Because("the dump does not have their traces, or does not say whose those are", fixUseCore)
)

// matchTraces gives each thread its trace, or marks it as unrecorded. It returns the traces with frames that are left over.
func (d *Dump) matchTraces(all []*Thread, named map[*Thread]hprof.Serial) (leftOver []hprof.Trace) {
	unused := maps.Clone(d.Traces)
	maps.DeleteFunc(unused, func(_ hprof.Serial, trace hprof.Trace) bool { return trace.Thread == 0 && len(trace.Frames) == 0 })
	matched := 0
	for _, thread := range all {
		trace, found := unused[named[thread]]
		if thread.Unrecorded = !found || trace.Thread != 0 && trace.Thread != thread.Serial; !thread.Unrecorded {
			thread.trace, matched = trace.Frames, matched+1
			delete(unused, named[thread])
		}
		// A dump that has no stacks at all is no sign that threads were idle.
		thread.Unrecorded = thread.Unrecorded || d.Stackless && len(thread.trace) == 0
	}
	leftOver = slices.SortedFunc(maps.Values(unused), func(a, b hprof.Trace) int { return cmp.Compare(a.Thread, b.Thread) })
	if matched == 0 && len(all) > 0 {
		if !d.Stackless {
			matchInOrder(all, leftOver)
		}
		return nil
	}
	return slices.DeleteFunc(leftOver, func(trace hprof.Trace) bool { return trace.Thread == 0 || len(trace.Frames) == 0 })
}

// matchInOrder is for jhsdb's dumps, whose roots name no traces. It lists all threads, but numbers the traces
// without those that the JVM hides. So they are matched only if just as many are left.
func matchInOrder(all []*Thread, traces []hprof.Trace) {
	shown := slices.DeleteFunc(slices.Clone(all), isHidden)
	if len(shown) != len(traces) {
		return
	}
	for i, thread := range shown {
		thread.trace = traces[i].Frames
	}
	for _, thread := range all {
		thread.Unrecorded = false
	}
}

// isHidden knows the JVM's threads that have a java.lang.Thread, but that a program can't see.
func isHidden(thread *Thread) bool {
	return thread.Internal && (strings.Contains(thread.Name, " CompilerThread") || slices.Contains(
		[]string{"Service Thread", "Monitor Deflation Thread", "Sweeper thread", "StringDedupThread"}, thread.Name))
}

func (d *Dump) noteUnrecorded(all []*Thread, gaps *model.Gaps) {
	count := len(model.Filter(models(all), func(thread *model.Thread) bool { return thread.Unrecorded }))
	switch what := "the stacks of " + model.Counted(count, "thread"); {
	case count == 0:
	case len(d.Gaps) > 0:
		gaps.Add(what, d.Gaps[0].Why)
	case d.Stackless:
		gaps.Add(what, errStackless)
	default:
		gaps.Add(what, errNoTrace)
	}
}

// variableGaps is for the writers that list threads, but not what their frames refer to, as JDK 17's jhsdb does.
func (d *Dump) variableGaps() []model.Gap {
	has := func(kind hprof.RootKind) bool {
		return slices.ContainsFunc(d.Roots, func(root hprof.Root) bool { return root.Kind == kind })
	}
	if len(d.Gaps) > 0 || !has(hprof.RootThread) || has(hprof.RootVariable) {
		return nil
	}
	return []model.Gap{{What: "what the variables of threads keep alive", Why: model.Because("the program that wrote the dump lists none", fixUseCore)}}
}
