package soft

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"corewalk/internal/debugger/sdb"
	"corewalk/internal/memo"
	"corewalk/internal/model"
)

var errNoFrame = errors.New("the thread has no such frame")

// suspension holds what is known of the suspended program, which is true until it resumes.
type suspension struct {
	frames  map[sdb.ObjectID][]sdb.Frame
	threads map[int64]sdb.ObjectID
	// atStatement is the thread that has stopped at the start of a statement.
	atStatement sdb.ObjectID
	// stackLost is a thread of which only the youngest method is known; see Session.awaitSuspended.
	stackLost sdb.ObjectID
	// singleStepped is where steppedThread has stopped, if Mono has yet to look for breakpoints there.
	singleStepped      spot
	steppedThread      int64
	exception, thrower sdb.ObjectID
}

func newSuspension() *suspension {
	return &suspension{frames: map[sdb.ObjectID][]sdb.Frame{}, threads: map[int64]sdb.ObjectID{}}
}

func (s *Session) frames(thread sdb.ObjectID) ([]sdb.Frame, error) {
	return memo.Try(s.suspension.frames, thread, func() ([]sdb.Frame, error) { return s.conn.Frames(thread) })
}

// threadID returns a thread's ManagedThreadId. The agent's own ids differ between AppDomains.
func (s *Session) threadID(thread sdb.ObjectID) (int64, error) {
	return memo.Try(s.threadIDs, thread, func() (int64, error) {
		object, failure := s.newObjects().expander.Read(model.Reference(model.Ref(thread)))
		return object.Field("internalthread").Int("managedid"), failure()
	})
}

// Threads lists the managed threads without their frames. It also works while the program runs.
func (s *Session) Threads() ([]*model.Thread, error) {
	if s.end != nil {
		return nil, ErrEnded
	}
	objects, err := s.conn.Threads()
	if err != nil {
		return nil, err
	}
	var threads []*model.Thread
	for _, object := range objects {
		thread, err := s.describeThread(object, false)
		if refused(err) { // it has just ended
			continue
		} else if err != nil {
			return nil, err
		}
		if s.suspension.threads[thread.ID] == 0 {
			s.suspension.threads[thread.ID] = object
		}
		threads = append(threads, thread)
	}
	slices.SortFunc(threads, func(a, b *model.Thread) int { return cmp.Compare(a.ID, b.ID) })
	return threads, nil
}

// Thread returns a thread with its frames. Its key is its ID.
func (s *Session) Thread(key int64) (*model.Thread, error) {
	object, err := s.threadObject(key)
	if err != nil {
		return nil, err
	}
	return s.describeThread(object, true)
}

func (s *Session) threadObject(key int64) (sdb.ObjectID, error) {
	if err := s.mustBeStopped(); err != nil {
		return 0, err
	}
	if s.suspension.threads[key] == 0 {
		if _, err := s.Threads(); err != nil {
			return 0, err
		}
	}
	if s.suspension.threads[key] == 0 {
		return 0, fmt.Errorf("there is no thread %d", key)
	}
	return s.suspension.threads[key], nil
}

// mainThread is the ManagedThreadId of the thread that started the runtime.
const mainThread = 1

func (s *Session) describeThread(object sdb.ObjectID, withFrames bool) (*model.Thread, error) {
	id, idErr := s.threadID(object)
	name, nameErr := s.conn.ThreadName(object)
	state, stateErr := s.conn.ThreadState(object)
	if err := cmp.Or(idErr, nameErr, stateErr); err != nil {
		return &model.Thread{Err: err}, err
	}
	if name == "" && id == mainThread {
		name = "main"
	}
	thread := &model.Thread{ID: id, Name: name, State: stateOf(state), Daemon: state&sdb.Background != 0}
	if !withFrames {
		return thread, nil
	}
	frames, err := s.frames(object)
	for _, frame := range frames {
		var m *method
		if m, err = s.methodInfo(frame.Method); err != nil {
			break
		}
		described := m.frame(m.pointAt(frame.Offset))
		if described.NativeMethod = frame.Native; frame.Native {
			described.Offset = nil
		}
		thread.Frames = append(thread.Frames, &described)
	}
	if err != nil {
		thread.Err = err
	} else if object == s.suspension.stackLost {
		thread.Err = errStackLost
		thread.Frames[0].Line, thread.Frames[0].Column = 0, 0
	}
	if thread.State == model.StateRunning && (len(frames) == 0 || frames[0].Native) {
		thread.State = model.StateNative
	}
	return thread, unlessRefused(err)
}

func stateOf(state sdb.ThreadState) model.ThreadState {
	switch {
	case state&sdb.Unstarted != 0:
		return model.StateNew
	case state&sdb.Stopped != 0:
		return model.StateTerminated
	case state&sdb.WaitSleepJoin != 0:
		return model.StateWaiting
	default:
		return model.StateRunning
	}
}

// busiestThread chooses the thread to show at a pause: the first that runs the program's own code,
// or else the first that has any frames.
func (s *Session) busiestThread() (sdb.ObjectID, error) {
	threads, err := s.Threads()
	if err != nil {
		return 0, err
	}
	var best sdb.ObjectID
	bestScore := -1
	for _, listed := range threads {
		thread, err := s.Thread(listed.ID)
		if unlessRefused(err) != nil {
			return 0, err
		}
		score := min(len(thread.Frames), 1)
		if score > 0 && thread.State == model.StateRunning {
			score++
		}
		if score > bestScore {
			best, bestScore = s.suspension.threads[listed.ID], score
		}
	}
	if best == 0 {
		return 0, errors.New("the program has no threads")
	}
	return best, nil
}

// OwnFrame returns the index of a thread's youngest frame that is outside Mono's libraries, or else zero.
func (s *Session) OwnFrame(key int64) int {
	thread, err := s.threadObject(key)
	for frame := 0; err == nil; frame++ {
		var at position
		if at, err = s.position(thread, frame); err == nil && !s.inFramework(at.method.assembly) && at.offset >= 0 {
			return frame
		}
	}
	return 0
}

// assembliesOf lists what the AppDomain of a frame has loaded.
func (s *Session) assembliesOf(thread sdb.ObjectID, frame int) ([]*assembly, error) {
	domain, err := s.conn.Domain(thread, s.suspension.frames[thread][frame].ID)
	if err != nil {
		return nil, err
	}
	ids, err := s.conn.Assemblies(domain)
	if err != nil {
		return nil, err
	}
	return askEach(ids, s.assemblyInfo)
}
