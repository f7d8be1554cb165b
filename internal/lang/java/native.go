package java

import (
	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

const (
	releaseBuffers = "Call release() on each buffer. -Dio.netty.leakDetection.level=paranoid logs where those that are dropped without it were last used."
	closeArenas    = "Close each Arena, as with try-with-resources. Only Arena.ofAuto leaves that to the collector."
)

func nativeMemory() *lang.NativeMemory {
	borrows, cleaner := &lang.NativeOwner{}, &lang.NativeOwner{Holds: cleanerHolds}
	zlib := &lang.NativeOwner{Holds: zlibHolds, Next: "Call end() on each Deflater and Inflater, or close the stream that made it. A stream does not end one that it was given."}
	segment, session := &lang.NativeOwner{Holds: segmentHolds, Next: closeArenas}, &lang.NativeOwner{Holds: sessionHolds, Next: closeArenas}
	return &lang.NativeMemory{
		Owners: map[string]*lang.NativeOwner{
			"java.nio.Buffer": borrows,
			"java.nio.DirectByteBuffer": {Holds: bufferHolds, Next: "A direct or mapped buffer is freed only when it is collected, so reuse them, and drop those that are done. " +
				"-XX:MaxDirectMemorySize bounds the direct ones, and -Djdk.nio.maxCachedBufferSize those that each thread keeps for its I/O."},
			"java.nio.DirectByteBuffer$Deallocator": borrows,
			"sun.misc.Cleaner":                      cleaner,
			"jdk.internal.ref.Cleaner":              cleaner,
			"java.nio.BufferCleaner$PhantomCleaner": cleaner,

			"java.util.zip.Deflater": zlib,
			"java.util.zip.Inflater": zlib,

			"jdk.internal.foreign.NativeMemorySegmentImpl":                        segment,
			"jdk.internal.foreign.MemorySessionImpl":                              session,
			"jdk.internal.foreign.ResourceScopeImpl":                              session,
			"jdk.internal.foreign.MemorySessionImpl$ResourceList$ResourceCleanup": borrows,
			"jdk.internal.foreign.ResourceScopeImpl$ResourceList$ResourceCleanup": borrows,

			"io.netty.buffer.AbstractByteBuf":       borrows,
			"io.netty.buffer.PooledByteBuf":         {Holds: pooledHolds, Next: releaseBuffers},
			"io.netty.buffer.UnpooledDirectByteBuf": {Holds: unpooledHolds, Next: releaseBuffers},
			// Before 4.1.37 this does not extend the other.
			"io.netty.buffer.UnpooledUnsafeDirectByteBuf": {Holds: unpooledHolds, Next: releaseBuffers},
			"io.netty.buffer.PoolChunk": {Holds: poolHolds, Next: "This is what Netty's pool has free, or has lost to buffers that were dropped without release(). " +
				"-Dio.netty.leakDetection.level=paranoid logs those, and -Dio.netty.allocator.numDirectArenas makes the pool smaller."},

			"com.sun.jna.Memory":              {Holds: jnaHolds, Next: "Call close() on each Memory. It is otherwise freed only when it is collected."},
			"com.sun.jna.Memory$SharedMemory": borrows,
		},
		Repeaters: []string{
			"java.lang.Long", "java.lang.ref.Reference", "$$Lambda", "Clean", "Dealloc", "Dispos", "Finaliz", "Unmapper", "ZStreamRef", "com.sun.jna.Pointer",
		},
	}
}

// hasRun reports whether a buffer's cleaner has left the list of those that are still to run.
func hasRun(cleaner lang.Object) bool {
	if cleaner.Has("node") {
		return cleaner.Field("node").Null()
	}
	return cleaner.Has("prev") && cleaner.Field("prev").Same(cleaner)
}

// memoryOf returns what a direct buffer covers, which is nothing for a slice, and for one that was freed by its cleaner.
// Without a cleaner, whoever made the buffer frees the memory, and leaves no mark.
func memoryOf(buffer lang.Object) (hold lang.Hold, open bool) {
	if buffer.Null() || !buffer.Has("cleaner") {
		return hold, false
	}
	hold = lang.Hold{Address: buffer.Address("address"), Size: mem.Offset(buffer.Int("capacity")), Rank: lang.Frees, IfGarbage: model.FreedByCollection}
	if cleaner := buffer.Field("cleaner"); !cleaner.Null() {
		return hold, !hasRun(cleaner)
	}
	hold.Rank, hold.IfGarbage = lang.Repeats, model.NeverFreed
	return hold, buffer.Field("att").Null() && (!buffer.Has("segment") || buffer.Field("segment").Null())
}

func bufferHolds(buffer lang.Object, yield func(lang.Hold)) {
	if hold, open := memoryOf(buffer); open {
		yield(hold)
	}
}

// cleanerHolds counts once the buffer has been collected.
func cleanerHolds(cleaner lang.Object, yield func(lang.Hold)) {
	for _, name := range []string{"thunk", "action"} {
		if !cleaner.Has(name) || hasRun(cleaner) {
			continue
		}
		if action := cleaner.Field(name); !action.Null() && action.Has("address") {
			yield(lang.Hold{Address: action.Address("address"), Rank: lang.Repeats})
		}
	}
}

func zlibHolds(o lang.Object, yield func(lang.Hold)) {
	if stream := o.Field("zsRef"); !stream.Null() {
		yield(lang.Hold{Address: stream.Address("address"), Rank: lang.Frees, IfGarbage: model.FreedByCollection, Zlib: true})
	}
}

// sessionDisposal also reports whether an arena, or a resource scope of JDK 17, is open.
func sessionDisposal(session lang.Object) (_ model.Disposal, open bool) {
	open = !session.Null() && (!session.Has("state") || session.Int("state") >= 0) && (!session.Has("closed") || session.Int("closed") == 0)
	if open {
		switch session.Class().Definition {
		case "jdk.internal.foreign.ImplicitSession", "jdk.internal.foreign.MemorySessionImpl$ImplicitSession", "jdk.internal.foreign.ResourceScopeImpl$ImplicitScopeImpl":
			return model.FreedByCollection, true
		}
	}
	return model.NeverFreed, open
}

// segmentHolds leaves the memory of a segment that is garbage to its arena, unless the collector closes that.
func segmentHolds(segment lang.Object, yield func(lang.Hold)) {
	session := "scope"
	if segment.Has("session") {
		session = "session"
	}
	if disposal, open := sessionDisposal(segment.Field(session)); open {
		yield(lang.Hold{
			Address: segment.Address("min"), Size: mem.Offset(segment.Int("length")), Rank: lang.Wraps, IfGarbage: disposal, Stale: disposal == model.NeverFreed,
		})
	}
}

func sessionHolds(session lang.Object, yield func(lang.Hold)) {
	const mostCleanups = 1 << 22
	disposal, open := sessionDisposal(session)
	if !open || !session.Has("resourceList") || session.Field("resourceList").Null() {
		return
	}
	list := session.Field("resourceList")
	for _, first := range []string{"fst", "cache"} {
		if !list.Has(first) {
			continue
		}
		for cleanup, count := list.Field(first), 0; !cleanup.Null() && count < mostCleanups; cleanup, count = cleanup.Field("next"), count+1 {
			for _, name := range []string{"val$buf", "val$allocationBase"} {
				if cleanup.Has(name) {
					yield(lang.Hold{Address: cleanup.Address(name), Rank: lang.Frees, IfGarbage: disposal})
				}
			}
		}
	}
}

// pooledHolds knows a buffer that was released by its lack of memory.
func pooledHolds(buffer lang.Object, yield func(lang.Hold)) {
	if pool, open := memoryOf(buffer.Field("memory")); open {
		size := max(buffer.Int("maxLength"), buffer.Int("length"))
		yield(lang.Hold{Address: pool.Address.Add(mem.Offset(buffer.Int("offset"))), Size: mem.Offset(size), Rank: lang.Leases, IfGarbage: model.NeverFreed})
	}
}

func unpooledHolds(buffer lang.Object, yield func(lang.Hold)) {
	if hold, open := memoryOf(buffer.Field("buffer")); open && buffer.Int("doNotFree") == 0 {
		hold.Rank = lang.Wraps
		yield(hold)
	}
}

func poolHolds(chunk lang.Object, yield func(lang.Hold)) {
	if hold, open := memoryOf(chunk.Field("memory")); open {
		hold.Rank, hold.Stale = lang.Wraps, true
		yield(hold)
	}
}

func jnaHolds(memory lang.Object, yield func(lang.Hold)) {
	yield(lang.Hold{Address: memory.Address("peer"), Size: mem.Offset(memory.Int("size")), Rank: lang.Frees, IfGarbage: model.FreedByCollection})
}
