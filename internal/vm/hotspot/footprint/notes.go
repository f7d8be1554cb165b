package footprint

import (
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// describe adds what the JVM's users know the parts by, and can do about them.
func (f *Reader) describe(memory *model.RuntimeMemory, residentHeap mem.Offset) {
	heap := model.MemoryNote{Title: "Java heap"}
	if usage := f.heapUsage(); usage != nil {
		memory.HeapLimit, memory.HeapOption = usage.Max, "-Xmx or -XX:MaxRAMPercentage"
		heap.Facts = fmt.Sprintf("%s in use, of at most %s", model.ByteSize(usage.Used), model.ByteSize(usage.Max))
		if usage.Used > int64(residentHeap+residentHeap/10) {
			heap.Facts += "; the JVM also counts room that it has handed out, and that holds no data yet"
		}
		if 2*usage.Used < int64(residentHeap) {
			heap.Next = "Most of it is free now, but the JVM keeps the pages that it has used. To have it keep fewer, lower -Xmx and -Xms."
		}
	}
	memory.Notes = map[model.MemoryKind]model.MemoryNote{
		model.MemoryHeap: heap,
		model.MemoryMetadata: {Facts: f.classCount(), Next: "`corewalk heap loaders` says which loaders have the classes, and what keeps them. " +
			"With -XX:MaxMetaspaceSize a leak ends in an OutOfMemoryError, and not in a kill."},
		model.MemoryCode:       {Next: "-XX:ReservedCodeCacheSize limits it, and `corewalk methods` lists what was compiled."},
		model.MemoryMallocFree: {Next: "The JVM or a library has freed this, and malloc has kept it. " + f.trimming() + "MALLOC_ARENA_MAX=2 in the environment keeps less."},
	}
}

func (f *Reader) heapUsage() *model.HeapUsage {
	if f.Collector == nil {
		return nil
	}
	return f.Collector.Usage()
}

// classCount is empty if the JVM keeps no counters.
func (f *Reader) classCount() string {
	count := func(name string) int64 {
		value, _ := f.Counters().Number("java.cls." + name)
		return value
	}
	loaded := count("loadedClasses") + count("sharedLoadedClasses") - count("unloadedClasses") - count("sharedUnloadedClasses")
	if loaded <= 1 {
		return ""
	}
	return model.Count(loaded) + " classes"
}

// trimming names the ways that the release has to call malloc_trim.
func (f *Reader) trimming() string {
	const command = "`jcmd PID System.trim_native_heap` returns it"
	switch {
	case f.Tables.Flags.Has("TrimNativeHeapInterval"):
		return command + ", and -XX:TrimNativeHeapInterval=60000 does so every minute. "
	case f.Tables.Version.Feature >= 17:
		return command + ". "
	default:
		return ""
	}
}
