package soft

import (
	"cmp"
	"slices"

	"corewalk/internal/debugger/sdb"
	"corewalk/internal/model"
)

// Catches say which exceptions stop the program.
type Catches struct {
	Unhandled bool
	// Thrown stops at every throw, or if there are Types, at those of these classes and their subclasses.
	Thrown bool
	Types  []string
}

// Catches returns which exceptions stop the program.
func (s *Session) Catches() Catches { return s.catches }

// Catch chooses which exceptions stop the program. At first, unhandled ones do.
func (s *Session) Catch(catches Catches) error {
	s.catches = catches
	if s.over() {
		return nil
	}
	return cmp.Or(
		s.watchExceptions(&s.thrown, catches.Thrown || catches.Unhandled && s.missesUnhandled(), true),
		s.watchExceptions(&s.unhandled, catches.Thrown || catches.Unhandled, false))
}

func (s *Session) watchExceptions(request *sdb.Request, wanted, caught bool) (err error) {
	if wanted && request.ID == 0 {
		*request, err = s.conn.SuspendOn(sdb.Exception, sdb.Thrown(caught))
	} else if !wanted {
		*request, err = sdb.Request{}, s.conn.Clear(*request)
	}
	return err
}

func (s *Session) atException(event sdb.Event) (*model.Stop, error) {
	unhandled := event.Request == s.unhandled.ID
	if event.Request == s.thrown.ID && s.missesUnhandled() {
		var err error
		if unhandled, err = s.escapesThread(event); err != nil {
			return nil, err
		}
	}
	if !unhandled && !s.catches.Thrown {
		return nil, nil
	}
	// Mono reports an unhandled exception when it is thrown, and again when it ends the program.
	if unhandled && event.Exception == s.lastUnhandled || !unhandled && event.Request != s.thrown.ID {
		return nil, nil
	}
	class, err := s.conn.TypeOf(event.Exception)
	if err != nil {
		return nil, err
	}
	name, err := s.typeName(class)
	if err != nil {
		return nil, err
	}
	stop := &model.Stop{Reason: model.StopUnhandled, Exception: &model.Exception{Type: name.String()}}
	// An aborted thread ends quietly, and the program goes on.
	if !unhandled || !s.catches.Unhandled || stop.Exception.Type == "System.Threading.ThreadAbortException" {
		if wanted, err := s.catchesThrown(class); !wanted {
			return nil, err
		}
		stop.Reason = model.StopThrown
	}
	if unhandled {
		s.lastUnhandled = event.Exception
	}
	s.suspension.exception, s.suspension.thrower = event.Exception, event.Thread
	exception, _ := s.newObjects().expander.Node(model.Reference(model.Ref(event.Exception))).Exception() // the stop needs no message
	stop.Exception.Message = exception.Message
	return stop, nil
}

// escapesThread reports whether it is certain that no frame of a started thread will catch an exception.
func (s *Session) escapesThread(event sdb.Event) (bool, error) {
	if id, err := s.threadID(event.Thread); err != nil || id == mainThread {
		return false, err
	}
	frames, framesErr := s.frames(event.Thread)
	class, classErr := s.conn.TypeOf(event.Exception)
	lineage, lineageErr := s.lineage(class)
	if err := cmp.Or(framesErr, classErr, lineageErr); err != nil {
		return false, err
	}
	var oldest *method
	for i, frame := range frames {
		m, methodErr := s.methodInfo(frame.Method)
		handlers, handlersErr := s.handlersOf(frame.Method)
		if err := cmp.Or(methodErr, handlersErr); err != nil {
			return false, err
		}
		// The runtime catches what leaves a static constructor, or a call that it made itself.
		if m.Name == ".cctor" || frame.Native && i > 0 || slices.ContainsFunc(handlers, func(h sdb.Handler) bool {
			return (frame.Offset < 0 || h.Start <= frame.Offset && frame.Offset <= h.End) && (h.Catches == 0 || slices.Contains(lineage, h.Catches))
		}) {
			return false, nil
		}
		oldest = m
	}
	return oldest != nil && oldest.FullName() == "System.Threading.ThreadHelper.ThreadStart", nil
}

func (s *Session) catchesThrown(class sdb.TypeID) (bool, error) {
	if !s.catches.Thrown || len(s.catches.Types) == 0 {
		return s.catches.Thrown, nil
	}
	lineage, err := s.lineage(class)
	for _, ancestor := range lineage {
		name, err := s.typeName(ancestor)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(s.catches.Types, func(wanted string) bool { return endsWith(ownerNames(name.Path), splitNames(wanted)) }) {
			return true, nil
		}
	}
	return false, err
}
