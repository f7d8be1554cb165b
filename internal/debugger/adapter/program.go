package adapter

import (
	"context"
	"fmt"
	"slices"

	"corewalk/internal/debugger/soft"
	"corewalk/internal/inspect"
	"corewalk/internal/lang/expr"
	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// stopped is a program that can be looked at. Threads are named by their Key.
type stopped interface {
	// Threads lists the threads, perhaps without their frames.
	Threads() ([]report.Thread, error)
	// Thread returns a thread with its frames.
	Thread(key int64) (report.Thread, error)
	// Scope returns the names that a thread's frame can see, until the program resumes.
	Scope(key int64, frame int) (expr.Scope, error)
	// Key returns the number by which the other methods know a thread.
	Key(thread *report.Thread) int64
}

// liveProgram is a session as a stopped program.
type liveProgram struct{ *soft.Session }

func (p liveProgram) Threads() ([]report.Thread, error) {
	threads, err := p.Session.Threads()
	return report.Each(threads, report.NewDebuggedThread), err
}

func (p liveProgram) Thread(key int64) (report.Thread, error) {
	thread, err := p.Session.Thread(key)
	if err != nil {
		return report.Thread{}, err
	}
	return report.NewDebuggedThread(thread), nil
}

func (liveProgram) Key(thread *report.Thread) int64 { return thread.ID }

// firstSpareKey lies above every tid.
const firstSpareKey = 1 << 30

// recordedProgram is a core, a pack, a heap dump or a capture of a process, as a stopped program that never runs.
type recordedProgram struct {
	*inspect.Browser
	classes *expr.Classes
	keys    map[threadIDs]int64
	indexes map[int64]int // by key
}

// threadIDs tell a thread from all others: a mounted virtual thread shares its carrier's tid, and a log may have no ids.
type threadIDs struct {
	tid    int
	id     int64
	record report.Addr
}

// openRecorded reads a target's stacks.
func openRecorded(ctx context.Context, spec source.Spec) (*recordedProgram, error) {
	browser, err := inspect.Browse(ctx, spec)
	if err != nil {
		return nil, err
	}
	p := &recordedProgram{Browser: browser, classes: expr.NewClasses(browser.Values()), keys: map[threadIDs]int64{}, indexes: map[int64]int{}}
	for i, thread := range browser.Threads {
		key := int64(thread.TID)
		if _, taken := p.indexes[key]; taken || key <= 0 { // a virtual thread has no tid of its own
			key = firstSpareKey + int64(i)
		}
		p.keys[threadIDs{thread.TID, thread.ID, thread.Address}], p.indexes[key] = key, i
	}
	return p, nil
}

// initialStop selects the thread that crashed, or else the one that a report would show first.
func (p *recordedProgram) initialStop() *report.Stop {
	threads, verdict := p.Browser.Threads, p.Triage.Verdict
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
func (p *recordedProgram) Key(thread *report.Thread) int64 {
	return p.keys[threadIDs{thread.TID, thread.ID, thread.Address}]
}

func (p *recordedProgram) Threads() ([]report.Thread, error) { return p.Browser.Threads, nil }

func (p *recordedProgram) Thread(key int64) (report.Thread, error) {
	index, found := p.indexes[key]
	if !found {
		return report.Thread{}, fmt.Errorf("there is no thread %d", key)
	}
	return p.Browser.Threads[index], nil
}

func (p *recordedProgram) Scope(key int64, frame int) (expr.Scope, error) {
	thread, err := p.Thread(key)
	if err != nil {
		return nil, err
	}
	if frame < 0 || frame >= len(thread.Frames) {
		return &expr.Recorded{Classes: p.classes}, nil
	}
	locals, err := p.Locals(p.indexes[key], frame)
	var members []expr.Member
	for _, local := range locals {
		if local.Name == "" { // an editor needs one, and its address is none that was made up
			local.Name = "@" + p.Values().Node(local.Value).Line(0).Address.String()
		}
		members = append(members, expr.Member{Name: local.Name, Role: local.Role, Read: func() expr.Value { return expr.NewValue(p.Values(), local) }})
	}
	return &expr.Recorded{Classes: p.classes, Locals: members, Class: thread.Frames[frame].Class}, err
}
