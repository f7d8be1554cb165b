package dumptest

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// naiveDump is a second reader of dumps with 8-byte ids, which shares no code with the product.
type naiveDump struct {
	data    []byte
	texts   map[uint64]string
	names   map[uint64]uint64
	classes map[uint64]*naiveClass
	objects map[uint64]naiveObject
	roots   []uint64
}

type naiveClass struct {
	super, loader uint64
	statics       []uint64
	// fields has a name and a type for each.
	fields [][2]uint64
}

type naiveObject struct {
	// class is zero for an array of primitives, and length negative for an instance.
	class  uint64
	length int
	data   []byte
}

var naiveWidths = map[uint64]int{2: 8, 4: 1, 5: 2, 6: 4, 7: 8, 8: 1, 9: 2, 10: 4, 11: 8}

func (d *naiveDump) take(size int) (taken []byte) {
	taken, d.data = d.data[:size], d.data[size:]
	return taken
}

func (d *naiveDump) number(size int) (n uint64) {
	for _, b := range d.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func readNaively(t *testing.T, path string) *naiveDump {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	d := &naiveDump{data: data[31:], texts: map[uint64]string{}, names: map[uint64]uint64{}, classes: map[uint64]*naiveClass{}, objects: map[uint64]naiveObject{}}
	for len(d.data) > 0 {
		tag, _, length := d.number(1), d.number(4), int(d.number(4))
		rest := d.data[length:]
		switch d.data = d.data[:length]; tag {
		case 1:
			id := d.number(8)
			d.texts[id] = string(d.data)
		case 2:
			_, class, _, name := d.number(4), d.number(8), d.number(4), d.number(8)
			d.names[class] = name
		case 0x0c, 0x1c:
			for len(d.data) > 0 {
				d.readEntry()
			}
		}
		d.data = rest
	}
	return d
}

func (d *naiveDump) readEntry() {
	switch tag, id := d.number(1), d.number(8); tag {
	case 0x20:
		d.take(4)
		class := &naiveClass{super: d.number(8), loader: d.number(8)}
		class.statics = []uint64{d.number(8), d.number(8)}
		d.take(8 + 8 + 4 + 2)
		for range d.number(2) {
			_, kind := d.number(8), d.number(1)
			if value := d.number(naiveWidths[kind]); kind == 2 {
				class.statics = append(class.statics, value)
			}
		}
		for range d.number(2) {
			class.fields = append(class.fields, [2]uint64{d.number(8), d.number(1)})
		}
		d.classes[id] = class
	case 0x21:
		_, class, size := d.number(4), d.number(8), int(d.number(4))
		d.objects[id] = naiveObject{class, -1, d.take(size)}
	case 0x22:
		_, length, class := d.number(4), int(d.number(4)), d.number(8)
		d.objects[id] = naiveObject{class, length, d.take(8 * length)}
	case 0x23:
		_, length, kind := d.number(4), int(d.number(4)), d.number(1)
		d.objects[id] = naiveObject{0, length, d.take(length * naiveWidths[kind])}
	default:
		d.take(map[uint64]int{1: 8, 2: 8, 3: 8, 4: 4, 6: 4, 8: 8}[tag])
		d.roots = append(d.roots, id)
	}
}

func (d *naiveDump) name(class uint64) string {
	return strings.ReplaceAll(d.texts[d.names[class]], "/", ".")
}

// edges has the strong references of each object and class.
func (d *naiveDump) edges() map[uint64][]uint64 {
	edges := map[uint64][]uint64{}
	for id, class := range d.classes {
		edges[id] = append(append(edges[id], class.super, class.loader), class.statics...)
	}
	for id, o := range d.objects {
		edges[id], d.data = append(edges[id], o.class), o.data
		for i := 0; o.class != 0 && i < o.length; i++ {
			edges[id] = append(edges[id], d.number(8))
		}
		for class := o.class; o.length < 0 && class != 0; class = d.classes[class].super {
			for _, field := range d.classes[class].fields {
				name, value := d.texts[field[0]], d.number(naiveWidths[field[1]])
				if field[1] == 2 && (name != "referent" && name != "discovered" || d.name(class) != "java.lang.ref.Reference") {
					edges[id] = append(edges[id], value)
				}
			}
		}
	}
	return edges
}

// reachable searches from the roots as if one object were not there.
func reachable(edges map[uint64][]uint64, roots []uint64, without uint64) map[uint64]bool {
	seen := map[uint64]bool{}
	for todo := append([]uint64{}, roots...); len(todo) > 0; {
		id := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; id != without && !seen[id] {
			seen[id], todo = true, append(todo, edges[id]...)
		}
	}
	return seen
}

var histogramRow = regexp.MustCompile(`(?m)^ *\d+: +(\d+) +(\d+) +(\S+)`)

// checkAgainstNaiveReader goes by the definition: an object retains what is unreachable without it. The sizes of
// instances are those of the JVM's histogram.
func checkAgainstNaiveReader(t *testing.T, dump *testbed.Dump, leaks report.HeapLeaks, wideReferences bool, arrayHeader int) {
	t.Helper()
	sizes := map[string]int{}
	for _, row := range histogramRow.FindAllStringSubmatch(dump.Histogram, -1) {
		count, _ := strconv.Atoi(row[1])
		bytes, _ := strconv.Atoi(row[2])
		sizes[row[3]] = bytes / count
	}
	d := readNaively(t, dump.Path)
	sizeOf := func(o naiveObject) int {
		elements := len(o.data)
		switch {
		case o.length < 0:
			return sizes[d.name(o.class)]
		case o.class != 0 && !wideReferences:
			elements /= 2
		}
		return (arrayHeader + elements + 7) / 8 * 8
	}
	edges, checked := d.edges(), 0
	all := reachable(edges, d.roots, 0)
	retained := func(object report.Addr) (amount report.Amount) {
		rest := reachable(edges, d.roots, uint64(object))
		for id := range all {
			if o, isObject := d.objects[id]; isObject && !rest[id] {
				amount = report.Amount{Count: amount.Count + 1, Bytes: amount.Bytes + int64(sizeOf(o))}
			}
		}
		return amount
	}
	cache := leaks.Suspects[slices.IndexFunc(leaks.Suspects, func(s report.Suspect) bool { return s.Path[0] == "static Retained.CACHE" })]
	entries := testbed.JSON[report.HeapTop](t, "heap", "top", dump.Path, cache.Address.String(), "--top", "2").Nodes
	for _, entry := range entries {
		if want := retained(entry.Address).Bytes + retained(entry.Key.Address).Bytes; entry.Retained != want || len(entries) != 2 {
			t.Errorf("for the naive reader, %+v retains %d bytes", entry, want)
		}
	}
	for _, suspects := range ourSuspects(leaks) {
		for _, s := range suspects {
			// A histogram has no size for one class's object, or for one stack chunk.
			if s.Count > 1 || len(s.Loaders) > 0 || strings.Contains(s.Class, "StackChunk") || strings.Contains(s.Class, "Class") {
				continue
			}
			want := retained(s.Address)
			if checked++; s.Objects != want.Count || s.Retained != want.Bytes {
				t.Errorf("the %s at %v retains %d objects of %d bytes, and for the naive reader %+v", s.Class, s.Address, s.Objects, s.Retained, want)
			}
		}
	}
	if checked < 7 {
		t.Errorf("only %d suspects were checked", checked)
	}
}
