package vmstructs

import (
	"fmt"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Version identifies a JVM. Layouts are chosen by what the VM exports; Feature is only for the
// few changes that nothing exported reveals.
type Version struct {
	// Feature is the release, such as 8 or 21.
	Feature int
	// Java is as in the java.version property: "1.8.0_472" or "21.0.10".
	Java string
	// Build is as in java.vm.version: "25.472-b08" or "21.0.10+7-LTS".
	Build string
	// Product is as in java.vm.name.
	Product string
}

// The releases that were tested. Of the newest, that was only an early-access build.
const (
	oldestRelease = 8
	newestRelease = 28
	newestBuild   = 18
)

// NewerThanTested reports whether the VM may have changed in ways that its tables don't show.
func (v Version) NewerThanTested() bool {
	if v.Feature != newestRelease {
		return v.Feature > newestRelease
	}
	var release, build int
	_, err := fmt.Sscanf(v.Build, "%d-ea+%d", &release, &build)
	return err != nil || build > newestBuild
}

// Runtime names the VM for the model.
func (v Version) Runtime() model.Runtime {
	return model.Runtime{
		Name: "hotspot", Logs: model.LogsFunctions, Version: v.Java, Product: v.Product, Build: v.Build, NewerThanTested: v.NewerThanTested(),
		Terms: model.Terms{
			Title: "HotSpot", Noun: "JVM", Code: "Java code", Caller: "Java", HeapWriters: "Unsafe or JNI code",
			HeapChecks:  "-Xcheck:jni stops at a bad JNI call, and -XX:+UnlockDiagnosticVMOptions -XX:+VerifyBeforeGC at the next collection",
			KeepHandler: "Preload the JDK's libjsig.so (LD_PRELOAD) for signal chaining, which keeps the JVM's handler first, or turn the other library's crash handler off. -Xcheck:jni reports a changed handler.",
		},
	}
}

// FixUnknownBuild is for a VM whose structures are not as in the builds that corewalk knows.
const FixUnknownBuild model.Fix = "use a corewalk that knows this build of the JVM, or the jhsdb of that JDK"

// Refuse returns the error for a VM that is not as corewalk needs it. The reason goes on from the VM's name.
func (v Version) Refuse(reason string) error {
	return model.Unsupported(fmt.Sprintf("%s %s (corewalk reads JDK %d to %d-ea+%d)",
		strings.TrimSpace("HotSpot "+v.Java), reason, oldestRelease, newestRelease, newestBuild), FixUnknownBuild)
}

type versionLayout struct {
	Release  mem.Addr `vm:"Abstract_VM_Version::_s_vm_release"`
	Info     mem.Addr `vm:"Abstract_VM_Version::_s_internal_vm_info_string"`
	Major    mem.Addr `vm:"Abstract_VM_Version::_vm_major_version"`
	Minor    mem.Addr `vm:"Abstract_VM_Version::_vm_minor_version"`
	Security mem.Addr `vm:"Abstract_VM_Version::_vm_security_version,optional"`
}

// jdk8HotSpot is HotSpot's own number in JDK 8. From JDK 9 on it has the JDK's.
const jdk8HotSpot = 25

func (t *Tables) readVersion() error {
	r := t.Memory.Metadata().Reader()
	layout := LayoutOf[versionLayout](r, t)
	v := Version{Feature: int(r.I32(layout.Major)), Build: r.CString(r.Ptr(layout.Release), maxNameLength)}
	if v.Feature == 0 && r.Err() == nil {
		return model.Because("it is not set yet: the JVM has only begun to start", model.FixOtherInstant)
	}
	v.Product, _, _ = strings.Cut(r.CString(r.Ptr(layout.Info), maxNameLength), " (")
	v.Java = v.Build[:strings.IndexAny(v.Build+"+", "+-")]
	if layout.Security == 0 {
		v.Feature += 8 - jdk8HotSpot
		v.Java = fmt.Sprintf("1.%d.0_%d", v.Feature, r.I32(layout.Minor))
	}
	t.Version = v
	return r.Err()
}
