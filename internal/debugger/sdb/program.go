package sdb

// Suspend stops every thread. Suspensions are counted: each needs its own Resume.
func (c *Conn) Suspend() error { return c.call(vmSuspend, nil).end() }

// Resume undoes one suspension.
func (c *Conn) Resume() error { return c.call(vmResume, nil).end() }

// Dispose withdraws every request, undoes every suspension and says goodbye.
func (c *Conn) Dispose() error { return c.call(vmDispose, nil).end() }

// Threads lists the managed threads.
func (c *Conn) Threads() ([]ObjectID, error) { return ask(c, vmAllThreads, nil, readList[ObjectID]) }

// ThreadName returns a thread's name, which may be empty.
func (c *Conn) ThreadName(thread ObjectID) (string, error) {
	return ask(c, threadName, about(thread), (*reader).text)
}

// ThreadState holds the flags of System.Threading.ThreadState.
type ThreadState int32

// The states that tell what a thread does.
const (
	Background    ThreadState = 0x04
	Unstarted     ThreadState = 0x08
	Stopped       ThreadState = 0x10
	WaitSleepJoin ThreadState = 0x20
)

// ThreadState returns a thread's state.
func (c *Conn) ThreadState(thread ObjectID) (ThreadState, error) {
	return ask(c, threadState, about(thread), readID[ThreadState])
}

// Frame is a managed call.
type Frame struct {
	ID     FrameID
	Method MethodID
	// Offset is the IL offset, or negative where there is none.
	Offset int
	// Native marks a method that is implemented in native code.
	Native bool
}

// Frames returns a thread's stack, youngest first. The program must be suspended: an agent that is
// asked at another time spins until it is.
func (c *Conn) Frames(thread ObjectID) ([]Frame, error) {
	const first, all, nativeTransition = 0, -1, 2
	r := c.call(threadFrames, about(thread).int(first).int(all))
	frames := make([]Frame, r.count(13))
	for i := range frames {
		frames[i] = Frame{FrameID(r.int()), MethodID(r.int()), r.int(), r.byte()&nativeTransition != 0}
	}
	return frames, r.end()
}

// Domain returns the AppDomain in which a frame runs.
func (c *Conn) Domain(thread ObjectID, frame FrameID) (DomainID, error) {
	return ask(c, frameDomain, about(thread).int(int(frame)), readID[DomainID])
}

// Assemblies lists what an AppDomain has loaded.
func (c *Conn) Assemblies(domain DomainID) ([]AssemblyID, error) {
	return ask(c, domainAssemblies, about(domain), readList[AssemblyID])
}

// AssemblyPath returns an assembly's path on the program's machine, or a made-up name if it has no file.
func (c *Conn) AssemblyPath(assembly AssemblyID) (string, error) {
	return ask(c, assemblyLocation, about(assembly), (*reader).text)
}

// AssemblyMVID returns the identity of an assembly's build, as a GUID's text.
func (c *Conn) AssemblyMVID(assembly AssemblyID) (string, error) {
	module, err := ask(c, assemblyModule, about(assembly), readID[ModuleID])
	if err != nil {
		return "", err
	}
	r := c.call(moduleInfo, about(module))
	_, _, _, mvid := r.text(), r.text(), r.text(), r.text() // after its base name, scope and path
	return mvid, r.end()
}
