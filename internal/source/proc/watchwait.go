package proc

import (
	"cmp"
	"hash/crc32"
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

const (
	// mostRechecks is more than a JVM's checks on a contended monitor in a second. Their interval grows eightfold from 1 ms.
	mostRechecks = 6
	// mostToResume is far more processor time than a thread needs to get back into its wait.
	mostToResume = 5 * time.Millisecond
	// mostStackBytes bounds what is compared of a stack at each glance.
	mostStackBytes = 64 << 10
)

// waitWatch tests the claim that a thread stays in the wait that its snapshot shows.
type waitWatch struct {
	trial
	// waitSPs has the stack pointers at which it can be in that wait: two if the snapshot found it in a signal handler.
	waitSPs []mem.Addr
	top     mem.Addr
	// rechecks says that it waits for a monitor, and so may wake by itself to try again.
	rechecks, signalled bool
	patience            time.Duration

	// used is its processor time at the first glance.
	used time.Duration
	// first is the first glance that found it in that wait, once the pause was over. The rest is as of then.
	first process.Glance
	since time.Time
	stack checksum
}

func (w *watch) newWaitWatch(one *watched) waitWatch {
	if !one.InSystemCall || neverWaits(one.Frames) {
		return waitWatch{}
	}
	wait := waitWatch{trial: pending, top: w.stackTop(one.thread), signalled: one.signalled, patience: one.patience}
	wait.rechecks = one.State == model.StateBlocked && (one.awaited == nil || one.awaited.Lock.Kind == model.LockMonitor)
	for i := range one.stack.Frames {
		if frame := &one.stack.Frames[i]; i == 0 || frame.Interrupted {
			wait.waitSPs = append(wait.waitSPs, w.stackPointerOf(one.thread, i))
		}
	}
	return wait
}

func (wait *waitWatch) see(w *watch, seen process.Glance) {
	if wait.trial != pending {
		return
	}
	asleep := seen.Sleep != ""
	inWait := asleep && slices.Contains(wait.waitSPs, seen.SP)
	signals := wait.signalled
	switch started := !wait.since.IsZero(); {
	case !started && inWait && (seen.SP == wait.waitSPs[len(wait.waitSPs)-1] || !signals):
		wait.first, wait.since = seen, time.Now()
		wait.stack = w.checksum(mem.Range{Start: seen.SP, End: wait.top})
	case !started:
		// One that is not asleep may only be on its way back into the call that the pause broke off.
		wait.used = cmp.Or(wait.used, seen.Used)
		if seen.Used-wait.used > mostToResume || asleep && !inWait && (!signals || seen.SP > slices.Max(wait.waitSPs)) {
			wait.trial = refuted
		}
	case asleep && seen.SP == wait.first.SP && seen.Sleeps == wait.first.Sleeps:
	case wait.rechecks && wait.first.Sleep == process.SleepTimed && seen.Sleeps-wait.first.Sleeps <= mostRechecks &&
		(!asleep || inWait && seen.Sleep == process.SleepTimed):
	case !signals || w.checksum(mem.Range{Start: wait.first.SP, End: wait.top}) != wait.stack:
		// A signal leaves the stack above its handler as it was. A new wait has another deadline or ticket there.
		wait.trial = refuted
	}
	if wait.trial == pending && inWait && !wait.since.IsZero() && time.Since(wait.since) >= wait.patience {
		wait.trial = upheld
	}
}

// checksum stands for the contents of some memory.
type checksum uint32

// checksum reads the running process. What can't be read counts as empty.
func (w *watch) checksum(areas ...mem.Range) (sum checksum) {
	if w.buffer == nil {
		w.buffer = make([]byte, mostStackBytes)
	}
	for _, area := range areas {
		if area.Start < area.End {
			n, _ := w.live.ReadAt(w.buffer[:min(area.Size(), mostStackBytes)], area.Start)
			sum = checksum(crc32.Update(uint32(sum), crc32.IEEETable, w.buffer[:n]))
		}
	}
	return sum
}

// stackPointerOf returns that of a physical frame, or else of the next older one that has any on the thread's stack.
func (w *watch) stackPointerOf(th *thread, frame int) mem.Addr {
	for i := frame; i < len(th.stack.Frames); i++ {
		if sp, known := w.process.CPU.StackPointer(&th.stack.Frames[i].Regs); known {
			return sp
		}
	}
	return w.stackTop(th)
}

// stackTop returns the stack pointer of the oldest frame that has one.
func (w *watch) stackTop(th *thread) mem.Addr {
	for i := range slices.Backward(th.stack.Frames) {
		if sp, known := w.process.CPU.StackPointer(&th.stack.Frames[i].Regs); known {
			return sp
		}
	}
	return 0
}
