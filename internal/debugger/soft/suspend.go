package soft

import (
	"errors"
	"time"

	"corewalk/internal/debugger/sdb"
)

var errStackLost = errors.New("this thread stopped just as another was resumed, and Mono then keeps no stack for it")

// awaitSuspended waits until the thread that raised an event can be looked at. A thread sends its event before
// it suspends itself, and the agent does not wait for that if an earlier stop found the thread in native code.
// The resume after that stop can also erase the registers that it has just saved. Only the method is then known.
func (s *Session) awaitSuspended(event sdb.Event) error {
	const pollInterval = time.Millisecond
	for deadline := time.Now().Add(s.patience); ; time.Sleep(pollInterval) {
		delete(s.moment.frames, event.Thread)
		frames, err := s.frames(event.Thread)
		if err != nil {
			return unlessRefused(err)
		}
		if len(frames) == 0 {
			if event.Method != 0 {
				s.moment.frames[event.Thread], s.moment.stackLost = []sdb.Frame{{Method: event.Method, Offset: -1}}, event.Thread
			}
			return nil
		}
		_, err = s.conn.Domain(event.Thread, frames[0].ID)
		if !errors.Is(err, sdb.ErrNotSuspended) && !errors.Is(err, sdb.ErrInvalidFrame) || time.Now().After(deadline) {
			return unlessRefused(err)
		}
	}
}
