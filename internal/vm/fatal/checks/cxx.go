package checks

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/fatal/cxx"
	"corewalk/internal/vm/fatal/scene"
)

// readLibstdcxx reads an assertion of _GLIBCXX_ASSERTIONS. It is printed and not kept, but its parts are constants in the caller's code.
func readLibstdcxx(s *scene.Scene) *model.Failure {
	printer := s.Find(func(i int) bool {
		return s.Runs(i, "std::__glibcxx_assert_fail", "std::__replacement_assert") || s.IsNamelessWith(i, "%s:%d: %s: Assertion '%s' failed.")
	})
	if printer < 0 || printer+1 == len(s.Frames) {
		return nil
	}
	s.Blame(printer+1, cxx.IsMachinery)
	failure := &model.Failure{Kind: model.FailureCheck, Type: "libstdc++"}
	s.Crash.Cause = model.CauseAssertion
	args := s.ConstantArguments(printer + 1)
	if file, function, condition := s.CString(args[0]), s.CString(args[2]), s.CString(args[3]); file != "" && function != "" && condition != "" {
		failure.Text, failure.Type = condition, cmp.Or(memberOf(function), failure.Type)
		s.Crash.Message = fmt.Sprintf("%s:%d: %s: Assertion '%s' failed.", file, uint32(args[1]), function, condition)
	}
	return failure
}

var (
	templateArguments = regexp.MustCompile(`<[^<>()]*>`)
	calledName        = regexp.MustCompile(`(std::[\w:]+::(\w+|operator\(\)|operator[^ (]+))\(`)
)

// memberOf returns such as "std::vector::operator[]" for the whole signature of a function.
func memberOf(signature string) string {
	for templateArguments.MatchString(signature) {
		signature = templateArguments.ReplaceAllString(signature, "")
	}
	if found := calledName.FindStringSubmatch(signature); found != nil {
		return strings.ReplaceAll(found[1], "__cxx11::", "")
	}
	return ""
}

// glogLine matches a fatal message with its prefix: the date and time, the thread, the file and the line.
var glogLine = regexp.MustCompile(`F\d{4,8} \d\d:\d\d:\d\d\.\d{6} +\w+ ([^\s:]+):(\d+)\] ([^\x00]*)`)

// readGlog reads a CHECK or LOG(FATAL). glog formats the first one into a variable, in case memory has run out.
func readGlog(s *scene.Scene) *model.Failure {
	const mostSearched = 16 << 20
	fatal := s.Find(func(i int) bool {
		return prefix.Any(s.Name(i), "google::LogMessage::Fail", "google::LogMessageFatal::")
	})
	if fatal < 0 {
		return nil
	}
	s.Blame(fatal, func(call *model.Frame) bool { return strings.HasPrefix(call.Function, "google::LogMessage") })
	failure := &model.Failure{Kind: model.FailureLogged}
	s.Crash.Cause = model.CauseAssertion
	for _, variables := range s.Module(fatal).Data() {
		for start, piece := range s.Memory.Search().Pieces(mem.Span(variables.Start, min(variables.Size(), mostSearched))) {
			for _, at := range glogLine.FindAllIndex(piece, -1) { // one copy is cut short
				if parts := glogLine.FindStringSubmatch(s.CString(start + mem.Addr(at[0]))); parts != nil && len(strings.TrimSpace(parts[3])) > len(failure.Text) {
					failure.File, failure.Text = parts[1], strings.TrimSpace(parts[3])
					failure.Line, _ = strconv.Atoi(parts[2])
					s.Crash.Message = fmt.Sprintf("%s:%d: %s", failure.File, failure.Line, failure.Text)
				}
			}
		}
	}
	return failure
}
