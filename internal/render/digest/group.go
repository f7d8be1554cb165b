// Package digest makes many threads and deep stacks short enough to read, in the same way for every format.
package digest

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"corewalk/internal/model"
	"corewalk/internal/report"
)

// Group is threads in one state whose stacks read the same.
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

// place is what a reader compares of two frames.
type place struct {
	class, function, signature, module, file, signal string
	line                                             int
	unnamed                                          report.Addr
}

// places numbers the places that it has seen.
type places map[place]int32

func (seen places) number(f *report.Frame) int32 {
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

// stackKey returns equal keys for stacks that read the same, and none for a stack that must stand alone.
func (seen places) stackKey(frames []report.Frame) string {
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

// BriefGroups is Groups for a brief view, in which it makes no difference just how the runtime has a thread wait.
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
	seen, stackKeys, byKey := places{}, map[StackID]string{}, map[groupKey]*Group{}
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

// Names sums up the names of threads, such as `"worker-*", "main"`. It is empty if none has a name.
func Names(threads []*report.Thread) string {
	const most = 3
	var shapes []string
	patterns := map[string][]string{}
	for _, thread := range threads {
		if thread.Name == "" {
			continue
		}
		parts := splitNumbers(thread.Name)
		shape := shapeOf(parts)
		pattern, ok := patterns[shape]
		if !ok {
			shapes, patterns[shape] = append(shapes, shape), parts
		}
		for i := range pattern {
			if pattern[i] != parts[i] {
				pattern[i] = "*"
			}
		}
	}
	var names []string
	for _, shape := range shapes[:min(len(shapes), most)] {
		names = append(names, `"`+strings.Join(patterns[shape], "")+`"`)
	}
	if len(shapes) > most {
		return strings.Join(names, ", ") + " and " + strconv.Itoa(len(shapes)-most) + " more"
	}
	return strings.Join(names, ", ")
}

// splitNumbers cuts a name into text and numbers by turns. The first part is text, even if empty.
func splitNumbers(name string) []string {
	var parts []string
	for number := false; name != ""; number = !number {
		end := strings.IndexFunc(name, func(r rune) bool { return (r < utf8.RuneSelf && unicode.IsDigit(r)) != number })
		if end < 0 {
			end = len(name)
		}
		parts, name = append(parts, name[:end]), name[end:]
	}
	return parts
}

func shapeOf(parts []string) string {
	var shape strings.Builder
	for i, part := range parts {
		if i%2 == 1 {
			part = "0"
		}
		shape.WriteString(part)
	}
	return shape.String()
}

// Title names threads, such as `8 threads "worker-*"`.
func Title(threads []*report.Thread) string {
	if len(threads) == 1 {
		return threads[0].Label()
	}
	noun := "thread"
	if threads[0].Virtual {
		noun = "virtual thread"
	}
	return strings.TrimSpace(Counted(len(threads), noun) + " " + Names(threads))
}

// IDs returns the ids that a thread's label does not show.
func IDs(thread *report.Thread) string {
	var ids string
	if (thread.Name != "" || thread.Main) && thread.ID != 0 {
		ids = fmt.Sprintf(" #%d", thread.ID)
	}
	if thread.TID != 0 && (thread.Name != "" || thread.ID != 0) {
		ids += fmt.Sprintf(" (tid %d)", thread.TID)
	}
	return ids
}
