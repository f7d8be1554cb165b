package threads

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

// VirtualClass is the class of virtual threads.
const VirtualClass = "java.lang.VirtualThread"

const fixUntracked model.Fix = "run with -Djdk.trackAllThreads=true"

// virtualReader reads the virtual threads of one instant.
type virtualReader struct {
	*Reader
	// states names the values of a VirtualThread's state, which differ between releases.
	states map[int64]string
	// mounts is keyed by the Continuation that a carrier is running.
	mounts map[mem.Addr]mount
	// untracked says that the JDK lists only the threads that executors started.
	untracked bool
}

type mount struct {
	carrier *Java
	stack   *vm.Stack
	// carrierFrame is the frame of Continuation.run.
	carrierFrame int
}

// VirtualThreads implements vm.ThreadReader.
func (t *Reader) VirtualThreads(stacks []vm.Stack, walker *unwind.Walker) ([]vm.VirtualThread, error) {
	r, v := t.memory.Metadata().Reader(), &virtualReader{Reader: t}
	objects := v.find(r, stacks)
	if len(objects) > manyThreads {
		walker = walker.WithRoomFor(len(objects) * parkedFrames)
	}
	var untracked error
	if v.untracked {
		t.Gaps.Add("virtual threads that no executor started", model.Because("the JDK keeps no list of them", fixUntracked))
		untracked = model.Because("the JDK does not track all virtual threads", fixUntracked)
	}
	t.Gaps.Add("virtual threads", r.Err())
	threads, noOSThread := make([]vm.VirtualThread, 0, len(objects)), &process.Thread{}
	var unread Failures
	for _, object := range objects {
		thread, alive, err := v.read(object, walker, noOSThread)
		if !unread.Note(err) && alive {
			threads = append(threads, thread)
		}
	}
	unread.report(t.Gaps, "the stack and state of")
	slices.SortFunc(threads, func(a, b vm.VirtualThread) int { return cmp.Compare(a.ID, b.ID) })
	t.LacksVirtual = cmp.Or(untracked, r.Err(), unread.First) != nil
	return threads, incomplete(untracked, r.Err(), unread.First)
}

// Unmounted returns the objects of the virtual threads that have no carrier.
func (t *Reader) Unmounted(stacks []vm.Stack) ([]mem.Addr, error) {
	r, v := t.memory.Reader(), &virtualReader{Reader: t}
	objects := slices.DeleteFunc(v.find(r, stacks), func(object mem.Addr) bool {
		_, mounted := v.mounts[t.objects.Instance(t.memory.Reader(), object).Ref("cont").Addr]
		return mounted
	})
	return objects, r.Err()
}

// find returns the address of each VirtualThread, once. The VM has no list of them, but the JDK
// keeps each in a thread container.
func (v *virtualReader) find(r *mem.Reader, stacks []vm.Stack) []mem.Addr {
	const virtualThreadsSince = 19
	if v.Release < virtualThreadsSince || len(v.Java) == 0 {
		return nil
	}
	hierarchy := v.objects.Meta.Hierarchy(r)
	thread := v.Class()
	if thread == nil { // the threads' names are lost too, which is a gap already
		return nil
	}
	var class *meta.Class
	if base := hierarchy.Subclass(r, thread.Addr, "java.lang.BaseVirtualThread"); base != nil {
		class = hierarchy.Subclass(r, base.Addr, VirtualClass)
	}
	if class == nil || !hierarchy.InUse(r, class.Addr) {
		return nil
	}
	v.readStates(r, class)
	found := v.findMounted(r, stacks)
	sets := v.threadSets(r, hierarchy.Subclass(r, thread.Super, "jdk.internal.vm.ThreadContainers"))
	for _, platform := range v.Java {
		sets = append(sets, scopeSets(v.objects.Instance(r, platform.Object))...)
	}
	seen := map[mem.Addr]bool{}
	for len(sets) > 0 {
		set := sets[len(sets)-1]
		sets = sets[:len(sets)-1]
		for member := range set.Entries() {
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
	fields, err := v.objects.Meta.Fields(class)
	r.Fail(err)
	v.states = map[int64]string{}
	for _, field := range fields {
		if field.Static && field.Descriptor == "I" && IsStateName(field.Name) {
			v.states[v.objects.StaticsOf(r, class).Int(field.Name)] = field.Name
		}
	}
}

// findMounted notes the carriers whose stacks have entered a continuation, and returns their virtual threads.
func (v *virtualReader) findMounted(r *mem.Reader, stacks []vm.Stack) (mounted []mem.Addr) {
	v.mounts = map[mem.Addr]mount{}
	for i := range stacks {
		carrier, frames := v.ByTID[stacks[i].Thread.TID], stacks[i].Frames
		if carrier == nil || carrier.Object == 0 {
			continue
		}
		continuation := v.objects.Instance(r, carrier.Object).As("java.lang.Thread").Ref("cont")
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
		if current := v.objects.Instance(r, v.objects.VMField(r, v.Layout.Current, carrier.Addr)); current.Is(VirtualClass) {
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
	if v.untracked = !root.Has("VTHREADS"); !v.untracked {
		sets = append(sets, v.objects.StaticsOf(r, root.Class).Ref("VTHREADS"))
	}
	for reference := range statics.Ref("CONTAINER_REGISTRY").Entries() {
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

func (v *virtualReader) read(addr mem.Addr, walker *unwind.Walker, noOSThread *process.Thread) (thread vm.VirtualThread, alive bool, err error) {
	r := v.memory.Metadata().Reader()
	object := v.objects.Instance(r, addr)
	state := StateName(v.states, object.Int("state"))
	continuation := object.Ref("cont")
	thread.Thread = model.Thread{ID: object.Int("tid"), Virtual: true, Daemon: true, Priority: NormalPriority, State: model.StateRunning}
	thread.Name, _ = object.Ref("name").Text(MaxName)
	if state == "" {
		r.Fail(errors.New("a virtual thread has an unknown state"))
	}
	thread.Object = addr
	on, mounted := v.mounts[continuation.Addr]
	switch {
	case mounted:
		thread.TID, thread.State, thread.Status = on.carrier.TID, on.carrier.runs, on.carrier.Status
		thread.Stack, thread.CarrierFrame = on.stack, on.carrierFrame
		DescribeStatus(thread.Status, &thread.Thread)
	case state == "TERMINATED":
		return thread, false, r.Err()
	default:
		thread.Stack = &vm.Stack{Thread: noOSThread, Stack: v.Frames.WalkChunks(walker, v.Frames.Chunks(r, continuation))}
		thread.Status = DescribeUnmounted(state, slices.ContainsFunc(thread.Stack.Frames, isTimedPark), &thread.Thread)
	}
	return thread, true, r.Err()
}

// IsStateName reports whether a static int of VirtualClass names a state.
func IsStateName(field string) bool { return field != "TRACE_PINNING_MODE" }

// StateName looks up a virtual thread's state among the names that its class has for them.
func StateName(names map[int64]string, state int64) string {
	const suspended = 1 << 8
	return names[state&^suspended]
}

// DescribeUnmounted sets the state of a virtual thread that has no carrier.
func DescribeUnmounted(state string, inTimedPark bool, thread *model.Thread) vm.ThreadStatus {
	status := unmountedStatus(state, inTimedPark)
	if DescribeStatus(status, thread); state == "STARTED" { // Java calls it runnable
		thread.State = model.StateNew
	}
	return status
}

// NormalPriority is that of every virtual thread.
const NormalPriority = 5

const (
	manyThreads = 10_000
	// parkedFrames is about the least that a parked virtual thread has.
	parkedFrames = 10
)

func unmountedStatus(state string, inTimedPark bool) vm.ThreadStatus {
	switch state {
	case "NEW":
		return 0
	case "PARKED", "TIMED_PARKED":
		if state == "TIMED_PARKED" || inTimedPark { // early JDK 21 has one state for both
			return StatusAlive | StatusParked | StatusTimed
		}
		return StatusAlive | StatusParked | StatusUntimed
	case "WAIT":
		return StatusAlive | StatusInWait | StatusUntimed
	case "TIMED_WAIT":
		return StatusAlive | StatusInWait | StatusTimed
	case "BLOCKED":
		return StatusAlive | StatusBlocked
	default:
		return StatusAlive
	}
}

func isTimedPark(frame unwind.Frame) bool {
	return stack.Runs(frame, VirtualClass, "parkNanos")
}
