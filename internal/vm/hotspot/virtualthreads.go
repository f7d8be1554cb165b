package hotspot

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/stack"
)

const (
	virtualThreadClass  = "java.lang.VirtualThread"
	virtualThreadsSince = 19
)

// virtualThread is a java.lang.VirtualThread that has started and not ended.
type virtualThread struct {
	object mem.Addr
	id     int64
	status threadStatus
	// carrier is nil unless it is mounted.
	carrier *javaThread
}

// virtualReader reads the virtual threads of one instant.
type virtualReader struct {
	*snapshot
	walker *unwind.Walker
	// states names the values of a VirtualThread's state, which differ between releases.
	states map[int64]string
	// mounts is keyed by the Continuation that a carrier is running.
	mounts map[mem.Addr]mount
	// unmounted stands for the operating system's thread where there is none.
	unmounted *process.Thread
}

type mount struct {
	carrier *javaThread
	stack   *vm.Stack
	// carrierFrame is the frame of Continuation.run.
	carrierFrame int
}

// VirtualThreads implements vm.Scheduler.
func (s *snapshot) VirtualThreads(stacks []vm.Stack, walker *unwind.Walker) []vm.VirtualThread {
	if s.tables.Version.Feature < virtualThreadsSince || len(s.javaThreads) == 0 {
		return nil
	}
	r := s.memory.Reader()
	v := &virtualReader{snapshot: s, walker: walker, unmounted: &process.Thread{}}
	objects := v.find(r, stacks)
	if len(objects) > manyThreads {
		walker.Expect(len(objects) * parkedFrames)
	}
	if err := r.Err(); err != nil {
		s.gaps.Add("virtual threads", err)
		s.loseThreads(err)
	}
	s.virtual = make(map[*vm.Stack]*virtualThread, len(objects))
	threads := make([]vm.VirtualThread, 0, len(objects))
	var unread lossCount
	for _, object := range objects {
		thread, alive, err := v.read(object)
		if !unread.note(err) && alive {
			threads = append(threads, thread)
		}
	}
	s.loseThreads(unread.first)
	unread.report(s, "the stack and state of")
	slices.SortFunc(threads, func(a, b vm.VirtualThread) int { return cmp.Compare(a.ID, b.ID) })
	return threads
}

// find returns the address of each VirtualThread, once. The VM has no list of them, but the JDK
// keeps each in a thread container.
func (v *virtualReader) find(r *mem.Reader, stacks []vm.Stack) []mem.Addr {
	hierarchy, err := v.meta.Hierarchy()
	r.Fail(err)
	thread := v.threadClass()
	if thread == nil { // the threads' names are lost too, which is a gap already
		return nil
	}
	var class *meta.Class
	if base := hierarchy.Subclass(r, thread.Addr, "java.lang.BaseVirtualThread"); base != nil {
		class = hierarchy.Subclass(r, base.Addr, virtualThreadClass)
	}
	if class == nil || !hierarchy.InUse(r, class.Addr) {
		return nil
	}
	v.readStates(r, class)
	found := v.findMounted(r, stacks)
	sets := v.threadSets(r, hierarchy.Subclass(r, thread.Super, "jdk.internal.vm.ThreadContainers"))
	for _, platform := range v.javaThreads {
		sets = append(sets, scopeSets(v.objects.Instance(r, platform.object))...)
	}
	seen := map[mem.Addr]bool{}
	for len(sets) > 0 {
		set := sets[len(sets)-1]
		sets = sets[:len(sets)-1]
		for member := range set.Members() {
			if member.Class != class || seen[member.Addr] {
				continue
			}
			found = append(found, member.Addr)
			if own := scopeSets(member); len(own) > 0 { // only these can lead round in a circle
				seen[member.Addr], sets = true, append(sets, own...)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// scopeSets returns the sets of threads of the structured task scopes that a thread has open. Only their owner knows them.
func scopeSets(thread oop.Instance) (sets []oop.Instance) {
	const mostScopes = 10_000
	if thread.Addr == 0 {
		return nil
	}
	scope := thread.As("java.lang.Thread").Ref("headStackableScopes")
	for range mostScopes {
		if scope.Addr == 0 {
			break
		}
		sets, scope = append(sets, setsOf(scope)...), scope.Ref("previous")
	}
	return sets
}

func (v *virtualReader) readStates(r *mem.Reader, class *meta.Class) {
	fields, err := v.meta.Fields(class)
	r.Fail(err)
	v.states = map[int64]string{}
	for _, field := range fields {
		if field.Static && field.Descriptor == "I" && field.Name != "TRACE_PINNING_MODE" {
			v.states[v.objects.StaticsOf(r, class).Int(field.Name)] = field.Name
		}
	}
}

// findMounted notes the carriers whose stacks have entered a continuation, and returns their virtual threads.
func (v *virtualReader) findMounted(r *mem.Reader, stacks []vm.Stack) (mounted []mem.Addr) {
	v.mounts = map[mem.Addr]mount{}
	for i := range stacks {
		carrier, frames := v.byTID[stacks[i].Thread.TID], stacks[i].Frames
		if carrier == nil || carrier.object == 0 {
			continue
		}
		continuation := v.objects.Instance(r, carrier.object).As("java.lang.Thread").Ref("cont")
		if continuation.Addr == 0 {
			continue
		}
		run := slices.IndexFunc(frames, func(f unwind.Frame) bool { return stack.IsContinuationMethod(f, "run") })
		if run < 0 && stacks[i].Err != nil {
			run = len(frames)
		} else if run <= 0 || !slices.ContainsFunc(frames[:run], isInContinuation) {
			continue // it is about to enter, or has just left
		}
		v.mounts[continuation.Addr] = mount{carrier, &stacks[i], run}
		if current := v.objects.Instance(r, v.objects.VMField(r, v.thread.Current, carrier.addr)); current.Is(virtualThreadClass) {
			mounted = append(mounted, current.Addr)
		}
	}
	return mounted
}

func isInContinuation(frame unwind.Frame) bool {
	stub, isStub := frame.Code.(*stack.Stub)
	return stack.IsContinuationMethod(frame, "enter") || isStub && strings.HasPrefix(stub.Name, "continuation")
}

// threadSets returns the sets of threads of the root container, and of those that executors registered.
func (v *virtualReader) threadSets(r *mem.Reader, containers *meta.Class) (sets []oop.Instance) {
	if containers == nil {
		return nil
	}
	statics := v.objects.StaticsOf(r, containers)
	root := statics.Ref("ROOT_CONTAINER")
	if root.Addr == 0 { // the class is not initialised yet
		return nil
	}
	if root.Has("VTHREADS") {
		sets = append(sets, v.objects.StaticsOf(r, root.Class).Ref("VTHREADS"))
	} else {
		v.gaps.Merge(model.Gap{
			What: "virtual threads that no executor started",
			Why:  model.Because("the JDK keeps no list of them", "run with -Djdk.trackAllThreads=true"),
		})
		v.loseThreads(errors.New("the JDK does not track all virtual threads"))
	}
	for reference := range statics.Ref("CONTAINER_REGISTRY").Members() {
		sets = append(sets, setsOf(reference.Ref("referent"))...)
	}
	return sets
}

// setsOf returns the sets of threads that a ThreadContainer, which may be null, has.
func setsOf(container oop.Instance) (sets []oop.Instance) {
	if container.Has("flock") { // structured concurrency
		container = container.Ref("flock")
	}
	for _, field := range []string{"threads", "virtualThreads"} {
		if container.Has(field) && container.Ref(field).Addr != 0 {
			sets = append(sets, container.Ref(field))
		}
	}
	return sets
}

func (v *virtualReader) read(addr mem.Addr) (thread vm.VirtualThread, alive bool, err error) {
	const suspended = 1 << 8
	r := v.memory.Reader()
	object := v.objects.Instance(r, addr)
	state := v.states[object.Int("state")&^suspended]
	continuation := object.Ref("cont")
	thread.Thread = model.Thread{ID: object.Int("tid"), Virtual: true, Daemon: true, Priority: normalPriority, State: model.StateRunning}
	thread.Name, _ = object.Ref("name").Text(maxThreadName)
	if state == "" {
		r.Fail(errors.New("a virtual thread has an unknown state"))
	}
	known := &virtualThread{object: addr, id: thread.ID}
	if on, mounted := v.mounts[continuation.Addr]; mounted {
		known.carrier, known.status = on.carrier, on.carrier.status
		thread.TID, thread.State, thread.Stack, thread.CarrierFrame = on.carrier.tid, v.executionState(on.carrier), on.stack, on.carrierFrame
	} else if state == "TERMINATED" {
		return thread, false, r.Err()
	} else {
		thread.Stack = &vm.Stack{Thread: v.unmounted, Stack: v.frames.WalkChunks(v.walker, v.frames.Chunks(r, continuation))}
		known.status = unmountedStatus(state, thread.Stack.Frames)
	}
	known.status.describe(&thread.Thread)
	if state == "STARTED" && known.carrier == nil { // Java calls it runnable
		thread.State = model.StateNew
	}
	if r.Err() == nil {
		v.virtual[thread.Stack] = known
	}
	return thread, true, r.Err()
}

const (
	normalPriority = 5
	manyThreads    = 10_000
	// parkedFrames is about the least that a parked virtual thread has.
	parkedFrames = 10
)

func unmountedStatus(state string, frames []unwind.Frame) threadStatus {
	switch state {
	case "NEW":
		return 0
	case "PARKED", "TIMED_PARKED":
		if state == "TIMED_PARKED" || slices.ContainsFunc(frames, isTimedPark) { // early JDK 21 has one state for both
			return statusAlive | statusParked | statusTimed
		}
		return statusAlive | statusParked | statusUntimed
	case "WAIT":
		return statusAlive | statusInWait | statusUntimed
	case "TIMED_WAIT":
		return statusAlive | statusInWait | statusTimed
	case "BLOCKED":
		return statusAlive | statusBlocked
	default:
		return statusAlive
	}
}

func isTimedPark(frame unwind.Frame) bool {
	return stack.Runs(frame, virtualThreadClass, "parkNanos")
}
