package text

import (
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
	for i := range answer.Locks {
		switch lock := &answer.Locks[i]; {
		case lock.Kind.IsThread(): // its cycle has said it all
		case len(lock.Blocked) > 0:
			p.contendedLock(lock)
		case lock.Owner != nil:
			held.row(plain.of(digest.Owner(lock.Owner.ThreadRef)), plain.of(lock.Name()), faint.of(lock.Owner.At))
		}
	}
	for _, waiters := range waitersByPlace(answer.Locks) {
		awaited.row(plain.of(digest.Title(waiters.threads)), plain.of(waiters.lock.Name()), faint.of(waiters.at))
	}
	p.titledTable("Held, with no thread blocked", &held)
	unsure := table{indent: "  "}
	for _, thread := range answer.MayHoldMore {
		unsure.row(plain.of(thread.Label()))
	}
	p.titledTable("May hold unlisted locks in running compiled code, with no thread blocked", &unsure)
	p.titledTable("Waiting for a signal", &awaited)
	for i := range answer.Threads {
		p.group(&digest.Group{Threads: []*report.Thread{&answer.Threads[i]}}, digest.View{Brief: true, Most: digest.MostRowsAtFault})
	}
}

func (p *Printer) deadlocks(deadlocks []report.Deadlock) {
	for _, cycle := range deadlocks {
		rows := table{indent: "  ", widest: widestName}
		for _, step := range (digest.Overview{}).Steps(cycle) {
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
	} else {
		rows.row(plain.of("held by"), faint.of("no thread on record"))
	}
	var blocked placedUsers
	for _, user := range lock.Blocked {
		blocked.add(lock.LockID, user)
	}
	for _, users := range blocked.list {
		rows.row(plain.of("blocks"), plain.of(digest.Title(users.threads)), faint.of(users.at))
	}
	p.titledTable(lock.Name(), &rows)
}

// usersAt is the threads that wait at one place, for one lock or for one each of the same class.
type usersAt struct {
	lock    report.LockID
	at      string
	threads []*report.Thread
}

type placedUsers struct {
	list    []*usersAt
	byPlace map[[2]string]*usersAt
}

func (placed *placedUsers) add(lock report.LockID, user report.LockUser) {
	if user.Timed {
		user.At += ", with a time limit"
	}
	key := [2]string{lock.Class + lock.MirrorOf, user.At}
	users := placed.byPlace[key]
	if users == nil {
		if placed.byPlace == nil {
			placed.byPlace = map[[2]string]*usersAt{}
		}
		users = &usersAt{lock: lock, at: user.At}
		placed.byPlace[key], placed.list = users, append(placed.list, users)
	}
	if users.lock != lock {
		users.lock.Address = 0
	}
	users.threads = append(users.threads, &report.Thread{Name: user.Name, ID: user.ID, TID: user.TID, Main: user.Main})
}

func waitersByPlace(locks []report.Lock) []*usersAt {
	var placed placedUsers
	for i := range locks {
		for _, user := range locks[i].Waiting {
			placed.add(locks[i].LockID, user)
		}
	}
	return placed.list
}
