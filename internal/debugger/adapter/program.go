package adapter

import (
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/soft"
	"corewalk/internal/report"
)

// stopped is a program that can be looked at. Threads are named by their Key.
type stopped interface {
	// Threads lists the threads, perhaps without their frames.
	Threads() ([]report.Thread, error)
	// Thread returns a thread with its frames.
	Thread(key int64) (report.Thread, error)
	// Scope returns the names that a thread's frame can see, until the program resumes.
	Scope(key int64, frame int) (debugger.Scope, error)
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
