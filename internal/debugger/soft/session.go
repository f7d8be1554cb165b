// Package soft debugs a live Mono program through its soft debugger agent.
//
// A Session belongs to one goroutine. While the program runs, that goroutine must call Poll whenever
// Ready says so: the program waits each time that it loads code in which a breakpoint may lie.
package soft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"corewalk/internal/debugger/sdb"
	"corewalk/internal/model"
)

// Patience is how long an agent may take to answer. It has to outlast a collection of a large heap.
const Patience = 15 * time.Second

// Errors for a request that the program's state rules out.
var (
	ErrRunning = errors.New("the program is running; pause it first")
	ErrEnded   = errors.New("the program has ended")
)

// Event is news from the program. One field is set.
type Event struct {
	Stop *model.Stop
	// Changed is a breakpoint that has found new places.
	Changed *model.Breakpoint
	End     *End
}

// End says how a program ended.
type End struct {
	ExitCode int
	// Err is set if it was killed, or contact with it was lost.
	Err error
}

// Session is a program under the debugger. It starts out stopped.
type Session struct {
	launch         *Program // nil if attached
	patience       time.Duration
	breakpoints    []*breakpoint
	lastBreakpoint int
	catches        Catches
	run
}

// run is the part of a session that a restart replaces.
type run struct {
	*mirror
	child *child
	// program is the catalog of a launched program, which is known before it is loaded.
	program *catalog

	loaded []*assembly
	// classes lists those that have run, and seen indexes it.
	classes           []sdb.TypeID
	seen              map[sdb.TypeID]bool
	watch             classWatch
	thrown, unhandled sdb.Request
	lastUnhandled     sdb.ObjectID
	threadIDs         map[sdb.ObjectID]int64

	started, stopped bool
	// toldOfMisses says that the user has heard that this Mono can miss hits.
	toldOfMisses bool
	suspension   *suspension
	step         *step
	// repeatedHits holds, for a thread, the spot at which a step has just stopped it; see Session.expectRepeatedHit.
	repeatedHits map[int64]spot
	// waiting holds what other threads ran into while the first was stopping. They get their turn at a resume.
	waiting []sdb.EventSet
	news    []Event
	death   *sdb.Event
	end     *End
}

// Attach connects to the agent of a Mono that was started with --debugger-agent=…,server=y.
func Attach(ctx context.Context, address string, patience time.Duration) (*Session, error) {
	dialer := net.Dialer{Timeout: patience}
	peer, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("can't reach a debugger agent (was Mono started with --debugger-agent=transport=dt_socket,server=y,address=%s?): %w", address, err)
	}
	s := &Session{patience: patience, catches: Catches{Unhandled: true}}
	if err := s.begin(ctx, peer); err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return s, nil
}

// Launch starts a program, and holds it before its first instruction.
func Launch(ctx context.Context, program Program, patience time.Duration) (*Session, error) {
	s := &Session{launch: &program, patience: patience, catches: Catches{Unhandled: true}}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Restart ends a launched program and starts it again, with the same breakpoints. Args that are not
// nil replace its arguments.
func (s *Session) Restart(ctx context.Context, args []string) error {
	if s.launch == nil {
		return errors.New("corewalk did not start this program, so it can't start it again")
	}
	s.Close()
	if args != nil {
		s.launch.Args = args
	}
	return s.start(ctx)
}

func (s *Session) start(ctx context.Context) error {
	program, err := s.launch.catalog()
	if err != nil {
		return err
	}
	child, peer, err := s.launch.start(ctx, 2*s.patience)
	if err != nil {
		return err
	}
	s.run = run{mirror: s.mirror, child: child, program: program}
	if err := s.begin(ctx, peer); err != nil {
		child.kill()
		s.end = &End{Err: err}
		return err
	}
	return nil
}

func (s *Session) begin(ctx context.Context, peer net.Conn) error {
	defer context.AfterFunc(ctx, func() { _ = peer.Close() })()
	conn, err := sdb.Open(peer, s.patience)
	if err != nil {
		return err
	}
	s.mirror, s.suspension = newMirror(conn), newSuspension()
	s.seen, s.threadIDs, s.repeatedHits = map[sdb.TypeID]bool{}, map[sdb.ObjectID]int64{}, map[int64]spot{}
	if s.program != nil {
		s.catalogs[s.program.mvid] = s.program
	}
	if err := s.subscribe(); err != nil {
		s.Close()
		return err
	}
	return nil
}

func (s *Session) subscribe() error {
	start, err := s.awaitStart()
	if err != nil {
		return err
	}
	s.stopped = true
	if _, err := s.conn.SuspendOn(sdb.AssemblyLoad); err != nil {
		return err
	}
	// Only an agent that has let its program run (suspend=n) answers by telling of what is loaded.
	// Its first event is no guide: before 6.12 it denies having suspended the program.
	if err = s.pump(); err == nil && len(s.loaded) > 0 {
		s.started, err = true, s.conn.Suspend()
	}
	_, typesErr := s.conn.Notify(sdb.TypeLoad)
	_, threadsErr := s.conn.Notify(sdb.ThreadDeath)
	_, breakErr := s.conn.SuspendOn(sdb.UserBreak)
	if err := cmp.Or(err, typesErr, threadsErr, breakErr, s.Catch(s.catches)); err != nil {
		return err
	}
	assemblies, err := s.conn.Assemblies(start.Events[0].Domain)
	for _, id := range assemblies {
		err = cmp.Or(err, s.assemblyLoaded(id))
	}
	err = cmp.Or(err, s.pump())
	for _, b := range s.breakpoints {
		b.binding, b.hits = newBinding(), 0
		err = cmp.Or(err, s.bindEverywhere(b))
	}
	s.news = nil
	return err
}

func (s *Session) awaitStart() (sdb.EventSet, error) {
	timeout := time.After(s.patience)
	for {
		if sets := s.conn.TakeEvents(); len(sets) > 0 {
			if sets[0].Events[0].Kind != sdb.VMStart {
				return sdb.EventSet{}, errors.New("the debugger agent did not begin by announcing its program")
			}
			s.waiting = sets[1:]
			return sets[0], nil
		}
		if err := s.conn.Err(); err != nil {
			return sdb.EventSet{}, err
		}
		select {
		case <-s.conn.Ready():
		case <-timeout:
			return sdb.EventSet{}, fmt.Errorf("the debugger agent has not announced its program within %v", s.patience)
		}
	}
}

// Close ends a launched program. It leaves an attached one running, with no breakpoints.
func (s *Session) Close() {
	if s.child != nil {
		s.child.kill()
	} else if s.end == nil {
		// A thread on its way to a stop would otherwise suspend the program after the goodbye. An agent
		// that can't be told has lost its connection, and lets the program go by itself.
		_, _ = s.conn.Suspend(), s.conn.Dispose()
	}
	s.conn.Close()
	if s.end == nil {
		s.end = &End{}
	}
}

// Version returns that of the program's Mono.
func (s *Session) Version() string {
	version, _, _ := strings.Cut(strings.TrimPrefix(s.conn.Runtime, "mono "), " ")
	return version
}

// PID returns the process id of a launched program, and otherwise zero.
func (s *Session) PID() int {
	if s.child == nil {
		return 0
	}
	return s.child.cmd.Process.Pid
}

// Started reports whether any of the program has run.
func (s *Session) Started() bool { return s.started }

// Ended reports whether the program is gone, or out of reach.
func (s *Session) Ended() bool { return s.end != nil }

func (s *Session) over() bool { return s.end != nil || s.death != nil }

// Entry returns the location of a launched program's Main.
func (s *Session) Entry() (Location, error) {
	if s.program == nil {
		return Location{}, errors.New("the program's Main is not known; set a breakpoint and continue")
	}
	r, entry := s.program.image.Reader(), s.program.image.EntryPoint
	name := strings.Trim(r.MethodDef(entry).Name, "<>") // <Main> awaits an async Main
	l := Location{text: name, owner: ownerNames(r.TypePath(r.Owner(entry))), method: name}
	return l, r.Err()
}

// Locations lists the program's own methods and source files, for completion.
func (s *Session) Locations() []string {
	var all []string
	if s.program != nil {
		all = s.program.locations()
	}
	for _, a := range s.loaded {
		if a.catalog != nil && a.catalog != s.program && !s.inFramework(a) {
			all = append(all, a.catalog.locations()...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Find returns the places that a location means in the assemblies whose files are on this machine.
func (s *Session) Find(l Location) []model.Frame {
	b := &breakpoint{location: l, binding: newBinding()}
	b.plan(s.program, false)
	for _, a := range s.loaded {
		b.plan(a.catalog, s.inFramework(a))
	}
	return b.places
}
