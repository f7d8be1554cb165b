package dumpread

import (
	"cmp"
	"slices"
	"strings"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/state"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// properties maps the names of system properties to the strings that are their values.
type properties struct {
	dump   *Dump
	values map[string]mem.Addr
	// size is the map's own count.
	size int
}

// isWhole reports whether every name was read.
func (p properties) isWhole() bool {
	_, lostName := p.values[""]
	return !lostName && len(p.values) > 0 && len(p.values) == p.size
}

func (p properties) get(name string) string {
	text, _ := p.dump.text(p.values[name])
	return text
}

// readProperties reads any of the maps in which a JDK keeps them, or a wrapper of one.
func (d *Dump) readProperties(id mem.Addr) properties {
	const mostEntries = 100_000
	table := d.instance(id)
	for _, wrapped := range []string{"m", "map"} {
		if inner := table.ref(wrapped); inner.Class != nil {
			table = inner
		}
	}
	size := cmp.Or(table.field("size").bits(), table.field("count").bits(), table.field("baseCount").bits())
	found, left := properties{d, map[string]mem.Addr{}, int(size)}, mostEntries
	if table.is("java.util.ImmutableCollections$MapN") { // keys and values take turns
		for pair := range slices.Chunk(slices.Collect(table.ref("table").elements()), 2) {
			if key, _ := d.text(pair[0]); pair[0] != 0 {
				found.values[key] = pair[len(pair)-1]
			}
		}
		return found
	}
	for first := range table.ref("table").elements() {
		for entry := d.instance(first); entry.Class != nil && left > 0; entry, left = entry.ref("next"), left-1 {
			found.values[entry.text("key")] = cmp.Or(entry.field("value").ref(), entry.field("val").ref())
		}
	}
	return found
}

// vmStatic returns a static field of the class in which the JDK keeps its settings.
func (d *Dump) vmStatic(name string) value {
	if found := d.staticOf("jdk.internal.misc.VM", name); found.Type != 0 {
		return found
	}
	return d.staticOf("sun.misc.VM", name)
}

// savedProperties returns them as the JVM set them, before the program could change any.
func (d *Dump) savedProperties() properties {
	return d.readProperties(d.vmStatic("savedProps").ref())
}

// archNames translates the values of os.arch that the model spells otherwise.
var archNames = map[string]string{"x86_64": "amd64", "aarch64": "arm64", "sparcv9": "sparc64"}

// Target describes the process as far as its system properties do. The file's name is no proof of a process id.
func (d *Dump) Target() model.Target {
	saved, current := d.savedProperties(), d.readProperties(d.staticOf("java.lang.System", "props").ref())
	get := func(name string) string { return cmp.Or(saved.get(name), current.get(name)) }
	runtime := vmstructs.Version{Java: get("java.version"), Build: get("java.vm.version"), Product: get("java.vm.name")}.Runtime()
	if d.Version == hprof.VersionAndroid || runtime.Product == "Dalvik" { // hprof-conv rewrites the header
		runtime = model.Runtime{Name: "android", Terms: model.Terms{Title: "Android", Code: runtime.Code, Caller: runtime.Caller}}
	}
	target := model.Target{Kind: model.TargetHPROF, Runtime: &runtime, Arch: cmp.Or(archNames[get("os.arch")], get("os.arch")), Written: d.Written}
	if target.OS, _, _ = strings.Cut(strings.ToLower(get("os.name")), " "); target.OS == "mac" {
		target.OS = "darwin"
	}
	return target
}

// maxMemory returns what Runtime.maxMemory gave at the start, or zero if the dump does not show it. The JDK keeps that
// as the limit of direct buffers, unless a flag gives those their own.
func (d *Dump) maxMemory() int64 {
	const ownLimit = "sun.nio.MaxDirectMemorySize"
	saved := d.savedProperties()
	if _, isSet := saved.values[ownLimit]; isSet && saved.get(ownLimit) != "-1" || !isSet && !saved.isWhole() {
		return 0
	}
	return max(int64(d.vmStatic("directMemory").bits()), 0)
}

// Main returns the class or the jar that the launcher ran, without the arguments that follow it.
func (d *Dump) Main() string {
	saved := d.savedProperties()
	main, _ := state.MainOf(saved.get("sun.java.command"), saved.get("java.class.path"), func() bool { return saved.get("jdk.internal.javac.source") != "" })
	return main
}
