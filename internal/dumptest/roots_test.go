package dumptest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/hprof"
	"corewalk/internal/hprof/hproftest"
	"corewalk/internal/mem"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func boxID(number int) mem.Addr { return 0x2000 + 16*mem.Addr(number) }

// androidBoxes has six boxes. Box 0 holds box 1, and box 4 whatever is given. Nothing refers to box 5.
func androidBoxes(t *testing.T, inBox4 mem.Addr) string {
	t.Helper()
	const objectClass, boxClass, absent = 0x1000, 0x1100, 0x9000
	b := hproftest.New("1.0.3", 4)
	reference := func(name string) hprof.Field { return hprof.Field{Name: name, Type: hprof.Reference} }
	b.Class(hproftest.Class{ID: objectClass, Name: "java.lang.Object", InstanceSize: 8, Fields: []hprof.Field{reference("shadow$_klass_"), {Name: "shadow$_monitor_", Type: hprof.Int}}})
	b.Class(hproftest.Class{
		ID: boxClass, Super: objectClass, Loader: absent, Name: "a.Box", InstanceSize: 12, Fields: []hprof.Field{reference("inside")},
		Statics: []hprof.Static{{Field: reference("FIRST"), Data: b.IDs(boxID(0))}},
	})
	for i, inside := range []mem.Addr{boxID(1), 0, 0, 0, inBox4, 0} {
		b.Instance(boxID(i), boxClass, b.IDs(inside, boxClass), hproftest.U32(0))
	}
	b.Root(hprof.RootInternedString, boxID(2))
	b.Root(hprof.RootInternedString, boxID(2))
	b.Root(hprof.RootDebugger, boxID(3))
	b.Root(hprof.RootJNIMonitor, boxID(4), hproftest.U32(1), hproftest.U32(0))
	b.Root(hprof.RootJNIMonitor, boxID(1), hproftest.U32(1), hproftest.U32(0))
	b.Root(hprof.TagUnreachable, boxID(5))
	b.Root(hprof.RootVMInternal, absent)
	path := filepath.Join(t.TempDir(), "android.hprof")
	if err := os.WriteFile(path, b.End(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func lacksTargets(gaps []report.Gap) bool {
	return slices.ContainsFunc(gaps, func(gap report.Gap) bool { return strings.Contains(gap.What, "references keep alive") })
}

func TestRootsOfAndroid(t *testing.T) {
	dump := androidBoxes(t, 0)
	for box, want := range []string{"static a.Box.FIRST", "static a.Box.FIRST, a.Box.inside", "an interned string", "a debugger's reference", "a monitor that is in use", ""} {
		answer, got := testbed.JSON[report.HeapPath](t, "heap", "path", dump, boxID(box).String()), ""
		if len(answer.Paths) > 0 {
			got = strings.Join(answer.Paths[0].Path, ", ")
		}
		if got != want || lacksTargets(answer.Gaps) {
			t.Errorf("box %d is held by %q, and not %q; the gaps are %v", box, got, want, answer.Gaps)
		}
	}
}

func TestAFieldThatLeadsToNoObjectIsAGap(t *testing.T) {
	if gaps := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", androidBoxes(t, boxID(99))).Gaps; !lacksTargets(gaps) {
		t.Errorf("the gaps are %v", gaps)
	}
}
