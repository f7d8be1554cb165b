package text

import (
	"slices"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// Locks prints the deadlocks, the contended locks with their owners' stacks, and a line for each other lock.
func (p *Printer) Locks(answer *report.Locks) {
	p.target(answer.Target, counted(len(answer.Locks), "lock"))
	p.paragraph()
	switch holder := answer.WaitingHolder; {
	case len(answer.Deadlocks) > 0:
		p.line(alarm.of(counted(len(answer.Deadlocks), "deadlock")))
		p.deadlocks(answer.Deadlocks)
	case answer.CarriersPinned != "":
		p.line(alarm.f("No cycle of locks shows, but %s", answer.CarriersPinned))
	case len(answer.Gaps) > 0:
		p.line(warning.of("A deadlock can't be ruled out, though none shows in what could be read"))
	case len(answer.Abandoned) > 0:
		p.line(alarm.of("No cycle of locks, but a lock whose owner has ended blocks for good"))
	case holder != nil:
		p.line(warning.f("No cycle of locks, but %s blocks others while it waits with no time limit. If it waits for them, that is a deadlock too.", holder.Label()))
	default:
		p.line(good.of("No deadlock"))
		if answer.Target.Runtime == nil {
			p.line(faint.of("That is of the locks of native code. Those of another runtime, such as Python's or Go's, are not read."))
		}
	}
	held, awaited := table{indent: "  ", widest: widestName}, table{indent: "  ", widest: widestName}
	var holders, waiters []lockUser
	for i := range answer.Locks {
		lock := &answer.Locks[i]
		waiters = append(waiters, usersOf(lock.LockID, lock.Waiting)...)
		switch {
		case lock.Kind.IsThread(): // its deadlock already shows it
		case len(lock.Blocked) > 0:
			p.contendedLock(lock)
		case lock.Owner != nil && lock.Owner.Ended:
			held.row(plain.of(digest.Owner(lock.Owner.ThreadRef)), plain.of(lock.Name()), faint.of(lock.Owner.At))
		case lock.Owner != nil:
			holders = append(holders, usersOf(lock.LockID, []report.LockUser{*lock.Owner})...)
		default:
			holders = append(holders, usersOf(lock.LockID, lock.Readers)...)
		}
	}
	eachPlace(holders, func(threads, lock, at string) { held.row(plain.of(threads), plain.of(lock), faint.of(at)) })
	eachPlace(waiters, func(threads, lock, at string) { awaited.row(plain.of(threads), plain.of(lock), faint.of(at)) })
	p.titledTable("Held, with no thread blocked", &held)
	listSection(p, "May hold unlisted locks in running compiled code, with no thread blocked", answer.MayHoldMore,
		func(thread report.ThreadRef) []span { return []span{plain.of(thread.Label())} })
	p.titledTable("Waiting for a signal", &awaited)
	for i := range answer.Threads {
		p.group(digest.Single(&answer.Threads[i]), digest.View{Brief: true, MaxRows: digest.MaxRowsAtFault})
	}
}

func (p *Printer) deadlocks(deadlocks []report.Deadlock) {
	for _, cycle := range deadlocks {
		rows := table{indent: "  ", widest: widestName}
		for _, step := range digest.Steps(cycle) {
			rows.row(strong.of(step.Thread), plain.of("waits for "+step.What), plain.of(step.Whose))
		}
		p.paragraph()
		p.table(&rows)
	}
}

func (p *Printer) contendedLock(lock *report.Lock) {
	rows := table{indent: "  ", widest: widestName}
	if lock.Owner != nil {
		rows.row(plain.of("held by"), strong.of(digest.Owner(lock.Owner.ThreadRef)), faint.of(lock.Owner.At))
	} else if len(lock.Readers) == 0 {
		rows.row(plain.of("held by"), faint.of("no thread on record"))
	}
	eachPlace(usersOf(lock.LockID, lock.Readers), func(threads, _, at string) { rows.row(plain.of("read by"), strong.of(threads), faint.of(at)) })
	eachPlace(usersOf(lock.LockID, lock.Blocked), func(threads, _, at string) { rows.row(plain.of("blocks"), plain.of(threads), faint.of(at)) })
	p.titledTable(lock.Name(), &rows)
}

// lockUser is a thread that holds a lock or waits for it.
type lockUser struct {
	lock   report.LockID
	at     string
	thread *report.Thread
}

func usersOf(lock report.LockID, users []report.LockUser) []lockUser {
	return report.Each(users, func(user report.LockUser) lockUser {
		if user.Timed {
			user.At += ", with a time limit"
		}
		return lockUser{lock, user.At, user.Bare()}
	})
}

// eachPlace visits the threads that stand at one place, with one lock or with one each of the same class.
func eachPlace(users []lockUser, visit func(threads, lock, at string)) {
	for _, same := range digest.Partition(users, func(w lockUser) [2]string { return [2]string{w.lock.Class + w.lock.MirrorOf, w.at} }) {
		lock := same[0].lock
		if slices.ContainsFunc(same, func(w lockUser) bool { return w.lock != lock }) {
			lock.Address, lock.Field = 0, ""
		}
		visit(digest.Title(report.Each(same, func(w lockUser) *report.Thread { return w.thread })), lock.Name(), same[0].at)
	}
}
