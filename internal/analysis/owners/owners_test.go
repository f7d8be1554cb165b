package owners_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// The programs have count owners of each kind, and most have size bytes.
const count, size = 40, 100_000

// planted is what one field holds. The class is the end of the owners' name.
type planted struct {
	class        string
	count, bytes int64
}

func javaOwners(t *testing.T) testbed.Scenario {
	t.Helper()
	path := strings.Join([]string{
		".", testbed.Tool(t, "libjna-java", "/usr/share/java/jna.jar"), testbed.Tool(t, "libnetty-java", "/usr/share/java/netty-buffer.jar"),
		"/usr/share/java/netty-common.jar", "/usr/share/java/jctools-core.jar",
	}, ":")
	return testbed.Scenario{
		Dir: "java/owners", CompilerFlags: []string{"-cp", path},
		Flags: []string{
			"-cp", path, "-Djna.boot.library.path=/usr/lib/x86_64-linux-gnu/jni", "-XX:TieredStopAtLevel=1", "-XX:MaxDirectMemorySize=256m", "-Xmn32m",
			"-Dio.netty.leakDetection.level=disabled", // which wraps buffers at random
		},
	}
}

func plantedInJava(jdk *testbed.Runtime) map[string]planted {
	want := map[string]planted{
		"BUFFERS": {"DirectByteBuffer", count, count * size}, "MAPPED": {"DirectByteBuffer", count, count * (size + 4096)},
		"POOLED": {"DirectByteBuf", count, count << 17}, "UNPOOLED": {"ByteBuf", count, count * size},
		"DEFLATERS": {"Deflater", count, count * 262 << 10}, "INFLATERS": {"Inflater", count, count * 39 << 10},
		"JNA": {"jna.Memory", count, count * size}, "HANDLES": {"Owners$Handle", count, count * size}, "BOXES": {"Long", count, count * size},
		"ADDRESSES": {"[J", 1, count * size}, "single": {"Owners", 1, size},
	}
	if jdk.Major >= 22 {
		want["SEGMENTS"], want["ARENAS"] = planted{"NativeMemorySegmentImpl", count, count * size}, planted{"SharedSession", count, count * size}
	}
	return want
}

// wantOwners checks that each field has what was planted, to 1%, and that no other field of the program has anything.
func wantOwners(t *testing.T, account report.MemoryAccount, want map[string]planted) {
	t.Helper()
	got, byPart := map[string]planted{}, map[model.MemoryKind]int64{}
	for _, owner := range account.Owners {
		byPart[owner.Part] += owner.Resident
		i := slices.IndexFunc(owner.Path, func(step string) bool { return strings.HasPrefix(step, "static Owners.") })
		if i < 0 || strings.HasSuffix(owner.Class, "PoolChunk") {
			continue
		}
		field := strings.TrimPrefix(owner.Path[i], "static Owners.")
		if got[field] = (planted{owner.Class, got[field].count + owner.Count, got[field].bytes + owner.Bytes}); want[field].class == "" {
			t.Errorf("%s has %+v", field, owner)
		}
	}
	for field, want := range want {
		if got := got[field]; !strings.HasSuffix(got.class, want.class) || got.count != want.count || max(got.bytes-want.bytes, want.bytes-got.bytes) > want.bytes/100 {
			t.Errorf("%s: got %+v, want %+v", field, got, want)
		}
	}
	for _, part := range account.Parts {
		if byPart[part.Kind] > part.Resident {
			t.Errorf("owners have %d bytes of %+v", byPart[part.Kind], part)
		}
	}
	if t.Failed() {
		for _, owner := range account.Owners[:min(len(account.Owners), 25)] {
			t.Log(owner.Bytes, owner.Summary)
		}
	}
}

// unreached sums up the owners that no strong path leads to, by class and fate.
func unreached(account report.MemoryAccount) (lines []string) {
	for _, owner := range account.Owners {
		if owner.Retention != model.Reachable && owner.Bytes >= size {
			lines = append(lines, fmt.Sprint(owner.Count, " ", owner.Class, " ", owner.Retention, " ", owner.Disposal))
		}
	}
	slices.Sort(lines)
	return lines
}

func memoryOf(t *testing.T, args ...string) report.MemoryAccount {
	t.Helper()
	answer := testbed.JSON[report.Memory](t, append([]string{"memory"}, args...)...)
	if len(answer.Gaps) > 0 {
		t.Errorf("got the gaps %+v", answer.Gaps)
	}
	return answer.Memory
}

func TestJava(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		pid := strconv.Itoa(jdk.Start(t, javaOwners(t)).Pid)
		account := memoryOf(t, pid)
		wantOwners(t, account, plantedInJava(jdk))
		want := []string{"40 java.nio.DirectByteBuffer garbage freed_by_collection", "40 java.nio.DirectByteBuffer soft "}
		if got := unreached(account); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

// The JVM's tracking puts a header before each block.
func TestCaptureOfTrackedJVM(t *testing.T) {
	t.Parallel()
	jdk, path := testbed.JDK(t, "17"), filepath.Join(t.TempDir(), "core")
	testbed.Run(t, "capture", strconv.Itoa(jdk.Start(t, javaOwners(t).WithFlags("-XX:NativeMemoryTracking=summary")).Pid), "-o", path)
	wantOwners(t, memoryOf(t, path), plantedInJava(jdk))

	owners := memoryOf(t, path, "--no-paths").Owners
	if i := slices.IndexFunc(owners, func(o report.MemoryOwner) bool { return o.Class == "java.util.zip.Deflater" }); i < 0 || owners[i].Count != count || owners[i].Path != nil {
		t.Errorf("without paths, got %+v", owners)
	}
	if owners := memoryOf(t, path, "--no-owners").Owners; owners != nil {
		t.Errorf("without owners, got %+v", owners)
	}
	if text := testbed.Run(t, "memory", path).Stdout; !strings.Contains(text, "held by 40 io.netty.buffer.Pooled") || !strings.Contains(text, "static Owners.POOLED") {
		t.Errorf("got:\n%s", text)
	}
}

func TestMono(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		account := memoryOf(t, strconv.Itoa(mono.Start(t, testbed.Scenario{Dir: "csharp/owners"}).Pid))
		others := account
		others.Owners = account.Owners[1:] // than the streams
		wantOwners(t, others, map[string]planted{
			"Images": {"Image", count, count * size}, "Handles": {"Block", count, count * size}, "Addresses": {"IntPtr[]", 1, count * size},
			"Slabs": {"Slab[]", 1, count * size}, "single": {"Owners", 1, size},
		})
		const ofThreads = `held by 5 Owners.Image in static Worker.own of 5 threads "worker-*"`
		if !slices.ContainsFunc(account.Owners, func(o report.MemoryOwner) bool { return o.Summary == ofThreads }) {
			t.Errorf("none is %s: %+v", ofThreads, account.Owners)
		}
		// Each stream also has a GC handle to itself, which is the shorter path.
		if first := account.Owners[0]; !strings.HasSuffix(first.Summary, "SafeDeflateStreamHandle in static Owners.Streams") || first.Count != count || first.Bytes < count*262<<10 || unreached(account) != nil {
			t.Errorf("got %+v, and %q", first, unreached(account))
		}
	})
}
