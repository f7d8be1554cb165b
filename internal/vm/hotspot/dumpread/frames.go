package dumpread

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"corewalk/internal/hprof"
	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/vm/hotspot/origin"
	"corewalk/internal/vm/hotspot/provenance"
)

// frameNamer describes each distinct call, and each distinct stack, once.
type frameNamer struct {
	dump    *Dump
	numbers map[hprof.Frame]uint32
	frames  []*model.Frame
	stacks  map[string][]*model.Frame
	// classes has those that are not the platform's, by name.
	classes func() map[string][]*hprof.Class
	origins map[string]model.Provenance
	main    func() provenance.Main
}

func (d *Dump) newFrameNamer() *frameNamer {
	n := &frameNamer{dump: d, numbers: map[hprof.Frame]uint32{}, stacks: map[string][]*model.Frame{}, origins: map[string]model.Provenance{}}
	n.main = sync.OnceValue(d.mainClass)
	n.classes = sync.OnceValue(func() map[string][]*hprof.Class {
		byName := map[string][]*hprof.Class{}
		for _, class := range d.Classes {
			if !java.IsPlatformClass(class.Name) {
				byName[class.Name] = append(byName[class.Name], class)
			}
		}
		return byName
	})
	return n
}

func (n *frameNamer) stack(trace []hprof.Frame) []*model.Frame {
	calls, key := make([]*model.Frame, len(trace)), make([]byte, 0, 4*len(trace))
	for i, frame := range trace {
		number := memo.Get(n.numbers, frame, func() uint32 {
			n.frames = append(n.frames, n.describe(frame))
			return uint32(len(n.frames) - 1)
		})
		calls[i], key = n.frames[number], binary.LittleEndian.AppendUint32(key, number)
	}
	return memo.Get(n.stacks, string(key), func() []*model.Frame { return calls })
}

func callOf(frame hprof.Frame) *model.Frame {
	call := &model.Frame{
		Kind: model.FrameManaged, Origin: model.OriginApplication, Class: frame.Class, Function: frame.Method,
		File: frame.Source, Line: max(frame.Line, 0), NativeMethod: frame.Line == hprof.NativeLine,
	}
	if call.File == "Unknown Source" {
		call.File = ""
	}
	return call
}

func (n *frameNamer) describe(frame hprof.Frame) *model.Frame {
	call := callOf(frame)
	origin.Classify(call, origin.Elsewhere)
	call.Provenance = memo.Get(n.origins, frame.Class, func() model.Provenance { return n.provenanceOf(frame.Class) })
	return call
}

// provenanceOf is empty if classes of that name differ in it.
func (n *frameNamer) provenanceOf(name string) (found model.Provenance) {
	const mostNamesakes = 64
	classes := n.classes()[name]
	for i, class := range classes[:min(len(classes), mostNamesakes)] {
		domain, one := n.dump.instance(class.Domain), model.ProvenanceOwn
		if class.Domain != 0 && domain.Class == nil {
			return ""
		}
		path := domain.ref("codesource").ref("location").text("path")
		if !provenance.IsFolder(func(ending string) bool { return strings.HasSuffix(path, ending) }) {
			one = provenance.OfArchived(name, class.Loader, n.dump.systemLoaderAbove(class.Loader), class.Domain, n.main())
		}
		if i > 0 && one != found {
			return ""
		}
		found = one
	}
	return found
}

// systemLoaderAbove returns the loader of the class path, if it is the given one or an ancestor.
func (d *Dump) systemLoaderAbove(id mem.Addr) mem.Addr {
	loader := d.instance(id)
	for i := 0; i < provenance.MostAncestors && loader.Class != nil; i++ {
		if provenance.IsSystemLoader(loader.Class.Name) {
			return loader.ID
		}
		loader = loader.as(loaderClass).ref("parent")
	}
	return 0
}

// mainClass goes by the command. If that names a jar, the main class is the first that the loader of the class path
// defined and that is no supertype of the next, unless an agent came earlier.
func (d *Dump) mainClass() provenance.Main {
	if name := provenance.ClassInCommand(d.Main()); name != "" {
		return provenance.Main{Name: name}
	}
	if slices.ContainsFunc(d.Classes, func(class *hprof.Class) bool { return class.Name == "sun.instrument.InstrumentationImpl" }) {
		return provenance.Main{}
	}
	var main *hprof.Class
	system := d.instance(d.systemLoaderAbove(d.staticOf(loaderClass, "scl").ref()))
	for id := range system.as(loaderClass).ref("classes").ref("elementData").elements() {
		class := d.ClassWithID(id)
		if class == nil || main != nil && class.Super != main {
			break
		}
		main = class
	}
	if main == nil {
		return provenance.Main{}
	}
	return provenance.Main{Name: main.Name, Domain: main.Domain}
}

// describeWait says what the youngest frame adds to a thread's state. Java calls a thread runnable that sleeps in a native method.
func describeWait(thread *model.Thread) {
	if thread.Virtual && thread.Carrier == nil {
		return
	}
	switch thread.State {
	case model.StateWaiting, model.StateTimedWaiting, model.StateBlocked:
		thread.InSystemCall = true
	case model.StateRunning:
		calls := thread.Frames
		if len(calls) > 0 && calls[0].NativeMethod && thread.Carrying == nil {
			thread.State, thread.InSystemCall = model.StateNative, waitsInKernel(calls[0])
		}
	}
	waits := thread.InSystemCall && thread.State != model.StateBlocked && origin.JDKThreadAwaitsWork(thread.Frames)
	if thread.Internal && waits {
		thread.Duty = model.DutyIdle
	}
}

// waitsInKernel knows the JDK's native methods that do nothing but wait for a file, a peer, a process or the collector.
func waitsInKernel(call *model.Frame) bool {
	return call.Origin == model.OriginLibrary && (prefix.Any(call.Function, "waitFor", "takeVirtualThread") ||
		prefix.Any(call.Class, "sun.nio.ch.", "sun.nio.fs.", "java.net.", "java.io.FileInputStream") &&
			prefix.Any(strings.TrimPrefix(strings.ToLower(call.Function), "socket"), "read", "accept", "poll", "epollwait", "wait", "connect", "receive", "kevent", "lookup", "getqueued"))
}
