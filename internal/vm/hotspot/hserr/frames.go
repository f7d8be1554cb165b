package hserr

import (
	"path"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/origin"
	"corewalk/internal/vm/libc"
)

// maxFrames bounds a list. The JVM ends that of native frames at 100, but not that of Java frames.
const maxFrames = 1 << 16

// frameList is the frames under one heading.
type frameList struct {
	frames []*model.Frame
	// more says that the JVM stopped at its limit, broken that it failed on the way, and cut that the log ends in the list.
	more, broken, cut bool
}

func (l *Log) readFrames(section lines, found bool) (list frameList) {
	for _, line := range section[:min(len(section), maxFrames)] {
		call := l.readFrame(line)
		if call == nil {
			list.more, list.broken = hasWords(line, "...<more frames>"), isInterruption(line)
			return list
		}
		list.frames = append(list.frames, call)
	}
	list.more, list.cut = len(section) > maxFrames, found && len(section) <= maxFrames
	return list
}

// readFrame returns nil for a line that is no frame.
func (l *Log) readFrame(line string) *model.Frame {
	letter, text := cutField(line)
	var call *model.Frame
	switch text = squeezed(text); {
	case text == "":
	case letter == "C" || letter == "V":
		call = l.nativeFrame(text)
	case letter == "j":
		call = interpretedFrame(text)
	case letter == "J" || letter == "A":
		call = compiledFrame(text, letter == "A")
	case letter == "v":
		call = stubFrame(text)
	}
	if call != nil {
		l.Classify(call)
	}
	return call
}

// nativeFrame reads "[libshop.so+0x1152]  record_payment+0x15  (shop.c:16)", of which all but an address may be absent.
func (l *Log) nativeFrame(text string) *model.Frame {
	call := &model.Frame{Kind: model.FrameNative}
	var ok bool
	if inner, inModule := strings.CutPrefix(text, "["); inModule {
		call.Module, text, _ = strings.Cut(inner, "+0x")
		if call.ModuleOffset, text, ok = cutHex(text); !ok || !strings.HasPrefix(text, "]") {
			return nil
		}
		if library := l.memoryMap().libraryNamed(call.Module); library != nil {
			call.PC = library.Start + call.ModuleOffset
		}
		text = text[1:]
	} else if call.PC, text, ok = cutHex(text); !ok || text != "" && text[0] != ' ' {
		return nil
	}
	at := strings.LastIndex(text, "+0x")
	if at < 0 {
		return call
	}
	offset, source, _ := cutHex(text[at+len("+0x"):])
	call.Function, call.FunctionOffset = bareName(strings.TrimSpace(text[:at])), mem.Offset(offset)
	if colon := strings.LastIndexByte(source, ':'); strings.HasPrefix(source, " (") && colon > 0 {
		line, _, _ := cutInt(source[colon+1:])
		call.File, call.Line = baseName(source[len(" ("):colon]), int(max(line, 0))
	}
	return call
}

// interpretedFrame reads "java.lang.Thread.run()V+11 java.base@21.0.1".
func interpretedFrame(text string) *model.Frame {
	call, rest := methodFrame(model.FrameInterpreted, text)
	if call == nil || call.Function == "" {
		return call
	}
	const mostBytecodes = 1 << 16 // a frame that was not set up yet has garbage there
	descriptor, module := cutField(rest)
	if bci, _, ok := cutInt(descriptor[strings.LastIndexByte(descriptor, '+')+1:]); ok && bci >= 0 && bci < mostBytecodes {
		call.Offset = new(int(bci))
	}
	call.Module, _ = cutField(module)
	return call
}

// compiledFrame reads "96% c2 Shop.serve(I)V shop@1.0 (10 bytes) @ 0x7f10 [0x7f00+0x10]". A native method has no compiler.
func compiledFrame(text string, ahead bool) *model.Frame {
	var osr bool
	var compiler string
	if _, rest, ok := cutInt(text); ok && !strings.HasPrefix(text, "0x") {
		rest, osr = strings.CutPrefix(rest, "%")
		text = strings.TrimSpace(rest)
	}
	if word, rest := cutField(text); rest != "" && !strings.ContainsAny(word, ".(") {
		compiler, text = strings.ToUpper(word), rest
	}
	call, rest := methodFrame(model.FrameJIT, text)
	if call == nil || call.Function == "" {
		return call
	}
	if call.Compiler, call.OSR = compiler, osr; ahead {
		call.Kind = model.FrameAOT
	}
	if module, _ := cutField(afterFields(rest, 1)); !prefix.Any(module, "(", "@") {
		call.Module = module
	}
	call.NativeMethod = strings.Contains(rest, " (0 bytes)")
	call.PC, _ = hexAfter(rest, "@ 0x")
	return call
}

// methodFrame reads a method's class and name, and returns the text from its descriptor on. Where the JVM
// found no method, it prints an address.
func methodFrame(kind model.FrameKind, text string) (call *model.Frame, rest string) {
	name, rest, found := strings.Cut(text, "(")
	dot := strings.LastIndexByte(name, '.')
	if pc, after, isAddress := cutHex(text); isAddress && after == "" {
		return &model.Frame{Kind: kind, PC: pc}, ""
	} else if !found || dot <= 0 || dot == len(name)-1 {
		return nil, ""
	}
	return &model.Frame{Kind: kind, Class: name[:dot], Function: name[dot+1:]}, rest
}

// stubFrame reads "~StubRoutines::call_stub_stub (stub gen) 0x7f10", "~BufferBlob::vtable chunks" or "blob 0x7f10".
func stubFrame(text string) *model.Frame {
	if !prefix.Any(text, "~", "blob ") {
		return nil
	}
	call := &model.Frame{Kind: model.FrameStub}
	if at := strings.LastIndex(text, "0x"); at > 0 && strings.ContainsAny(text[at-1:at], " :") {
		call.PC, _, _ = cutHex(text[at:])
		text = strings.TrimRight(text[:at], " :")
	}
	call.Function = strings.TrimPrefix(text, "~")
	if _, name, found := strings.Cut(call.Function, "::"); found && name != "" {
		call.Function = code.RoutineName(name)
	}
	if strings.HasPrefix(call.Function, callStub) {
		call.Function = callStub
	}
	return call
}

// callStub is the frame in which the VM calls a Java method.
const callStub = "call_stub"

// Classify implements vm.Log.
func (l *Log) Classify(call *model.Frame) {
	if call.Origin, call.Role = model.OriginApplication, ""; call.Kind == model.FrameStub {
		call.Origin = model.OriginRuntime
	}
	libc.Classify(call)
	origin.Classify(call, l.homeOf(call))
}

// homeOf goes by where a library lies or, in a log with no list of them, by its name.
func (l *Log) homeOf(call *model.Frame) origin.Home {
	if call.Kind != model.FrameNative || call.Module == "" {
		return origin.Elsewhere
	}
	m, name := l.memoryMap(), strings.ToLower(call.Module)
	stem := strings.TrimPrefix(strings.TrimSuffix(name, path.Ext(name)), "lib")
	library := m.libraryNamed(call.Module)
	switch {
	case isVM(name), stem == "jli", name == "java", name == "java.exe", name == "javaw.exe":
		return origin.InVM
	case library != nil && library.Path == m.executable && l.lines.value("Launcher Type:") == "SUN_STANDARD":
		return origin.InVM
	case library != nil && m.vm != "" && folderOf(library.Path) == folderOf(folderOf(m.vm)):
		return origin.InJDK
	case (library == nil || m.vm == "") && strings.Contains(jdkLibraries, " "+stem+" "):
		return origin.InJDK
	}
	return origin.Elsewhere
}

// jdkLibraries has those whose names no other project is known to use.
const jdkLibraries = " java nio jimage awt awt_xawt awt_lwawt awt_headless fontmanager javajpeg mlib_image jdwp sunec j2pkcs11 j2gss "
