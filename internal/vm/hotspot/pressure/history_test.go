package pressure

import (
	"slices"
	"testing"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/eventlog"
)

const parallelNote = `Heap after GC invocations=12 (full 3):
 PSYoungGen      total 20992K, used 32K [0x00000000feb00000, 0x0000000100000000, 0x0000000100000000)
  eden space 20480K, 100% used [0x00000000feb00000,0x00000000fff00000,0x00000000fff00000)
 ParOldGen       total 44032K, used 356K [0x00000000fc000000, 0x00000000feb00000, 0x00000000feb00000)
 Metaspace       used 2842K, capacity 4500K, committed 4864K, reserved 1056768K
  class space    used 297K, capacity 388K, committed 512K, reserved 1048576K
}`

func TestParseNote(t *testing.T) {
	for text, want := range map[string]note{
		parallelNote: {after: true, count: 12, fulls: 3, heap: 388 << 10, metaspace: 4500 << 10, classSpace: 388 << 10},
		"{heap Before GC invocations=1 (full 1):\n ZHeap           used 52M, capacity 64M, max capacity 64M\n  Cache          12M (1)\n}": {count: 1, fulls: 1, heap: 52 << 20},
		"{metaspace After GC invocations=4 (full 0):\n Metaspace       used 600K, committed 768K, reserved 1114112K\n}":                   {after: true, count: 4, metaspace: 768 << 10},
	} {
		if got, ok := parseNote(text); !ok || got != want {
			t.Errorf("got %+v, want %+v, of %s", got, want, text)
		}
	}
	for _, text := range []string{"", "{Heap after GC invocations=12 (fu", "Executing VM operation\n used 4K"} {
		if got, ok := parseNote(text); ok {
			t.Errorf("got %+v of %q", got, text)
		}
	}
}

func TestPairUpTellsFullCollectionsWheneverTheyAreCounted(t *testing.T) {
	var events []eventlog.Event
	for i, title := range []string{
		"after GC invocations=1 (full 0)", // its beginning is overwritten
		"before GC invocations=1 (full 0)", "after GC invocations=2 (full 0)",
		"before GC invocations=2 (full 0)", "after GC invocations=3 (full 1)",
		"before GC invocations=4 (full 2)", "after GC invocations=4 (full 2)",
		"before GC invocations=4 (full 2)",
	} {
		events = append(events, eventlog.Event{Age: time.Duration(i), Text: "{Heap " + title + ":\n heap total 8K, used 1K\n"})
	}
	var got []model.Collection
	for _, collection := range pairUp(events) {
		got = append(got, collection.Collection)
	}
	want := []model.Collection{{Start: 1, End: 2, Left: 1024}, {Start: 3, End: 4, Full: true, Left: 1024}, {Start: 5, End: 6, Full: true, Left: 1024}, {Start: 7}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzParseNote(f *testing.F) {
	f.Add(parallelNote)
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := parseNote(text); got.fulls < 0 || got.metaspace < 0 || got.classSpace < 0 {
			t.Errorf("got %+v", got)
		}
	})
}
