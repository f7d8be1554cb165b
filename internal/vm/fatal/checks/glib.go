package checks

import (
	"regexp"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/fatal/scene"
)

// readGLib reads a g_assert or a g_error. The latter ends in a breakpoint or an abort.
func readGLib(s *scene.Scene) *model.Failure {
	isGLib := func(call *model.Frame) bool { return strings.HasPrefix(call.Module, "libglib-2.0") }
	entry := s.Find(func(i int) bool {
		return isGLib(&s.Calls(i)[0]) && (prefix.Any(s.Name(i), "g_assertion_message") || s.Runs(i, "g_log", "g_log_structured", "g_log_structured_standard"))
	})
	if entry < 0 || entry+1 == len(s.Frames) {
		return nil
	}
	failure := &model.Failure{Kind: model.FailureLogged}
	if strings.HasPrefix(s.Name(entry), "g_log") {
		if s.Crash.Message = messageField(s); s.Crash.Message == "" && s.Runs(entry, "g_log") {
			s.Crash.Message = formattedBy(s, entry)
		}
		failure.Text = s.Crash.Message
	} else if variable, exported := s.Module(entry).Export("__glib_assert_msg"); exported {
		s.Crash.Message = s.CString(s.Memory.Metadata().Reader().Ptr(variable))
		if failure.Text = s.Crash.Message; strings.Contains(failure.Text, "assertion failed") {
			_, condition, _ := strings.Cut(failure.Text, "assertion failed")
			failure.Kind, failure.Text = model.FailureCheck, strings.TrimLeft(condition, ": ")
		}
	}
	s.Blame(entry, isGLib)
	s.Crash.Cause = model.CauseAssertion
	return failure
}

// messageField returns the field MESSAGE of the record that is being logged, which lies in the frame that passed it on.
func messageField(s *scene.Scene) string {
	const key = "MESSAGE\x00"
	logging, word := s.FindRunning("g_log_structured_array"), s.CPU.WordSize
	if logging < 0 {
		return ""
	}
	for slot, name := range s.Memory.Search().Words(s.Extent(logging+1, logging+2)) {
		if s.Module(logging).Contains(name) && string(s.Memory.Search().Peek(mem.Span(name, mem.Offset(len(key))))) == key {
			s.Memory.KeepWhole(mem.Span(slot, 2*word))
			s.Memory.KeepWhole(mem.Span(name, mem.Offset(len(key))))
			return s.CString(s.Memory.Reader().Ptr(slot.Add(word)))
		}
	}
	return ""
}

var conversion = regexp.MustCompile(`%[-+ #0-9.*']*[hlqLjzt]*[a-zA-Z%]`)

// formattedBy returns the message of g_log, at a frame: the text, among those that it and its callees point to,
// which fits the format that it was given. It serves where the program has a handler of its own.
func formattedBy(s *scene.Scene, frame int) string {
	formatAt := s.ConstantArguments(frame + 1)[2]
	format := s.CString(formatAt)
	pieces := conversion.Split(format, -1)
	if len(pieces) == 1 || strings.Join(pieces, "") == "" { // with nothing fixed, any text would fit
		return strings.Join(pieces, "")
	}
	for i := range pieces {
		pieces[i] = regexp.QuoteMeta(pieces[i])
	}
	fitting, err := regexp.Compile(`(?s)^` + strings.Join(pieces, ".*") + `$`)
	if err != nil {
		return ""
	}
	fits := func(addr mem.Addr) bool {
		mapping, _ := s.MappingAt(addr)
		return mapping.Write && s.ModuleAt(addr) == nil && fitting.MatchString(s.Memory.Search().Reader().CString(addr, scene.MaxText))
	}
	for i := range frame {
		for value := range s.Frames[i].Regs.Values() {
			if fits(value) {
				return s.CString(value)
			}
		}
	}
	for slot, value := range s.Memory.Search().Words(s.Extent(0, frame)) {
		if fits(value) && s.KeepPointer(slot) {
			return s.CString(value)
		}
	}
	return ""
}
