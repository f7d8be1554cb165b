package soft

import (
	"errors"
	"slices"
	"strings"
	"time"

	"corewalk/internal/debugger/sdb"
	"corewalk/internal/model"
)

// noteLimits says at a stop where Mono may not have done what was asked.
func (s *Session) noteLimits(stop *model.Stop, thread sdb.ObjectID) error {
	note := func(text string) { stop.Problem = strings.TrimSpace(stop.Problem + " " + text) }
	if step := s.step; stop.Reason == model.StopStep && step != nil {
		at, err := s.position(thread, 0)
		if err != nil {
			return err
		}
		if step.depth == Into && len(step.breakpoints) > 0 {
			note("Mono can't step into calls from there, so this step passed over any.")
		}
		if step.depth != Out && step.from.method.isAsyncFromMCS() && at.method != step.from.method && at.height < step.from.height {
			note("The async method has returned or awaits. With an .mdb file, a step can't follow an await: set a breakpoint after it.")
		}
	}
	if s.missesHits() && !s.toldOfMisses && stop.Reason == model.StopBreakpoint {
		threads, err := s.conn.Threads()
		if err != nil {
			return err
		}
		// The finalizer's thread starts by itself, and may not be listed yet.
		threads = slices.DeleteFunc(threads, func(other sdb.ObjectID) bool {
			name, _ := s.conn.ThreadName(other) // one that has ended has none
			return name == "Finalizer"
		})
		if s.toldOfMisses = len(threads) > 1; s.toldOfMisses {
			note("Hits may be missed: before 6.12, Mono lets a thread pass a breakpoint just as another one stops.")
		}
	}
	return nil
}

// missesHits reports whether the agent is older than that of Mono 6.12.
func (s *Session) missesHits() bool { return s.conn.Minor < 57 }

// isAsyncFromMCS knows the state machines of the compiler that writes .mdb files, which have no record of awaits.
func (m *method) isAsyncFromMCS() bool {
	return m.Name == "MoveNext" && strings.Contains(m.Class.String(), ">c__async")
}

var errStackLost = errors.New("this thread stopped just as another was resumed, and Mono then keeps no stack for it")

// awaitSuspended waits until the thread that raised an event can be looked at. A thread sends its event before
// it suspends itself, and the agent does not wait for that if an earlier stop found the thread in native code.
// The resume after that stop can also erase the registers that it has just saved. Only the method is then known.
func (s *Session) awaitSuspended(event sdb.Event) error {
	const pollInterval = time.Millisecond
	for deadline := time.Now().Add(s.patience); ; time.Sleep(pollInterval) {
		delete(s.suspension.frames, event.Thread)
		frames, err := s.frames(event.Thread)
		if err != nil {
			return unlessRefused(err)
		}
		if len(frames) == 0 {
			if event.Method != 0 {
				s.suspension.frames[event.Thread], s.suspension.stackLost = []sdb.Frame{{Method: event.Method, Offset: -1}}, event.Thread
			}
			return nil
		}
		_, err = s.conn.Domain(event.Thread, frames[0].ID)
		if !errors.Is(err, sdb.ErrNotSuspended) && !errors.Is(err, sdb.ErrInvalidFrame) || time.Now().After(deadline) {
			return unlessRefused(err)
		}
	}
}

// missesUnhandled reports whether the agent takes an exception that ends a started thread, and with
// it the program, for one that is caught. That of Mono 6.8 does; those of 5.14 and 6.12 don't.
func (s *Session) missesUnhandled() bool { return s.conn.Minor > 46 && s.conn.Minor < 57 }
