// Package guard starts every goroutine of corewalk, so that a failure in any of them ends as one line and
// exit code 1, and not as a traceback. Besides bugs, that is a mapped file which shrinks, and a lack of memory.
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

const (
	cutShort    = "a file was cut short, or its disk failed, while it was being read"
	outOfMemory = "out of memory: run corewalk with more memory or a higher ulimit, or on a core or capture on a larger machine"
	bugPrefix   = "internal error: "
	bugSuffix   = " (set COREWALK_TRACEBACK=1 for the details to report)"
	exitFailure = 1
)

// ErrCutShort is the failure to read a page of a mapped file.
var ErrCutShort = errors.New(cutShort)

func wantsTraceback() bool { return os.Getenv("COREWALK_TRACEBACK") != "" }

// failure is a recovered panic.
type failure struct {
	err   error
	stack []byte
}

// Error has the stack, for a test in which Group.Wait panics.
func (f *failure) Error() string { return fmt.Sprintf("%v\n%s", f.err, f.stack) }

// Fail ends the guarded work with an error, from a place that can return none. It does not return.
func Fail(err error) { panic(&failure{err, debug.Stack()}) }

// FailForLackOfMemory ends the guarded work, as a failed allocation does. It does not return.
func FailForLackOfMemory() { Fail(errors.New(outOfMemory)) }

var faultExplainer atomic.Pointer[func(addr uintptr) error]

// ExplainFaults sets the function that gives the error for a memory fault. Where it returns nil, that is ErrCutShort.
func ExplainFaults(explain func(addr uintptr) error) { faultExplainer.Store(&explain) }

func faultError(addr uintptr) error {
	if explain := faultExplainer.Load(); explain != nil {
		return cmp.Or((*explain)(addr), ErrCutShort)
	}
	return ErrCutShort
}

// catch runs work, and returns its panic or memory fault, if any.
func catch(work func()) (caught *failure) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	if wantsTraceback() {
		work()
		return nil
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *failure:
			caught = cause
		case interface{ Addr() uintptr }:
			caught = &failure{faultError(cause.Addr()), debug.Stack()}
		default:
			caught = &failure{fmt.Errorf(bugPrefix+"%v"+bugSuffix, cause), debug.Stack()}
		}
	}()
	work()
	return nil
}

// Run calls work, and turns its panic or memory fault into an error.
func Run(work func() error) (err error) {
	if caught := catch(func() { err = work() }); caught != nil {
		return caught.err
	}
	return err
}

// Go starts a goroutine that nothing waits for. If it fails, the program ends.
func Go(work func()) {
	go func() {
		if caught := catch(work); caught != nil {
			fmt.Fprintf(os.Stderr, "corewalk: %q\n", caught.err)
			os.Exit(exitFailure)
		}
	}()
}

// Group is a sync.WaitGroup that hands a goroutine's panic or memory fault to the one that waits.
type Group struct {
	mutex   sync.Mutex
	changed sync.Cond
	running int
	failed  *failure
}

// Go starts work.
func (g *Group) Go(work func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.running++
	go func() {
		var caught *failure
		defer func() { g.finish(caught) }()
		caught = catch(work)
	}()
}

func (g *Group) finish(caught *failure) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.running--
	if g.failed == nil {
		g.failed = caught
	}
	g.changed.Broadcast()
}

// Wait returns once all work has ended. If any fails, Wait panics at once, since the others may be
// waiting for a lock or a result that is now lost.
func (g *Group) Wait() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.changed.L = &g.mutex
	for g.running > 0 && g.failed == nil {
		g.changed.Wait()
	}
	if g.failed != nil {
		panic(g.failed)
	}
}

// Parallel runs work on count goroutines, each with its index, and waits as Group.Wait does.
func Parallel(count int, work func(index int)) {
	var group Group
	for index := range count {
		group.Go(func() { work(index) })
	}
	group.Wait()
}

// Share divides the indexes below count among that many workers. Each worker calls work once, and ranges over
// the indexes that no other has taken. They end early once ctx is done or any work has returned an error.
func Share(ctx context.Context, workers, count int, work func(indexes iter.Seq[int]) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var taken atomic.Int64
	indexes := func(yield func(int) bool) {
		for {
			if index := int(taken.Add(1) - 1); index >= count || ctx.Err() != nil || !yield(index) {
				return
			}
		}
	}
	Parallel(min(workers, count), func(int) {
		if err := work(indexes); err != nil {
			cancel(err)
		}
	})
	return context.Cause(ctx)
}
