package dumpread

import (
	"strconv"
	"strings"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// follow returns the object that a field refers to.
func (d *Dump) follow(o hprof.Object, holder, name string) (hprof.Object, bool) {
	id := d.fieldOf(o, holder, name).ref()
	if id == 0 {
		return hprof.Object{}, false
	}
	return d.Find(id)
}

// systemProperties returns the values of those that are wanted.
func (d *Dump) systemProperties(wanted ...string) map[string]string {
	const mostEntries = 100_000
	table, _ := d.Find(d.staticOf("java.lang.System", "props").ref())
	valueField := "value"
	if inner, found := d.follow(table, "java.util.Properties", "map"); found { // from JDK 9
		table, valueField = inner, "val"
	}
	buckets, _ := d.follow(table, "", "table")
	values, seen := map[string]mem.Addr{}, 0
	for at := 0; at+d.IDSize <= len(buckets.Data); at += d.IDSize {
		entry, found := d.Find(d.ID(buckets.Data[at:]))
		for ; found && seen < mostEntries; seen++ {
			key, _ := d.text(d.fieldOf(entry, "", "key").ref())
			values[key] = d.fieldOf(entry, "", valueField).ref()
			entry, found = d.follow(entry, "", "next")
		}
	}
	properties := map[string]string{}
	for _, key := range wanted {
		properties[key], _ = d.text(values[key])
	}
	return properties
}

// Target describes the process as far as its system properties do.
func (d *Dump) Target() model.Target {
	properties := d.systemProperties("java.version", "java.vm.version", "java.vm.name", "os.name", "os.arch")
	version := vmstructs.Version{Java: properties["java.version"], Build: properties["java.vm.version"], Product: properties["java.vm.name"]}
	runtime := version.Runtime()
	if d.Version == androidVersion {
		runtime = model.Runtime{Name: "android", Terms: model.Terms{Title: "Android", Code: runtime.Code, Caller: runtime.Caller}}
	}
	target := model.Target{Kind: model.TargetHPROF, Runtime: &runtime, Arch: archNames[properties["os.arch"]]}
	target.OS, _, _ = strings.Cut(strings.ToLower(properties["os.name"]), " ")
	if target.OS == "mac" {
		target.OS = "darwin"
	}
	return target
}

const androidVersion = "1.0.3"

// archNames translates the values of os.arch.
var archNames = map[string]string{"amd64": "amd64", "x86_64": "amd64", "aarch64": "arm64"}

// release returns such as 8 or 21 for a value of java.version, or zero.
func release(version string) int {
	version = strings.TrimPrefix(version, "1.")
	number, _ := strconv.Atoi(version[:strings.IndexAny(version+".", ".-+")])
	return number
}
