package dumptest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/cli"
	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// victim is a JVM's dump, of which a test makes damaged copies.
type victim struct {
	data []byte
	// places has the offsets of records by kind. Most bytes of a dump are elements, whose damage tests nothing.
	places [][]int
	// addresses are those of the objects that the stacks hold.
	addresses []string
	path      string
}

// readDump returns a new dump of java/orders from a JDK. With no version it returns the example, so that
// each run damages the same bytes.
func readDump(t *testing.T, version string) []byte {
	t.Helper()
	path := filepath.Join(testbed.Root(), "examples", "jvm-oom.hprof.gz")
	if version != "" {
		path = ordersDump(t, testbed.JDK(t, version)).Path
	}
	data, err := exec.CommandContext(t.Context(), "gzip", "--decompress", "--force", "--stdout", path).Output()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func newVictim(t *testing.T, data []byte) *victim {
	t.Helper()
	file, err := hprof.Open(t.Context(), data, nil)
	if err != nil {
		t.Fatal(err)
	}
	v := &victim{data: data, path: filepath.Join(t.TempDir(), "damaged.hprof")}
	records := map[byte][]int{}
	for at := bytes.IndexByte(data, 0) + 13; at < len(data); at += hprof.RecordHeader + int(binary.BigEndian.Uint32(data[at+5:])) {
		records[data[at]] = append(records[data[at]], at)
	}
	// A subrecord begins with its tag and an id.
	heads := map[[9]byte]*[]int{}
	var classes, roots, threads, held, objects []int
	note := func(list *[]int, id mem.Addr, tags ...byte) {
		for _, tag := range tags {
			heads[[9]byte(binary.BigEndian.AppendUint64([]byte{tag}, uint64(id)))] = list
		}
	}
	anyObject := []byte{hprof.TagInstance, hprof.TagObjectArray, hprof.TagPrimitiveArray}
	for part := range file.Parts {
		for o := range file.Objects(part) {
			note(&objects, o.ID, anyObject...)
		}
	}
	for _, class := range file.Classes {
		note(&classes, class.ID, hprof.TagClass)
	}
	for _, root := range file.Roots {
		note(&roots, root.Object, byte(root.Kind))
		if root.Thread != 0 && root.Object != 0 {
			note(&threads, root.Object, byte(root.Kind))
			note(&held, root.Object, anyObject...)
			v.addresses = append(v.addresses, root.Object.String())
		}
	}
	for at := int(file.Parts[0].Start); at+9 <= len(data); at++ {
		if data[at] == 0 || data[at+1] != 0 || binary.BigEndian.Uint64(data[at+1:]) == 0 {
			continue
		}
		if list := heads[[9]byte(data[at:])]; list != nil {
			*list = append(*list, at)
		}
	}
	segments := slices.Concat(records[hprof.TagSegment], records[hprof.TagHeapDump], records[hprof.TagSegmentEnd])
	v.places = [][]int{
		records[hprof.TagString], records[hprof.TagLoadClass], records[hprof.TagFrame], records[hprof.TagTrace],
		segments, classes, roots, threads, held, objects, objects,
	}
	if i := slices.IndexFunc(v.places, func(offsets []int) bool { return len(offsets) == 0 }); i >= 0 {
		t.Fatalf("no place of kind %d", i)
	}
	return v
}

// damage returns a damaged copy, and what was done to it.
func (v *victim) damage(random *rand.Rand) (data []byte, how string) {
	places := v.places[random.IntN(len(v.places))]
	record := func() int { return places[random.IntN(len(places))] }
	near := func() int { return min(record()+random.IntN(16<<random.IntN(4)), len(v.data)-1) }
	data = slices.Clone(v.data)
	at, size := near(), 1<<random.IntN(20)
	switch random.IntN(12) {
	case 0:
		at = record()
		return data[:at], fmt.Sprint("cut before the record at ", at)
	case 1:
		return data[:at], fmt.Sprint("cut at ", at)
	case 2:
		clear(data[at:min(at+size, len(data))])
		return data, fmt.Sprint(size, " zeros at ", at)
	case 3:
		return slices.Delete(data, at, min(at+size+1, len(data))), fmt.Sprint(size+1, " bytes dropped at ", at)
	case 4:
		from := random.IntN(len(data))
		copy(data[at:min(at+size, len(data))], v.data[from:])
		return data, fmt.Sprint(size, " bytes copied from ", from, " to ", at)
	}
	for range 1 << (random.IntN(3) * random.IntN(3)) {
		switch at = near(); random.IntN(4) {
		case 0:
			copy(data[at:], "\xff\xff\xff\xff")
		case 1: // a plausible id in the wrong place makes cycles
			copy(data[at:], v.data[record()+1:][:8])
		default:
			data[at] ^= 1 << random.IntN(8)
		}
		how += fmt.Sprint(" ", at)
	}
	return data, "changed at" + how
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// run runs a command in this process, which is quicker and shows what it allocates. It is not ok if the file is refused.
func (v *victim) run(t *testing.T, command string, operands ...string) (out []byte, ok bool) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := cli.NewCommand()
	cmd.SetArgs(slices.Concat(strings.Fields(command), []string{v.path}, operands))
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	before := allocatedBytes()
	err := cmd.ExecuteContext(t.Context())
	if size := allocatedBytes() - before; size > 128<<20 {
		t.Errorf("%s allocated %d MB", command, size>>20)
	}
	if err != nil && stdout.Len() == 0 && !strings.Contains(err.Error(), "is an HPROF") {
		t.Errorf("%s: %v", command, err)
	}
	return stdout.Bytes(), stdout.Len() > 0
}

// extent counts what the answers have, and leaves out each answer that has a gap.
type extent map[string]int64

func whole[T any, P interface {
	*T
	report.Answer
}](t *testing.T, v *victim, command string) P {
	t.Helper()
	answer := P(new(T))
	out, ok := v.run(t, command, "--format=json")
	if err := json.Unmarshal(out, answer); ok && err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	if !ok || len(answer.Head().Gaps) > 0 {
		return nil
	}
	return answer
}

func (v *victim) ask(t *testing.T, data []byte) extent {
	t.Helper()
	if err := os.WriteFile(v.path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	v.run(t, "triage")
	v.run(t, "what", v.addresses[:min(len(v.addresses), 40)]...)
	found := extent{}
	if stacks := whole[report.Stacks](t, v, "stacks"); stacks != nil {
		found["threads"] = int64(len(stacks.Threads))
		for _, thread := range stacks.Threads {
			found["frames"] += int64(len(thread.Frames))
		}
	}
	if classes := whole[report.HeapClasses](t, v, "heap classes"); classes != nil {
		found["objects"] = classes.Heap.Objects
	}
	if leaks := whole[report.HeapLeaks](t, v, "heap leaks"); leaks != nil {
		found["objects in the graph"] = leaks.Heap.Objects
	}
	return found
}

func TestCutAndCorruptedDumps(t *testing.T) {
	versions, rounds := []string{""}, 40
	if testbed.Thorough() {
		// They differ in the order of records and the sizes of segments.
		versions, rounds = []string{"8", "17", "21", "25"}, 250
	}
	for i, version := range versions {
		t.Run(cmp.Or(version, "sample"), func(t *testing.T) {
			v := newVictim(t, readDump(t, version))
			all, noticed := v.ask(t, v.data), 0
			if all["frames"] == 0 || all["objects"] == 0 {
				t.Fatalf("the whole dump has gaps, which would excuse any loss: %v", all)
			}
			for seed := i * rounds; seed < (i+1)*rounds; seed++ {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
					data, how := v.damage(rand.New(rand.NewPCG(uint64(seed), 0)))
					t.Log(how)
					found := v.ask(t, data)
					for what, count := range found {
						if count < all[what] || strings.HasPrefix(how, "cut") {
							t.Errorf("%d %s of %d, and no gap", count, what, all[what])
						}
					}
					if len(found) < len(all) {
						noticed++
					}
				})
			}
			t.Logf("%d of %d gave a gap", noticed, rounds)
		})
	}
}
