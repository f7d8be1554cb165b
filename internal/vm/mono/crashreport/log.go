package crashreport

import (
	"encoding/binary"
	"slices"
	"time"

	"corewalk/internal/arch"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/prefix"
	"corewalk/internal/process"
	"corewalk/internal/vm"
	"corewalk/internal/vm/libc"
)

// common has the parts of vm.Log that are the same for both of Mono's reports.
type common struct{}

func (common) Time() time.Time { return time.Time{} }

func (common) Mappings() []process.Mapping { return nil }

func (common) Libraries() []vm.LoggedLibrary { return nil }

func (common) Context() vm.LoggedContext {
	return vm.LoggedContext{Memory: &mem.Memory{Source: mem.Image{}, Order: binary.LittleEndian, WordSize: 8}}
}

func (common) Place(mem.Addr) (model.Place, bool) { return model.Place{}, false }

func (common) BuildOf(vm.LoggedLibrary) (release, build string) { return "", "" }

func (common) Core() vm.LoggedCore { return vm.LoggedCore{} }

func (common) Classify(call *model.Frame) {
	call.Origin = model.OriginApplication
	switch libc.Classify(call); {
	case call.Kind == model.FrameStub:
		call.Origin, call.Role = model.OriginRuntime, model.RoleGlue
	case call.Kind == model.FrameNative && isRuntime(call.Module):
		call.Origin = model.OriginRuntime
	case call.Managed() && call.Class == "" && (csharp.IsFrameworkClass(call.Module) || call.Module == "mscorlib.dll"):
		call.Origin = model.OriginLibrary
	case call.Managed():
		csharp.Classify(call)
		call.Primitive = call.Primitive || call.Wrapper != ""
	}
}

func isRuntime(module string) bool {
	return slices.Contains([]string{"mono", "mono-sgen", "mono-boehm", "mono-sgen64", "cli"}, module) || prefix.Any(module, "libmonosgen-", "libmonoboehm-", "libmonobdwgc-", "libmono-2.")
}

func runtimeInfo(version string) *model.Runtime {
	return &model.Runtime{Name: "mono", Version: version, Logs: model.LogsAddress, Terms: model.Terms{Title: "Mono"}}
}

// nullCall returns the crash for a thread whose pc lies there.
func nullCall(pc mem.Addr) model.Crash {
	return model.Crash{Cause: model.CauseNullPointer, Signal: arch.Signal{Name: "SIGSEGV", Fault: true, HasAddr: true, Addr: pc, Access: arch.AccessExecute}}
}

// nativeCode stands for the native calls that a report does not name, or names wrongly.
func nativeCode() *model.Frame {
	return &model.Frame{Kind: model.FrameNative, Origin: model.OriginApplication, Elided: true}
}
