package state

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/gc"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type argumentLayout struct {
	Command      mem.Addr `vm:"Arguments::_java_command"`
	Options      mem.Addr `vm:"Arguments::_jvm_args_array"`
	OptionsCount mem.Addr `vm:"Arguments::_num_jvm_args"`
}

const (
	maxOptions      = 10_000
	maxOptionLength = 4096
)

// Program implements vm.StateReader.
func (s *Reader) Program() model.Program {
	collector, _ := gc.KindOf(s.Tables.Flags) // one that is not known is an error of whatever needs it
	program := model.Program{Collector: string(collector), Started: s.started().UTC()}
	if s.Collector != nil {
		program.Heap, program.Collections = s.Collector.Usage(), s.collectionTotals()
	}
	program.UptimeSeconds, program.UptimeFromFileTime = s.uptime()
	var l argumentLayout
	if vmstructs.Bind(s.Tables, &l) == nil {
		program.Main, program.Flags = s.mainProgram(l), s.tuningFlags(l)
	}
	return program
}

// mainProgram returns the main class, jar or source file, without the arguments that follow it.
func (s *Reader) mainProgram(l argumentLayout) string {
	addr, _ := s.Memory.Ptr(l.Command)
	search := s.Memory.Search().Reader()
	command := s.peekText(addr)
	classPath, jar := s.Counters().Addr("java.property.java.class.path"), ""
	if classPath != 0 {
		jar = search.CString(classPath, maxOptionLength)
	}
	main, public := MainOf(command, jar, func() bool { return s.hasSourceOption(l) })
	if main == jar && jar != "" {
		s.Memory.Metadata().Reader().CString(classPath, maxOptionLength) // so that a pack has it too
	}
	s.keepText(addr, public)
	return main
}

// MainOf returns the main class, jar or source file in a launcher's command, and the command up to its end.
// What follows are the program's arguments.
func MainOf(command, classPath string, hasSourceOption func() bool) (main, public string) {
	main, rest, _ := strings.Cut(command, " ")
	if strings.HasSuffix(main, "SourceLauncher") || strings.HasSuffix(main, "com.sun.tools.javac.launcher.Main") {
		source := sourceFile(rest, hasSourceOption())
		return source, main + " " + source
	}
	// The launcher joins the words with spaces, so only the class path tells where a jar's path ends.
	if classPath != "" && strings.HasPrefix(command+" ", classPath+" ") {
		main = classPath
	}
	return main, main
}

// SourceOption begins the option into which the launcher turns --source.
const SourceOption = "-Djdk.internal.javac.source="

// sourceFile returns the file with which a source launcher's words start. Without --source, the
// launcher takes only a name that ends in .java, which tells where one with spaces ends.
func sourceFile(words string, anyName bool) string {
	if stem, _, found := strings.Cut(words+" ", ".java "); found && !anyName {
		return stem + ".java"
	}
	first, _, _ := strings.Cut(words, " ")
	return first
}

// hasSourceOption reports whether the launcher may have been given --source.
func (s *Reader) hasSourceOption(l argumentLayout) bool {
	return slices.ContainsFunc(s.options(l), func(addr mem.Addr) bool {
		option := s.peekText(addr)
		unread := option == "" && s.Process.Kind != model.TargetPack // a pack holds no argument to give away
		return unread || strings.HasPrefix(option, SourceOption)
	})
}

// options returns where the text of each of the VM's options is.
func (s *Reader) options(l argumentLayout) (texts []mem.Addr) {
	r := s.Memory.Metadata().Reader()
	options := r.Ptr(l.Options)
	for i := range mem.Offset(min(r.I32(l.OptionsCount), maxOptions)) {
		texts = append(texts, r.Ptr(options.Add(i*s.Memory.WordSize)))
	}
	return texts
}

// tuningFlags returns the VM's options, less all that can hold a password.
func (s *Reader) tuningFlags(l argumentLayout) []string {
	r := s.Memory.Metadata().Reader()
	var flags []string
	for _, addr := range s.options(l) {
		if public, cut := PublicPart(s.peekText(addr)); public != "" {
			s.keepText(addr, public)
			if cut {
				public += "…"
			} else {
				r.CString(addr, maxOptionLength) // so that a pack has its end too
			}
			flags = append(flags, public)
		}
	}
	return flags
}

var (
	// plainOption has no value, or a number, a size or a percentage.
	plainOption = regexp.MustCompile(`^(-XX:[+-]\w+|-XX:\w+=-?[\d.]+[kKmMgGtT]?|-X(m[snx]|ss)\d+[kKmMgGtT]?|-X[a-z]+|-X(share|verify|check):[a-z]+)$`)
	// textOption has free text, such as a command for -XX:OnError.
	textOption = regexp.MustCompile(`^(-XX:\w+[=:]|-X[a-z/]+:)`)
)

// PublicPart returns as much of an option as is safe to show, and whether that is less than all.
func PublicPart(option string) (public string, cut bool) {
	if plainOption.MatchString(option) {
		return option, false
	}
	return textOption.FindString(option), true
}

// AppendPublic appends the public part of an option, if it has one, and marks where that is cut.
func AppendPublic(flags []string, option string) []string {
	switch public, cut := PublicPart(option); {
	case public == "":
		return flags
	case cut:
		return append(flags, public+"…")
	default:
		return append(flags, public)
	}
}

// peekText reads text that may hold a secret, without it going into a pack. In a pack the text
// ends where keepText left it.
func (s *Reader) peekText(addr mem.Addr) string {
	var text []byte
	r := s.Memory.Search().Reader()
	for len(text) < maxOptionLength {
		b := r.U8(addr.Add(mem.Offset(len(text))))
		if b == 0 {
			break
		}
		text = append(text, b)
	}
	return string(text)
}

func (s *Reader) keepText(addr mem.Addr, prefix string) {
	s.Memory.KeepWhole(mem.Span(addr, mem.Offset(len(prefix))))
}

// started returns when the VM started, or else its process, or zero.
func (s *Reader) started() time.Time {
	if started, counted := s.Counters().Started(); counted {
		return started
	}
	return s.Process.Started
}

// Date implements vm.StateReader.
func (s *Reader) Date() time.Time {
	if recorded := s.Process.RecordedTime(); !recorded.IsZero() {
		return recorded
	}
	if age, counted := s.Counters().Age(); counted && !s.started().IsZero() {
		return s.started().Add(age)
	}
	return time.Time{}
}

// uptime returns the seconds that the VM had run, and whether only the core file's date tells that.
func (s *Reader) uptime() (seconds float64, fromFileTime bool) {
	started, date := s.started(), s.Date()
	end := cmp.Or(date, s.Process.Time)
	if started.IsZero() || end.Before(started) {
		return 0, false
	}
	return end.Sub(started).Round(time.Millisecond).Seconds(), date.IsZero()
}
