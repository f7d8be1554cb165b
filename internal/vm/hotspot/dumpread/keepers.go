package dumpread

import (
	"slices"
	"strings"

	"corewalk/internal/lang/java"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const (
	threadLocalMap   = "java.lang.ThreadLocal$ThreadLocalMap"
	threadLocalEntry = threadLocalMap + "$Entry"
	executorClass    = "java.util.concurrent.AbstractExecutorService"
	queueClass       = "java.util.AbstractQueue"
	workQueueClass   = "java.util.concurrent.ForkJoinPool$WorkQueue"

	finalizerClass      = "java.lang.ref.Finalizer"
	referenceQueueClass = "java.lang.ref.ReferenceQueue"
)

// keeperOn finds the last thread-local, or queue of tasks or finalizers, on a path.
func (d *Dump) keeperOn(path []mem.Addr, all []*Thread) *model.Keeper {
	var entry instance
	for i, id := range slices.Backward(path) {
		switch object := d.instance(id); {
		case object.is(threadLocalEntry):
			entry = object
		case object.is(threadLocalMap):
			return d.threadLocal(object, entry, all)
		case object.is(finalizerClass) || object.as(referenceQueueClass).ref("head").is(finalizerClass):
			return &model.Keeper{Kind: model.KeeperFinalizer, Threads: d.finalizerThreads(all)}
		case object.is(queueClass) || object.is(workQueueClass):
			// An executor refers to its queue, or to an array of them.
			for _, before := range path[max(0, i-2):i] {
				if executor := d.instance(before); executor.is(executorClass) {
					keeper := &model.Keeper{Kind: model.KeeperQueue, Field: d.staticHolding(executor), Threads: workersOf(executor, all)}
					if i == len(path)-1 {
						keeper.Kind = model.KeeperExecutor
					}
					return keeper
				}
			}
		}
	}
	return nil
}

// threadLocal describes an entry of a thread's map, or with no entry the whole map.
func (d *Dump) threadLocal(locals, entry instance, all []*Thread) *model.Keeper {
	keeper := &model.Keeper{Kind: model.KeeperThreadLocals}
	if entry.Class != nil {
		keeper.Kind, keeper.Field = model.KeeperThreadLocal, d.staticHolding(entry.ref("referent"))
	}
	for _, thread := range all {
		object := d.instance(thread.Object).as(threadClass)
		if object.field("threadLocals").ref() == locals.ID || object.field("inheritableThreadLocals").ref() == locals.ID {
			keeper.Threads = []*model.Thread{thread.Thread}
			break
		}
	}
	return keeper
}

// staticHolding names a static field that refers to an object, by preference one of the program's. It is empty if none does.
func (d *Dump) staticHolding(object instance) (name string) {
	for _, class := range d.Classes {
		for _, static := range class.Statics {
			if object.ID == 0 || (value{static.Type, static.Data}).ref() != object.ID || strings.HasPrefix(static.Name, "<") {
				continue
			}
			if name = class.Name + "." + static.Name; !java.IsPlatformClass(class.Name) {
				return name
			}
		}
	}
	return name
}

func (d *Dump) finalizerThreads(all []*Thread) (found []*model.Thread) {
	for _, thread := range all {
		if !thread.Virtual && d.instance(thread.Object).is(finalizerClass+"$FinalizerThread") {
			found = append(found, thread.Thread)
		}
	}
	return found
}

// workersOf returns the threads that are in an executor's own loop.
func workersOf(executor instance, all []*Thread) (workers []*model.Thread) {
	for _, thread := range all {
		for _, root := range thread.Roots {
			if root.Object != executor.ID || root.Frame < 0 || root.Frame >= len(thread.Frames) || thread.Virtual {
				continue
			}
			if call := thread.Frames[root.Frame]; (call.Function == "runWorker" || call.Function == "run") && executor.is(call.Class) {
				workers = append(workers, thread.Thread)
				break
			}
		}
	}
	return workers
}
