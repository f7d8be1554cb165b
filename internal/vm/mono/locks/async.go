package locks

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/layout"
	"corewalk/internal/vm/mono/loader"
)

const compilerServices = "System.Runtime.CompilerServices."

// runningAsyncMethods lists the tasks of the async methods that threads have resumed. Such a method's frame points to its
// state machine. A leftover word may point to another that is running too, but then so does the frame of that one.
func (rd *reading) runningAsyncMethods() (running []runningTask) {
	claims := map[mem.Addr]int{}
	for _, t := range rd.threads.All {
		stack := rd.stackOf[t]
		if stack == nil {
			continue
		}
		var tasks []mem.Addr
		for i := range stack.Frames {
			tasks = append(tasks, rd.tasksResumedIn(stack.Frames, i)...)
		}
		slices.Sort(tasks)
		for _, task := range slices.Compact(tasks) {
			running = append(running, runningTask{task, t})
			claims[task]++
		}
	}
	return slices.DeleteFunc(running, func(found runningTask) bool { return claims[found.task] > 1 })
}

// tasksResumedIn lists the tasks of the running state machines of a frame's class to which it points.
func (rd *reading) tasksResumedIn(frames []unwind.Frame, i int) (tasks []mem.Addr) {
	if at := callstack.SiteOf(&frames[i]); at == nil || !at.Unit.IsNamed("MoveNext") {
		return nil
	}
	const isRunning = -1
	own, _ := callstack.MethodOf(&frames[i])
	for _, addr := range rd.objectWords(frames, i) {
		// The method of a struct is given what follows the header of its box.
		for _, machine := range [...]mem.Addr{addr, addr.Add(-loader.ObjectHeader)} {
			if !layout.MayPoint(machine) || rd.loader.DomainOf(rd.Memory.Search(), machine) == nil {
				continue
			}
			if class, err := rd.loader.ClassOf(machine); err == nil && class.Name.Path.String() == own && rd.object(machine).int("<>1__state", "$PC") == isRunning {
				if task := rd.object(machine).taskOfMachine(); task != 0 {
					tasks = append(tasks, task)
				}
			}
		}
	}
	return tasks
}

// taskOfMachine returns the task of an async method, or zero. Its state machine has a builder, which may be built on another.
func (o object) taskOfMachine() mem.Addr {
	class, err := o.rd.loader.ClassOf(o.addr)
	base := o.addr
	for _, names := range [...][]string{{"<>t__builder", "$builder"}, {"m_builder", "m_task"}, {"m_task"}} {
		if err != nil || class == nil {
			break
		}
		fields, _ := o.rd.loader.Fields(class) // with none, no task is followed
		i := slices.IndexFunc(fields, func(field loader.Field) bool { return slices.Contains(names, field.Name) })
		if i < 0 {
			break
		}
		if fields[i].Name == "m_task" {
			return o.at(o.rd.Memory.Reader().Ptr(base.Add(fields[i].Offset))).addr
		}
		var storage loader.Storage
		storage, err = o.rd.loader.Storage(fields[i].Type)
		class, base = storage.Class, base.Add(fields[i].Offset-loader.ObjectHeader)
	}
	return 0
}
