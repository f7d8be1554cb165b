// Package postmortem shows a core, a pack or a capture of a process as a program that has stopped.
package postmortem

import (
	"context"
	"fmt"
	"slices"

	"corewalk/internal/debugger"
	"corewalk/internal/inspect"
	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// firstSpareKey lies above every tid.
const firstSpareKey = 1 << 30

// Program is a stopped program that never runs. Its threads are named by their Key.
type Program struct {
	*inspect.Browser
	keys    map[threadIDs]int64
	indexes map[int64]int // by key
}

// threadIDs tell a thread from all others: a mounted virtual thread shares its carrier's tid.
type threadIDs struct {
	tid int
	id  int64
}

// Open reads a target's stacks.
func Open(ctx context.Context, source source.Spec) (*Program, error) {
	browser, err := inspect.Browse(ctx, source)
	if err != nil {
		return nil, err
	}
	p := &Program{Browser: browser, keys: map[threadIDs]int64{}, indexes: map[int64]int{}}
	for i, thread := range browser.Triage.Threads {
		key := int64(thread.TID)
		if _, taken := p.indexes[key]; taken || key <= 0 { // a virtual thread has no tid of its own
			key = firstSpareKey + int64(i)
		}
		p.keys[threadIDs{thread.TID, thread.ID}], p.indexes[key] = key, i
	}
	return p, nil
}

// Stop selects the thread that crashed, or else the one that a report would show first.
func (p *Program) Stop() *report.Stop {
	threads, verdict := p.Triage.Threads, p.Triage.Verdict
	stop := &report.Stop{Stop: model.Stop{Reason: model.StopPause}}
	chosen := slices.IndexFunc(threads, func(t report.Thread) bool { return t.FrameAtFault() >= 0 })
	if chosen < 0 {
		chosen = slices.IndexFunc(threads, func(t report.Thread) bool { return t.TID != 0 && t.TID == verdict.TID })
	}
	if groups := digest.Groups(threads); chosen >= 0 {
		stop.Thread = threads[chosen]
	} else if len(groups) > 0 {
		digest.SortByInterest(groups)
		stop.Thread = *groups[0].First()
	}
	if verdict.Kind == model.VerdictCrash {
		stop.Reason, stop.Exception = model.StopUnhandled, &model.Exception{Type: verdict.Signal, Message: verdict.Summary}
		if verdict.Signal == "" {
			stop.Exception.Type = "crash"
		}
	}
	return stop
}

// Key is the tid, where that names one thread.
func (p *Program) Key(thread *report.Thread) int64 {
	return p.keys[threadIDs{thread.TID, thread.ID}]
}

// Threads lists the threads with their frames.
func (p *Program) Threads() ([]report.Thread, error) { return p.Triage.Threads, nil }

// Thread returns one of them.
func (p *Program) Thread(key int64) (report.Thread, error) {
	index, found := p.indexes[key]
	if !found {
		return report.Thread{}, fmt.Errorf("there is no thread %d", key)
	}
	return p.Triage.Threads[index], nil
}

// Scope returns the variables of a thread's frame.
func (p *Program) Scope(key int64, frame int) (debugger.Scope, error) {
	thread, err := p.Thread(key)
	if err != nil {
		return nil, err
	}
	if frame < 0 || frame >= len(thread.Frames) {
		return scope(nil), nil
	}
	locals, err := p.Locals(p.indexes[key], frame)
	var members scope
	for _, local := range locals {
		members = append(members, debugger.Member{Name: local.Name, Role: local.Role, Read: func() debugger.Value { return debugger.NewValue(p.Values(), local) }})
	}
	return members, err
}

type scope []debugger.Member

func (s scope) Variables() ([]debugger.Member, error) { return s, nil }

func (scope) Global(string) (debugger.Value, bool) { return debugger.Value{}, false }
