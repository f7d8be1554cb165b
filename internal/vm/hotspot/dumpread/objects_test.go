package dumpread

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// madeDump writes the dumps of the runtimes that the tests can't run. Its ids have four bytes.
type madeDump struct {
	records, segment []byte
	last             uint32
}

func words(values ...uint32) (data []byte) {
	for _, word := range values {
		data = binary.BigEndian.AppendUint32(data, word)
	}
	return data
}

func (m *madeDump) newID() uint32 {
	m.last += 0x100
	return m.last
}

func (m *madeDump) record(tag byte, body []byte) {
	m.records = slices.Concat(m.records, []byte{tag}, words(0, uint32(len(body))), body)
}

func (m *madeDump) name(text string) uint32 {
	id := m.newID()
	m.record(hprof.TagString, append(words(id), text...))
	return id
}

// class has as a field each that comes with no data.
func (m *madeDump) class(name string, members ...hprof.Static) uint32 {
	id := m.newID()
	m.record(hprof.TagLoadClass, words(id, id, 0, m.name(name)))
	m.segment = slices.Concat(m.segment, []byte{hprof.TagClass}, words(id, 0, 0, 0, 0, 0, 0, 0, 0), []byte{0, 0})
	for _, static := range []bool{true, false} {
		chosen := slices.DeleteFunc(slices.Clone(members), func(s hprof.Static) bool { return (s.Data != nil) != static })
		m.segment = append(m.segment, 0, byte(len(chosen)))
		for _, member := range chosen {
			m.segment = slices.Concat(m.segment, words(m.name(member.Name)), []byte{byte(member.Type)}, member.Data)
		}
	}
	return id
}

func madeField(name string, t hprof.Type, data ...byte) hprof.Static {
	return hprof.Static{Field: hprof.Field{Name: name, Type: t}, Data: data}
}

func (m *madeDump) instance(class uint32, data []byte) uint32 {
	id := m.newID()
	m.segment = slices.Concat(m.segment, []byte{hprof.TagInstance}, words(id, 0, class, uint32(len(data))), data)
	return id
}

func (m *madeDump) array(t hprof.Type, data string) uint32 {
	id := m.newID()
	m.segment = slices.Concat(m.segment, []byte{hprof.TagPrimitiveArray}, words(id, 0, uint32(len(data)/t.Width(4))), []byte{byte(t)}, []byte(data))
	return id
}

func (m *madeDump) emptiedArray(t hprof.Type, length uint32) uint32 {
	const tagNoData = 0xc3
	id := m.newID()
	m.segment = slices.Concat(m.segment, []byte{tagNoData}, words(id, 0, length), []byte{byte(t)})
	return id
}

func (m *madeDump) bytes(version string) []byte {
	whole := *m
	whole.record(hprof.TagSegment, m.segment)
	whole.record(hprof.TagSegmentEnd, nil)
	return slices.Concat([]byte("JAVA PROFILE "+version+"\x00"), words(4, 0, 0), whole.records)
}

func (m *madeDump) values(t *testing.T, version string) *Values {
	t.Helper()
	dump, err := Open(t.Context(), m.bytes(version), nil)
	if err != nil || len(dump.Gaps) > 0 {
		t.Fatal(err, dump)
	}
	return dump.Values()
}

func (m *madeDump) compactString(data string, coder byte) uint32 {
	class := m.class("java/lang/String", madeField("value", hprof.Reference), madeField("coder", hprof.Byte))
	return m.instance(class, append(words(m.array(hprof.Byte, data)), coder))
}

func (m *madeDump) androidString(array, count uint32) uint32 {
	return m.instance(m.class("java.lang.String", madeField("count", hprof.Int), madeField("value", hprof.Reference)), words(count, array))
}

func TestStringsOfOtherRuntimes(t *testing.T) {
	shifts := func(m *madeDump, high, low uint32) {
		m.class("java/lang/StringUTF16", madeField("HI_BYTE_SHIFT", hprof.Int, words(high)...), madeField("LO_BYTE_SHIFT", hprof.Int, words(low)...))
	}
	partOf := func(m *madeDump, offset, count uint32) uint32 {
		class := m.class("java/lang/String", madeField("value", hprof.Reference), madeField("offset", hprof.Int), madeField("count", hprof.Int))
		return m.instance(class, words(m.array(hprof.Char, "\x00a\x83\x36\x00c\x00d"), offset, count))
	}
	for _, c := range []struct {
		name, version, want string
		write               func(*madeDump) uint32
	}{
		{"Latin-1", "1.0.2", "é!", func(m *madeDump) uint32 { return m.compactString("\xe9!", 0) }},
		{"big-endian", "1.0.2", "茶", func(m *madeDump) uint32 { shifts(m, 8, 0); return m.compactString("\x83\x36", 1) }},
		{"little-endian", "1.0.2", "茶", func(m *madeDump) uint32 { shifts(m, 0, 8); return m.compactString("\x36\x83", 1) }},
		{"big-endian before StringUTF16 is initialized", "1.0.2", "茶", func(m *madeDump) uint32 {
			shifts(m, 0, 0)
			m.class("jdk/internal/misc/UnsafeConstants", madeField("BIG_ENDIAN", hprof.Boolean, 1))
			return m.compactString("\x83\x36", 1)
		}},
		{"no byte order", "1.0.2", "", func(m *madeDump) uint32 { return m.compactString("\x83\x36", 1) }},
		{"JDK 6", "1.0.1", "茶c", func(m *madeDump) uint32 { return partOf(m, 1, 2) }},
		{"past its array", "1.0.1", "", func(m *madeDump) uint32 { return partOf(m, 3, 2) }},
		{"Android's ASCII", "1.0.3", "tea", func(m *madeDump) uint32 { return m.androidString(m.array(hprof.Byte, "tea"), 3<<1) }},
		{"Android's UTF-16", "1.0.3", "茶", func(m *madeDump) uint32 { return m.androidString(m.array(hprof.Char, "\x83\x36"), 1<<1|1) }},
		{"no elements", "1.0.3", "", func(m *madeDump) uint32 { return m.androidString(m.emptiedArray(hprof.Byte, 3), 3<<1) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			var m madeDump
			id := c.write(&m)
			if got, found := m.values(t, c.version).dump.text(mem.Addr(id)); got != c.want || found != (c.want != "") {
				t.Errorf("got %q and %v, want %q", got, found, c.want)
			}
		})
	}
}

// holderOfLosses has a reference to nothing, a null, an array with no elements and a string with no array.
func holderOfLosses(m *madeDump) mem.Addr {
	class := m.class("Holder", madeField("$classOverhead", hprof.Reference, words(0)...), madeField("count", hprof.Short, 0xff, 0xfe),
		madeField("lost", hprof.Reference), madeField("none", hprof.Reference), madeField("pixels", hprof.Reference), madeField("label", hprof.Reference))
	m.class("java.lang.Class")
	return mem.Addr(m.instance(class, words(0xdead00, 0, m.emptiedArray(hprof.Int, 5), m.androidString(0xbeef00, 2))))
}

func TestWhatIsLostIsSaid(t *testing.T) {
	var m madeDump
	id := holderOfLosses(&m)
	v := m.values(t, "1.0.3")
	fields := v.Show(variableOf(id), model.View{Depth: 2, Elements: 10}).Fields
	if lost := fields[0]; lost.Text != "" || lost.Err == nil || !strings.Contains(lost.Err.Error(), "0xdead00 is not in the dump") || fields[1].Text != "null" {
		t.Errorf("a lost object is %+v, and null %+v", lost, fields[1])
	}
	if pixels := fields[2]; !strings.HasPrefix(pixels.Text, "int[5]@") || strings.Contains(pixels.Text, "{") || len(pixels.Fields) != 1 || pixels.Fields[0].Err == nil {
		t.Errorf("an array with no elements is %+v", pixels)
	}
	if label := fields[3]; !strings.HasPrefix(label.Text, "java.lang.String@") {
		t.Errorf("a string with no array is %+v", label)
	}
	if gaps := v.Gaps.List(); len(gaps) != 1 {
		t.Errorf("the gaps are %v", gaps)
	}
	statics := v.ShowAll(v.Statics(v.bootClasses()["Holder"]), model.View{})
	if len(statics) != 1 || statics[0].Text != "-2" || statics[0].Type != "short" {
		t.Errorf("the static fields are %+v", statics)
	}
}

func valuesSeed() []byte {
	var m madeDump
	holderOfLosses(&m)
	text := m.compactString("\x36\x83", 1)
	m.class("java/lang/StringUTF16", madeField("HI_BYTE_SHIFT", hprof.Int, words(0)...), madeField("LO_BYTE_SHIFT", hprof.Int, words(8)...))
	list := m.instance(m.class("java/util/ArrayList", madeField("elementData", hprof.Reference), madeField("size", hprof.Int)), words(m.array(hprof.Int, "abcdefgh"), 2))
	m.class("java/lang/System", madeField("props", hprof.Reference, words(list)...))
	references := []hprof.Static{madeField("detailMessage", hprof.Reference), madeField("cause", hprof.Reference), madeField("stackTrace", hprof.Reference), madeField("backtrace", hprof.Reference)}
	m.instance(m.class("java/lang/Throwable", references...), words(text, text, 0, list))
	return m.bytes("1.0.3")
}

// askEverything must end, and not panic.
func askEverything(t *testing.T, data []byte) {
	t.Helper()
	dump, err := Open(t.Context(), data, nil)
	if err != nil {
		return
	}
	var addrs []mem.Addr
	for _, class := range dump.Classes {
		addrs = append(addrs, class.ID)
	}
	for part := range dump.Parts {
		for o := range dump.Objects(part) {
			addrs = append(addrs, o.ID, o.ID+17)
		}
	}
	v := dump.Values()
	if places, err := v.Places(t.Context(), addrs, model.View{Depth: 3, Elements: 10, Text: 300}); err == nil && len(places) != len(addrs) {
		t.Errorf("%d places for %d addresses", len(places), len(addrs))
	}
	v.Program()
	for _, class := range v.Classes(func(string) bool { return true }) {
		if _, err := class.Describe(true); err != nil {
			t.Error(err)
		}
	}
}

func TestValuesOfDamagedDumps(t *testing.T) {
	seed, random := valuesSeed(), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		data := slices.Clone(seed)
		for range 1 + random.IntN(3) {
			data[random.IntN(len(data))] = byte(random.IntN(48))
		}
		askEverything(t, data)
	}
}

func FuzzValues(f *testing.F) {
	f.Add(valuesSeed())
	f.Fuzz(askEverything)
}
