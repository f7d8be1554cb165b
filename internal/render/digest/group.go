// Package digest makes many threads and deep stacks short enough to read, in the same way for every format.
package digest

import (
	"cmp"
	"encoding/binary"
	"slices"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Group is threads in one state whose stacks print the same.
type Group struct {
	Threads []*report.Thread
	// MixedTiers says that the threads run the same methods, but not all as the same compiled code.
	MixedTiers bool
	// BlocksOthers says that one of the threads holds a lock which another waits to take.
	BlocksOthers bool

	shown []report.Frame
}

// First returns the thread that stands for the group.
func (g *Group) First() *report.Thread { return g.Threads[0] }

// Single returns the group of one thread.
func Single(thread *report.Thread) *Group { return &Group{Threads: []*report.Thread{thread}} }

// joined returns groups as one, for which the first one's stack stands.
func joined(groups []*Group) *Group {
	if len(groups) == 1 {
		return groups[0]
	}
	return &Group{Threads: ThreadsOf(groups), MixedTiers: true, BlocksOthers: groups[0].BlocksOthers}
}

// ThreadsOf lists the threads of groups.
func ThreadsOf(groups []*Group) (threads []*report.Thread) {
	for _, group := range groups {
		threads = append(threads, group.Threads...)
	}
	return threads
}

// Partition splits items by key. The parts come in the order of their first items.
func Partition[Item any, Key comparable](items []Item, keyOf func(Item) Key) (parts [][]Item) {
	indexes := map[Key]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, known := indexes[key]; !known {
			indexes[key], parts = len(parts), append(parts, nil)
		}
		parts[indexes[key]] = append(parts[indexes[key]], item)
	}
	return parts
}

// place holds the fields by which two frames count as equal.
type place struct {
	class, function, signature, module, file, signal string
	line                                             int
	unnamed                                          report.Addr
}

// placeNumbers numbers the places that it has seen.
type placeNumbers map[place]int32

func (seen placeNumbers) number(f *report.Frame) int32 {
	at := place{class: f.Class, function: f.Function, signature: f.Signature, module: f.Module, file: f.File, signal: f.Signal, line: f.Line}
	if f.Function == "" {
		at.unnamed = f.PC
	}
	number, ok := seen[at]
	if !ok {
		number = int32(len(seen))
		seen[at] = number
	}
	return number
}

// hasOwnValues reports whether a frame shows something that another run of the same code would not.
func hasOwnValues(f *report.Frame) bool { return f.AtFault || len(f.Locals) > 0 }

// stackKey returns equal keys for stacks that print the same, and "" for a stack that must not be grouped.
func (seen placeNumbers) stackKey(frames []report.Frame) string {
	key := make([]byte, 1, 1+4*len(frames))
	for i := range frames {
		if hasOwnValues(&frames[i]) {
			return ""
		}
		key = binary.LittleEndian.AppendUint32(key, uint32(seen.number(&frames[i])))
		key = appendLockKey(key, &frames[i])
	}
	return string(key)
}

// StackID tells slices of frames apart without reading them. Threads with equal stacks often share one.
type StackID struct {
	first  *report.Frame
	length int
}

// StackIDOf returns the identity of a slice of frames.
func StackIDOf(frames []report.Frame) StackID {
	if len(frames) == 0 {
		return StackID{}
	}
	return StackID{&frames[0], len(frames)}
}

// Groups sorts threads into groups, which come in the order of their first threads.
func Groups(threads []report.Thread) []*Group {
	return groupsBy(threads, func(thread *report.Thread) []report.Frame { return thread.Frames })
}

// BriefGroups is Groups for a brief view, which ignores the runtime's own frames of waiting.
func BriefGroups(threads []report.Thread) []*Group {
	return groupsBy(threads, func(thread *report.Thread) []report.Frame {
		if folded, _ := boilerplateTop(thread); folded >= minBoilerplate {
			return thread.Frames[folded:]
		}
		return thread.Frames
	})
}

func groupsBy(threads []report.Thread, shown func(*report.Thread) []report.Frame) []*Group {
	type groupKey struct {
		stack, problem                     string
		state                              model.ThreadState
		duty                               model.Duty
		virtual, internal, inKernel, still bool
	}
	var groups []*Group
	seen, stackKeys, byKey := placeNumbers{}, map[StackID]string{}, map[groupKey]*Group{}
	for i := range threads {
		thread := &threads[i]
		frames := shown(thread)
		stack, ok := stackKeys[StackIDOf(frames)]
		if !ok {
			stack = seen.stackKey(frames)
			stackKeys[StackIDOf(frames)] = stack
		}
		key := groupKey{stack, thread.Problem, thread.State, thread.Duty, thread.Virtual, thread.Internal, thread.InSystemCall, thread.StoodStill()}
		group := byKey[key]
		if group == nil || stack == "" {
			group = &Group{shown: frames}
			groups, byKey[key] = append(groups, group), group
		}
		group.Threads = append(group.Threads, thread)
		group.MixedTiers = group.MixedTiers || !sameTiers(group.shown, frames)
	}
	markBlockers(groups)
	return groups
}

func markBlockers(groups []*Group) {
	blockers := map[report.ThreadKey]bool{}
	for _, group := range groups {
		if owner := Blocker(group.First()); owner != nil && owner.Key() != 0 {
			blockers[owner.Key()] = true
		}
	}
	for _, group := range groups {
		group.BlocksOthers = slices.ContainsFunc(group.Threads, func(thread *report.Thread) bool { return blockers[thread.Ref().Key()] })
	}
}

func sameTiers(a, b []report.Frame) bool {
	if StackIDOf(a) == StackIDOf(b) {
		return true
	}
	for i := range a {
		if a[i].Kind != b[i].Kind || a[i].Compiler != b[i].Compiler || a[i].Inlined != b[i].Inlined {
			return false
		}
	}
	return true
}

// SortByInterest puts first the groups that matter most: a crash, the threads that block others,
// the program's threads from running to waiting, and last the runtime's own.
func SortByInterest(groups []*Group) {
	ranks := make(map[*Group]int, len(groups))
	for _, group := range groups {
		first := group.First()
		urgency := slices.Index([]bool{first.Activity == model.ActivityRunning, first.Activity == model.ActivityBlocked, first.Activity.Waits(), true}, true)
		switch {
		case first.FrameAtFault() >= 0:
			ranks[group] = -2
		case group.BlocksOthers:
			ranks[group] = -1
		case first.ForRuntime:
			ranks[group] = 4 + urgency
		default:
			ranks[group] = urgency
		}
	}
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(ranks[a], ranks[b]) })
}

// LargestFirst orders groups by their number of threads.
func LargestFirst(a, b *Group) int { return cmp.Compare(len(b.Threads), len(a.Threads)) }
