package layout

import (
	"slices"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
)

const (
	classClass  = "java.lang.Class"
	threadClass = "java.lang.Thread"
	concurrent  = "java.util.concurrent."
	// ChunkClass holds the frames of a virtual thread after its fields.
	ChunkClass = "jdk.internal.vm.StackChunk"
)

// library is the classes of a dump, with what the JDK's own tell of the VM.
type library struct {
	*hprof.File
	boot        map[string]*hprof.Class
	supersFirst []*hprof.Class
	// release is the latest in landmarks that the JDK has reached. The version itself is a text, which a cut file may lack.
	release int
}

// landmarks are classes that every JVM loads, or their fields, by the release that brought them.
var landmarks = []struct {
	release      int
	class, field string
}{
	{8, classClass, "annotationData"},
	{9, "java.lang.Module", ""},
	{12, "java.lang.constant.Constable", ""},
	{14, "java.lang.Record", ""},
	{15, classClass, "classData"},
	{19, threadClass, "holder"},
	{21, "java.util.SequencedCollection", ""},
	{24, classClass, "signers"},
	{25, classClass, "modifiers"},
	{26, classClass, "classFileAccessFlags"},
	{27, "java.lang.VirtualThread", "notifyAllAfterTerminate"},
}

func newLibrary(file *hprof.File) *library {
	lib := &library{File: file, boot: map[string]*hprof.Class{}}
	listed := make([]bool, len(file.Classes))
	for _, class := range file.Classes {
		if class.Loader == 0 {
			lib.boot[class.Name] = class
		}
		first := len(lib.supersFirst)
		for ; class != nil && !listed[class.Index]; class = class.Super {
			listed[class.Index], lib.supersFirst = true, append(lib.supersFirst, class)
		}
		slices.Reverse(lib.supersFirst[first:])
	}
	for _, mark := range landmarks {
		if class := lib.boot[mark.class]; class != nil && (mark.field == "" || declares(class, mark.field)) {
			lib.release = mark.release
		}
	}
	return lib
}

func declares(class *hprof.Class, name string) bool {
	return class != nil && slices.ContainsFunc(class.Fields, func(f hprof.Field) bool { return f.Name == name })
}

// constant returns a static field of a class of the boot loader, or zero.
func (lib *library) constant(className, name string) (value mem.Offset) {
	if class := lib.boot[className]; class != nil {
		if i := slices.IndexFunc(class.Statics, func(static hprof.Static) bool { return static.Name == name }); i >= 0 {
			for _, b := range class.Statics[i].Data {
				value = value<<8 | mem.Offset(b)
			}
		}
	}
	return value
}

// packings lists those that the release has, the default first.
func (lib *library) packings() []packing {
	switch {
	case lib.boot[classClass] == nil:
		return []packing{intoHoles, byClass}
	case lib.release >= 27:
		return []packing{betweenPadding}
	case lib.release >= 25:
		return []packing{joiningReferences}
	case lib.release >= 15:
		return []packing{intoHoles, afterSuper}
	}
	return []packing{byClass}
}

// padding follows from the offset of the one field of a contended class, which ConcurrentHashMap keeps.
func (lib *library) padding(f Format) mem.Offset {
	const usual, most = 128, 8192
	if padding := lib.constant(concurrent+"ConcurrentHashMap", "CELLVALUE") - alignUp(f.Header, 8); padding >= 0 && padding <= most && padding%8 == 0 {
		return padding
	}
	return usual
}

// word stands for the type of a native pointer.
const word = hprof.Long + 1

// injection is fields that the VM adds to a class, and leaves out of a dump.
type injection struct {
	types []hprof.Type
	// from and before bound the releases. Zero is no bound.
	from, before int
	// unless names a field that the class declares in the releases that do without these.
	unless string
}

func types(all ...hprof.Type) []hprof.Type { return all }

// injections omits String's byte of flags, which in no format adds to the size. Where the updates of a release differ,
// it has the larger layout, since an object's neighbour can prove that wrong.
var injections = map[string][]injection{
	classClass: {
		{types: types(word, word, hprof.Int, hprof.Int)},
		{types: types(hprof.Reference), unless: "protectionDomain"},
		{types: types(hprof.Reference), unless: "signers"},
		{types: types(hprof.Reference), from: 9},                 // the source file
		{types: types(hprof.Reference), unless: "componentType"}, // the lock of initialization
		{types: types(hprof.Reference), from: 21},                // the same
	},
	"java.lang.ClassLoader":    {{types: types(word), from: 8}},
	"java.lang.InternalError":  {{types: types(hprof.Boolean), from: 14}},
	"java.lang.Module":         {{types: types(word)}},
	"java.lang.StackFrameInfo": {{types: types(hprof.Short)}},
	threadClass:                {{types: types(word, hprof.Short), from: 19}, {types: types(hprof.Int, hprof.Boolean), from: 21}},
	"java.lang.Throwable":      {{types: types(hprof.Reference), unless: "backtrace"}}, // which JDK 8 hides from agents
	"java.lang.VirtualThread":  {{types: types(word), from: 24}},

	"java.lang.invoke.CallSite":                            {{types: types(word, hprof.Long), from: 9, unless: "context"}},
	"java.lang.invoke.MemberName":                          {{types: types(word)}, {types: types(word, hprof.Reference), unless: "method"}},
	"java.lang.invoke.MethodHandleNatives$CallSiteContext": {{types: types(word)}, {types: types(hprof.Long), from: 12}},
	"java.lang.invoke.ResolvedMethodName":                  {{types: types(word)}, {types: types(hprof.Reference), unless: "vmholder"}},

	"java.lang.reflect.Field":           {{types: types(hprof.Int), from: 27}},
	"jdk.internal.reflect.ConstantPool": {{types: types(hprof.Reference), unless: "constantPoolOop"}},
	ChunkClass: {
		{types: types(hprof.Reference, hprof.Byte, word, hprof.Int)},
		{types: types(hprof.Byte), from: 24},
		{types: types(hprof.Boolean, hprof.Boolean), from: 26},
	},
}

// contention is a use of @Contended, which a dump does not record.
type contention struct {
	from, before int
	whole        bool
	// fields make one group. Not every release has each.
	fields []string
	// with names a field that the class declares in the releases that have this.
	with string
}

// contentions has the JDK's own. The last that applies to a class counts.
var contentions = map[string][]contention{
	threadClass: {{before: 19, fields: []string{"threadLocalRandomSeed", "threadLocalRandomProbe", "threadLocalRandomSecondarySeed"}}},

	concurrent + "ConcurrentHashMap$CounterCell":            {{whole: true}},
	concurrent + "atomic.Striped64$Cell":                    {{whole: true}},
	concurrent + "Exchanger$Node":                           {{from: 8, before: 24, whole: true}},
	concurrent + "Exchanger$Slot":                           {{from: 8, whole: true}},
	concurrent + "SubmissionPublisher$BufferedSubscription": {{whole: true, fields: []string{"demand", "waiting"}}},
	concurrent + "ForkJoinPool": {
		{from: 8, before: 9, whole: true},
		{from: 9, fields: []string{"ctl", "parallelism"}},
	},
	concurrent + "ForkJoinPool$WorkQueue": {
		{before: 15, whole: true},
		{from: 15, before: 19, fields: []string{"top", "source", "nsteals"}},
		{from: 19, fields: []string{"top", "source", "nsteals", "phase", "stackPred", "parking"}},
		{with: "access", fields: []string{"top", "source", "nsteals", "phase", "access"}},
	},
}

// builtIn lists the classes whose offsets the VM has built in, up to JDK 14.
var builtIn = []string{
	classClass, "java.lang.ClassLoader", "java.lang.String", "java.lang.Throwable", "java.lang.StackTraceElement",
	"java.lang.AssertionStatusDirectives", "java.lang.ref.Reference", "java.lang.ref.SoftReference",
}

func (lib *library) isBetween(from, before int) bool {
	return lib.release >= from && (before == 0 || lib.release < before)
}

// declare adds to a class's fields what the dump leaves out.
func (lib *library) declare(class *hprof.Class, f Format) declaration {
	var d declaration
	var contended []string
	if class.Loader == 0 {
		d.plain, d.referencesFirst = lib.injected(class, f), slices.Contains(builtIn, class.Name)
		for _, c := range contentions[class.Name] {
			if lib.isBetween(c.from, c.before) && (c.with == "" || declares(class, c.with)) {
				d.isContended, contended = c.whole, c.fields
			}
		}
	}
	for _, field := range class.Fields {
		if d.dumped += f.width(field.Type); slices.Contains(contended, field.Name) {
			d.contended.add(field.Type)
		} else {
			d.plain.add(field.Type)
		}
	}
	return d
}

func (lib *library) injected(class *hprof.Class, f Format) (g group) {
	for _, in := range injections[class.Name] {
		if !lib.isBetween(in.from, in.before) || in.unless != "" && declares(class, in.unless) {
			continue
		}
		for _, t := range in.types {
			if t == word {
				g.primitives[f.Word]++
			} else {
				g.add(t)
			}
		}
	}
	return g
}

// mayHideFields reports whether some release or vendor may inject more into a class than is known.
func (lib *library) mayHideFields(class *hprof.Class) bool {
	return class.Loader == 0 && (injections[class.Name] != nil || lib.release == landmarks[len(landmarks)-1].release)
}
