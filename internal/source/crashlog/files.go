package crashlog

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
)

// nativeFiles finds the files of a log's libraries, each when it is first needed, and names frames from them.
type nativeFiles struct {
	log     vm.Log
	options locate.Options
	// process is nil for a CPU that corewalk does not know.
	process *process.Process
	walker  *unwind.Walker
	// stack has the frames as the log gives them.
	stack   []*model.Frame
	byFrame map[libraryKey]vm.LoggedLibrary
	modules map[vm.LoggedLibrary]*process.Module
	// used lists the modules that an answer has needed, and named those that lent it a name or a line.
	used, named []*process.Module
	// nameless has the libraries in which a frame that matters has no name.
	nameless map[*process.Module]bool
}

func newNativeFiles(log vm.Log, options locate.Options, written time.Time) *nativeFiles {
	f := &nativeFiles{log: log, options: options, byFrame: map[libraryKey]vm.LoggedLibrary{}, modules: map[vm.LoggedLibrary]*process.Module{}, nameless: map[*process.Module]bool{}}
	if reporter := log.Outcome(nil).Reporter; reporter != nil {
		f.stack = reporter.Frames
	}
	if context := log.Context(); context.CPU != nil {
		logged := process.Logged{OS: log.Target().OS, CPU: context.CPU, Mappings: log.Mappings(), Memory: context.Memory.Source, Started: latestStart(log, written)}
		f.process = process.FromLog(logged, options)
		f.walker = unwind.New(f.process, func(call *model.Frame, _ *process.Module) { log.Classify(call) })
	}
	return f
}

// latestStart returns a time by which the process had begun. A log's own time is cut to the second, and copying its file renews that one's.
func latestStart(log vm.Log, written time.Time) time.Time {
	if logged := log.Time(); !logged.IsZero() && (written.IsZero() || logged.Add(time.Second).Before(written)) {
		written = logged.Add(time.Second)
	}
	if written.IsZero() {
		return written
	}
	return written.Add(-time.Duration(log.Program().UptimeSeconds * float64(time.Second)))
}

// areReadable reports whether the libraries are ELF files for a known CPU.
func (f *nativeFiles) areReadable() bool {
	return f.process != nil && !slices.Contains([]string{"windows", "darwin", "aix"}, f.process.OS)
}

// libraryOf returns the library of a native frame. One that the log does not list has only its name, and a start if the frame has a pc.
func (f *nativeFiles) libraryOf(frame *model.Frame) (_ vm.LoggedLibrary, found bool) {
	if frame.Kind != model.FrameNative || frame.ModuleOffset == 0 {
		return vm.LoggedLibrary{}, false
	}
	key := libraryKey{name: frame.Module, faulted: frame.FoundBy == model.FoundBySignalContext}
	if frame.PC != 0 {
		key.start = frame.PC - frame.ModuleOffset
	}
	library, known := f.byFrame[key]
	if !known && len(f.byFrame) < mostOnStack {
		library = f.findLibrary(frame)
		f.byFrame[key] = library
	}
	return library, library.Name != ""
}

// mostOnStack bounds the libraries of one stack, which has a hundred native frames unless the log was made up.
const mostOnStack = 256

// libraryKey is all that a frame's library depends on.
type libraryKey struct {
	name    string
	start   mem.Addr
	faulted bool
}

// findLibrary returns zero if several could be the one.
func (f *nativeFiles) findLibrary(frame *model.Frame) vm.LoggedLibrary {
	unlisted := vm.LoggedLibrary{Name: frame.Module, Path: frame.Module}
	if pc := f.log.Context().Regs.PC; len(f.stack) > 0 && f.stack[0].Module == frame.Module && f.stack[0].FoundBy == model.FoundBySignalContext {
		unlisted.Start = pc - min(pc, f.stack[0].ModuleOffset)
		unlisted.End = unlisted.Start
	}
	var namesakes, relatives []vm.LoggedLibrary
	for _, library := range f.log.Libraries() {
		switch {
		case frame.PC != 0 && library.Start == frame.PC-frame.ModuleOffset:
			return library
		case library.Name == frame.Module:
			namesakes = append(namesakes, library)
		case library.Start == unlisted.Start || stem(library.Name) == stem(frame.Module): // the frame has the name of a link
			relatives = append(relatives, library)
		}
	}
	if len(namesakes) == 0 {
		namesakes = relatives
	}
	if len(namesakes) == 0 {
		return unlisted
	}
	if frame.FoundBy == model.FoundBySignalContext {
		if i := slices.IndexFunc(namesakes, func(library vm.LoggedLibrary) bool { return library.Start == unlisted.Start }); i >= 0 {
			return namesakes[i]
		}
	}
	if len(namesakes) > 1 {
		return vm.LoggedLibrary{}
	}
	return namesakes[0]
}

// stem returns "libc" for "libc.so.6" and for "libc-2.17.so".
func stem(name string) string {
	name, _, _ = strings.Cut(name, ".so")
	if dash := strings.LastIndexByte(name, '-'); dash > 0 && strings.Trim(name[dash+1:], "0123456789.") == "" {
		return name[:dash]
	}
	return name
}

// open looks for a library's file. It may be called only if areReadable.
func (f *nativeFiles) open(library vm.LoggedLibrary) *process.Module {
	if module := f.modules[library]; module != nil {
		return module
	}
	logged := process.LoggedModule{Path: library.Path, Range: library.Range}
	logged.Release, logged.Build = f.log.BuildOf(library)
	for _, frame := range f.stack {
		if own, found := f.libraryOf(frame); found && own == library && frame.Function != "" {
			function := process.LoggedFunction{Name: frame.Function, Offset: frame.ModuleOffset.Sub(0) - frame.FunctionOffset}
			if !slices.Contains(logged.Functions, function) {
				logged.Functions = append(logged.Functions, function)
			}
		}
	}
	module := f.process.OpenLogged(logged)
	if f.modules[library] = module; library.Start != 0 {
		f.process.AddLogged(module)
	}
	return module
}

// openAll returns a module for each library that the log lists, or none unless areReadable.
func (f *nativeFiles) openAll() (modules []*process.Module) {
	if f.areReadable() {
		for _, library := range f.libraries() {
			modules = append(modules, f.open(library))
		}
	}
	return modules
}

// libraries lists those of the log, and then those that only its stack names.
func (f *nativeFiles) libraries() []vm.LoggedLibrary {
	const most = 4096
	libraries := slices.DeleteFunc(slices.Clone(f.log.Libraries()), func(library vm.LoggedLibrary) bool { return library.Path == "[vsyscall]" })
	libraries = libraries[:min(len(libraries), most)]
	for _, frame := range f.stack {
		if library, found := f.libraryOf(frame); found && !slices.Contains(libraries, library) {
			libraries = append(libraries, library)
		}
	}
	return libraries
}

// nameFrames is a vm.FrameNamer.
func (f *nativeFiles) nameFrames(frames []*model.Frame) (named []*model.Frame) {
	if !f.areReadable() {
		return frames
	}
	for _, frame := range frames {
		library, found := f.libraryOf(frame)
		if !found {
			named = append(named, frame)
			continue
		}
		module := f.open(library)
		f.used = appendNew(f.used, module)
		named = append(named, f.callsOf(frame, module)...)
		faulted := frame.FoundBy == model.FoundBySignalContext && frame.Origin != model.OriginSystem
		if frame.Function == "" && (faulted || frame.Origin == model.OriginApplication) {
			f.nameless[module] = true
		}
	}
	return named
}

// callsOf returns a frame with what a file adds to it, after the calls that are inlined there.
func (f *nativeFiles) callsOf(frame *model.Frame, module *process.Module) (calls []*model.Frame) {
	var back mem.Addr // a return address can belong to the next line, or after a call that never returns to the next function
	if frame.FoundBy != model.FoundBySignalContext {
		back = 1
	}
	found := f.walker.CallsIn(module, module.Start+frame.ModuleOffset-back)
	physical := found[len(found)-1]
	if (frame.Function == "" || isMisnamed(frame)) && physical.Function != "" || physical.Line > 0 || len(found) > 1 {
		f.named = appendNew(f.named, module)
	}
	if frame.Module = module.Name; frame.PC == 0 && module.Start != 0 {
		frame.PC = module.Start + frame.ModuleOffset
	}
	if physical.Function != "" {
		frame.Function, frame.FunctionOffset = physical.Function, physical.FunctionOffset+back.Sub(0)
	} else if isMisnamed(frame) {
		frame.Function, frame.File, frame.Line = "", "", 0
	}
	if physical.Line > 0 {
		frame.File, frame.Line, frame.Column = physical.File, physical.Line, physical.Column
	}
	for i := range found[:len(found)-1] {
		found[i].PC, found[i].FoundBy = frame.PC, frame.FoundBy
		calls = append(calls, &found[i])
	}
	calls = append(calls, frame)
	for _, call := range calls {
		f.log.Classify(call)
	}
	return calls
}

// isMisnamed reports whether a log has named a caller after the function that begins at its return address.
func isMisnamed(frame *model.Frame) bool {
	return frame.FoundBy != model.FoundBySignalContext && frame.Function != "" && frame.FunctionOffset == 0
}

func appendNew(modules []*process.Module, module *process.Module) []*process.Module {
	if slices.Contains(modules, module) {
		return modules
	}
	return append(modules, module)
}

// refusal returns the error that says why files were refused for a module, and whether the user had offered any of them. It is nil if none was.
func refusal(module *process.Module) (err *locate.NotFoundError, offered bool) {
	err, _ = errors.AsType[*locate.NotFoundError](module.Status().Missing)
	if err == nil || len(err.Refused) == 0 {
		return nil, false
	}
	return err, slices.ContainsFunc(err.Refused, func(r locate.Refusal) bool { return r.Path != module.Path })
}

const fixLibrary model.Fix = "copy the build that ran here, and name its folder with --symbols or its root with --sysroot"

// gaps lists what the lookups so far have lacked. A log has names of its own, so a file that is not here is mostly no loss.
func (f *nativeFiles) gaps() (gaps []model.Gap) {
	for _, module := range f.used {
		missing := module.Status().Missing
		switch _, offered := refusal(module); {
		case missing != nil && f.nameless[module]:
			gaps = append(gaps, model.Gap{What: "the names of functions in " + module.Name, Why: model.WithFix(missing, fixLibrary)})
		case offered:
			gaps = append(gaps, model.Gap{What: "the lines in " + module.Name, Why: model.WithFix(missing, fixLibrary)})
		}
	}
	if f.process != nil {
		gaps = append(gaps, f.process.FileGaps()...)
	}
	return gaps
}

// warnings says what the lookups so far have taken on trust, and which files they have passed over.
func (f *nativeFiles) warnings() (warnings []string) {
	if !f.areReadable() && len(f.stack) > 0 && len(f.log.Libraries()) > 0 && (f.options.Sysroot != "" || len(f.options.Symbols) > 0) {
		return []string{"Only the ELF files of x86-64, arm64 and SPARC are read, so the frames have no more than the log says of them."}
	}
	var unconfirmed, onlyCode []string
	for _, module := range f.named {
		switch status := module.Status(); {
		case status.Proof == process.ProofNone:
			unconfirmed = append(unconfirmed, module.Name)
		case status.Proof == process.ProofInstructions && status.DebugFile != "":
			onlyCode = append(onlyCode, module.Name)
		}
	}
	if unconfirmed != nil {
		warnings = append(warnings, fmt.Sprintf("The build of %s can't be confirmed, so the names and lines there may be those of another: "+
			"the file contradicts nothing in the log, but a log has no build id.", strings.Join(unconfirmed, ", ")))
	}
	if onlyCode != nil {
		warnings = append(warnings, fmt.Sprintf("The file of %s has the log's instructions, but its lines can't be confirmed: "+
			"a log has no build id, and a build from an edited source can have the same code.", strings.Join(onlyCode, ", ")))
	}
	for _, module := range f.used {
		isOwn := func(frame *model.Frame) bool {
			return frame.Origin == model.OriginApplication && stem(frame.Module) == stem(path.Base(module.Path))
		}
		if err, offered := refusal(module); err != nil && !offered && !f.nameless[module] && slices.ContainsFunc(f.stack, isOwn) {
			warnings = append(warnings, fmt.Sprintf("There are no lines in %s, since %v.", module.Name, err))
		}
	}
	return warnings
}
