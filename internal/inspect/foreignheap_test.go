package inspect

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/process/pack"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/source/proc"
	"corewalk/internal/testbed"
)

// A pack holds no heap, and a core needs its JVM. So the committed heap of the SPARC JVM is a recording, in the
// format of a pack, of what this test reads. Under make foreign-sparc it also reads each core that has a histogram.

var renewHeap = flag.Bool("renew-heap", false, "record the heap in testdata/foreign/sparc anew")

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestForeignSPARCHeap(t *testing.T) {
	const recorded = "garbagefirst32-c2"
	committed := filepath.Join(testbed.Root(), "testdata/foreign/sparc", recorded)
	if dir := os.Getenv("COREWALK_FOREIGN"); dir != "" {
		for _, log := range must(filepath.Glob(filepath.Join(dir, "sparc/out/*.log")))(t) {
			name, printed := strings.TrimSuffix(filepath.Base(log), ".log"), string(must(os.ReadFile(log))(t))
			if !strings.Contains(printed, "#instances") {
				continue
			}
			t.Run(name+".core", func(t *testing.T) {
				t.Chdir(filepath.Join(dir, "sparc")) // a recording says where its files were found
				p := must(core.Open("out/"+name+".core", process.Options{Sysroot: "root"}))(t)
				defer p.Close()
				checkYardHeap(t, p, printed)
				if *renewHeap && name == recorded {
					recordHeap(t, p, printed, committed)
				}
			})
		}
	}
	t.Run(recorded+".heap", func(t *testing.T) {
		p := must(pack.Open(must(os.ReadFile(committed + ".heap"))(t)))(t)
		checkYardHeap(t, p, string(must(os.ReadFile(committed+".histogram"))(t)))
	})
}

func recordHeap(t *testing.T, p *process.Process, printed, path string) {
	t.Helper()
	err := p.Pause(func(threads []process.Thread) error {
		recording := pack.Record(p, threads, true)
		checkYardHeap(t, recording.Process, printed)
		if err := os.WriteFile(path+".heap", must(must(recording.Finish(&pack.Walked{}))(t).Encode())(t), 0o644); err != nil {
			return err
		}
		return os.WriteFile(path+".histogram", regexp.MustCompile(`(?s) num +#instances.*`).Find([]byte(printed)), 0o644)
	})
	if err != nil {
		t.Fatal(err)
	}
}

// checkYardHeap compares the heap of testdata/foreign/yard with the JVM's histogram, and with what the program built.
func checkYardHeap(t *testing.T, p *process.Process, printed string) {
	t.Helper()
	p.Kind = model.TargetCore
	target := newTarget(t.Context(), proc.New(p, nil), nil)

	want, got := map[string]report.ClassCount{}, map[string]report.ClassCount{}
	for _, row := range regexp.MustCompile(`(?m)^ *\d+: +(\d+) +(\d+) +(\S+)$`).FindAllStringSubmatch(printed, -1) {
		want[row[3]] = report.ClassCount{Name: row[3], Count: must(strconv.ParseInt(row[1], 10, 64))(t), Bytes: must(strconv.ParseInt(row[2], 10, 64))(t)}
	}
	classes := must(target.HeapClasses(t.Context()))(t)
	for _, class := range classes.Classes {
		got[class.Name] = report.ClassCount{Name: class.Name, Count: class.Count, Bytes: class.Bytes}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 200 || len(classes.Gaps) > 0 {
		t.Errorf("gaps %v, and the histogram (-JVM +corewalk):\n%s", classes.Gaps, diff)
	}

	// The list retains its array, and each crate with its contents.
	leaks := must(target.HeapLeaks(t.Context(), 1))(t)
	if first := leaks.Suspects[0]; first.Objects != 2+2*1234 || !slices.Equal(first.Path, []string{"static Yard.crates"}) || len(leaks.Gaps) > 0 {
		t.Errorf("the first suspect is %+v; gaps %v", first, leaks.Gaps)
	}
	crates := must(target.HeapPath(t.Context(), PathQuery{Class: "Yard$Crate", Limit: 1}))(t).Paths[0]
	if crates.Count != 1234 || crates.Path[0] != "static Yard.crates" {
		t.Errorf("the crates are held as %+v", crates)
	}
	// Only a frame holds this one, and compiled code keeps it in a register.
	receipt := must(target.HeapPath(t.Context(), PathQuery{Class: "Yard$Receipt", Limit: 1}))(t)
	if len(receipt.Paths) != 1 || !regexp.MustCompile(`Yard\.keep.*"keeper"|"keeper".*Yard\.keep`).MatchString(receipt.Paths[0].Path[0]) {
		t.Errorf("the receipt is held as %+v", receipt.Paths)
	}

	fields := map[string]string{}
	what := must(target.What(t.Context(), []source.Location{{Offset: crates.Address}}, source.PlaceOptions{View: model.View{Depth: 1, Text: 100}}))(t)
	for _, field := range what.Places[0].Object.Fields {
		fields[field.Name], _, _ = strings.Cut(field.Value, "@")
	}
	if diff := cmp.Diff(map[string]string{
		"weight": "1234605616436508552", "shelf": "-7", "mark": "'é'", "volume": "2.5", "label": `"fragile"`, "contents": "byte[1000]",
	}, fields); diff != "" {
		t.Errorf("a crate has the fields (-want +got):\n%s", diff)
	}
}
