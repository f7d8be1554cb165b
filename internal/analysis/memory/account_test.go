package memory

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Claims that overlap at random are settled here byte by byte.
func TestEachByteGoesToItsSurestClaim(t *testing.T) {
	const size = 400
	random := rand.New(rand.NewPCG(3, 4))
	some := func(most int) (ranges []mem.Range) {
		for range random.IntN(most) {
			ranges = append(ranges, mem.Span(mem.Addr(random.IntN(size-40)), mem.Offset(random.IntN(40))))
		}
		return ranges
	}
	for range 500 {
		e := &model.MemoryMap{Mappings: mem.Union(some(20)), Files: regionsOf(some(5), model.MemoryFiles)}
		e.Resident = mem.Union(some(30))
		e.Swapped, e.Repeated = mem.Union(some(10)).Without(e.Resident), mem.Union(some(3)).Intersect(e.Resident)
		exact, inferred, stacks := regionsOf(some(5), model.MemoryHeap), regionsOf(some(5), model.MemoryCollector), some(5)
		for i := range inferred {
			inferred[i].Inferred = true
		}
		e.Runtime.Regions = slices.Concat(inferred, exact)
		for _, stack := range stacks {
			e.Stacks = append(e.Stacks, model.StackRegion{Range: stack})
		}
		var chunks []model.Chunk
		var inMalloc []model.Region
		for _, r := range mem.Union(some(20)) {
			i := random.IntN(3)
			chunks = append(chunks, model.Chunk{Range: r, State: []model.ChunkState{model.ChunkUsed, model.ChunkFree, model.ChunkUnread}[i]})
			if i < 2 {
				inMalloc = append(inMalloc, model.Region{Range: r, Kind: []model.MemoryKind{model.MemoryMallocUsed, model.MemoryMallocFree}[i]})
			}
		}
		e.Malloc.Chunks = slices.Values(chunks)
		claims := slices.Concat(regionsOf(e.Repeated, model.MemoryRepeated), exact, regionsOf(stacks, model.MemoryStacks), e.Files, inMalloc, inferred,
			regionsOf([]mem.Range{{End: size}}, model.MemoryOther))
		left := map[model.MemoryKind][2]int64{}
		for addr := range mem.Addr(size) {
			kind := claims[slices.IndexFunc(claims, func(r model.Region) bool { return r.Contains(addr) })].Kind
			one := mem.Span(addr, 1)
			left[kind] = [2]int64{left[kind][0] + int64(e.Resident.SizeWithin(one)), left[kind][1] + int64(e.Swapped.SizeWithin(one))}
		}
		account := Of(e)
		for _, part := range account.Parts {
			if want := left[part.Kind]; want != [2]int64{part.Resident, part.Swap} {
				t.Fatalf("%+v, and not %d", part, want)
			}
		}
		if account.Resident != int64(e.Resident.Size()) || account.Swap != int64(e.Swapped.Size()) {
			t.Fatalf("%d and %d bytes of %v and %v", account.Resident, account.Swap, e.Resident, e.Swapped)
		}
	}
}

func TestTheFirstLine(t *testing.T) {
	const mb = 1 << 20
	type sizes = map[model.MemoryKind]int64
	for _, c := range []struct {
		resident, swapped sizes
		cgroup            *model.Cgroup
		cause             model.MemoryKind
		summary, heapNext string
	}{
		{resident: sizes{model.MemoryHeap: 300, model.MemoryMetadata: 60}, summary: "360 MB resident: 300 MB is the managed heap; nothing outside the heap stands out"},
		{
			resident: sizes{model.MemoryHeap: 200, model.MemoryMetadata: 130},
			summary:  "330 MB resident: 130 MB is class metadata; the managed heap has 200 MB",
		},
		{
			resident: sizes{model.MemoryHeap: 100, model.MemoryMetadata: 20}, swapped: sizes{model.MemoryMetadata: 380}, cause: model.MemoryMetadata,
			summary: "120 MB resident and 380 MB in swap: 400 MB is class metadata; the managed heap has 100 MB",
		},
		{
			resident: sizes{model.MemoryHeap: 380, model.MemoryMetadata: 90}, cgroup: &model.Cgroup{Limit: 480 * mb, Used: 475 * mb},
			summary:  "470 MB resident, of the container's 480 MB: 380 MB is the managed heap",
			heapNext: "The heap may grow to 400 MB. With the 90.0 MB outside it, that is more than the container's 480 MB: lower the option",
		},
		{
			resident: sizes{model.MemoryHeap: 100}, cgroup: &model.Cgroup{Limit: 512 * mb, Used: 510 * mb, Cache: 10 * mb},
			summary: "100 MB resident, of the container's 512 MB: 400 MB or more of that is not this process's, but other processes', tmpfs or the kernel's",
		},
		{
			resident: sizes{model.MemoryHeap: 100}, cgroup: &model.Cgroup{Limit: 512 * mb, Used: 510 * mb, Cache: 400 * mb},
			summary: "100 MB resident, of the container's 512 MB: 100 MB is the managed heap; nothing outside the heap stands out", heapNext: "`corewalk heap leaks`",
		},
	} {
		e := &model.MemoryMap{Runtime: model.RuntimeMemory{HeapLimit: 400 * mb, HeapOption: "the option"}}
		e.Basis, e.Cgroup = model.ResidencyMeasured, c.cgroup
		for i, kind := range []model.MemoryKind{model.MemoryHeap, model.MemoryMetadata} {
			start := mem.Addr(i) << 32
			e.Runtime.Regions = append(e.Runtime.Regions, model.Region{Range: mem.Span(start, 1<<32), Kind: kind})
			e.Resident, e.Swapped = e.Resident.Append(mem.Span(start, mem.Offset(c.resident[kind]*mb))), e.Swapped.Append(mem.Span(start+1<<31, mem.Offset(c.swapped[kind]*mb)))
		}
		account := Of(e)
		if next := account.Part(model.MemoryHeap).Next; account.Summary != c.summary || account.Cause != c.cause || !strings.HasPrefix(next, c.heapNext) {
			t.Errorf("%q, %s\n%s\nwant %+v", account.Cause, account.Summary, next, c)
		}
	}
}
