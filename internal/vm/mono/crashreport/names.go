package crashreport

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/files"
	"corewalk/internal/cil/resolve"
	"corewalk/internal/model"
	"corewalk/internal/vm"
)

// namedReport is what the assemblies at hand make of a report's frames.
type namedReport struct {
	// stacks has those of each thread, and thrown those of the crashed thread's exception.
	stacks     [][]*model.Frame
	thrown     []*model.Frame
	assemblies []model.Assembly
	gaps       []model.Gap
}

const fixAssemblies model.Fix = "copy the assemblies that ran here, and name their folder with --symbols or their root with --sysroot"

func nameReport(report *Report, where vm.LogFiles) *namedReport {
	modules := modulesOf(report)
	set, err := files.NewSet(searched(where, modules)...)
	named := &namedReport{}
	if err != nil {
		named.gaps = []model.Gap{files.Gap("the assemblies", err)}
		set, _ = files.NewSet() // which has no folder to lack
	}
	defer set.Close()
	resolver := resolve.New(set)
	for _, thread := range report.Threads {
		named.stacks = append(named.stacks, nameStack(resolver, thread.Managed))
		if thread.Crashed && len(thread.Exceptions) > 0 && named.thrown == nil {
			named.thrown = nameStack(resolver, thread.Exceptions[0].Frames)
		}
	}
	var missing []string
	for _, module := range modules {
		assembly := resolver.Files(module.mvid)
		if assembly.Name = cmp.Or(module.name, assembly.Name); assembly.Missing != "" {
			missing = append(missing, cmp.Or(assembly.Name, assembly.MVID))
		}
		named.assemblies = append(named.assemblies, assembly)
	}
	if len(missing) > 0 {
		const most = 4
		if len(missing) > most {
			missing = append(missing[:most], "…")
		}
		why := model.Because("the report has only tokens, and no file here has the MVID that it gives", fixAssemblies)
		named.gaps = append(named.gaps, model.Gap{What: "the names and lines of frames in " + strings.Join(missing, ", "), Why: why})
	}
	named.gaps = append(named.gaps, resolver.Gaps()...)
	return named
}

type module struct {
	mvid cil.GUID
	name string
}

// modulesOf lists those that have a method on a stack, the crashed thread's first.
func modulesOf(report *Report) (modules []module) {
	var stacks [][]Frame
	for _, thread := range report.Threads {
		own := [][]Frame{thread.Managed}
		for _, exception := range thread.Exceptions {
			own = append(own, exception.Frames)
		}
		if thread.Crashed {
			stacks = append(own, stacks...)
		} else {
			stacks = append(stacks, own...)
		}
	}
	seen := map[cil.GUID]bool{}
	for _, frame := range slices.Concat(stacks...) {
		if query, ok := frame.Query(false); ok && !seen[query.MVID] {
			seen[query.MVID], modules = true, append(modules, module{query.MVID, frame.Module})
		}
	}
	return modules
}

// installed lists where Mono's packages put its class library.
var installed = []string{"/usr/lib/mono/4.5", "/usr/local/lib/mono/4.5", "/Library/Frameworks/Mono.framework/Versions/Current/lib/mono/4.5"}

// searched returns the files and folders in which an assembly may be. A report has no paths, so a root is searched by names.
func searched(where vm.LogFiles, modules []module) []string {
	wanted := map[string]bool{}
	for _, module := range modules {
		wanted[module.name] = true
	}
	// A folder may hold a thousand other reports.
	paths := slices.Concat(where.Symbols, slices.DeleteFunc(files.Nearby(where.Folder), func(path string) bool {
		return !slices.Contains([]string{".dll", ".exe", ".pdb", ".mdb", ".msym"}, strings.ToLower(filepath.Ext(path)))
	}))
	for _, folder := range installed {
		entries, _ := os.ReadDir(folder) // mostly there is none
		for _, entry := range entries {
			if path := filepath.Join(folder, entry.Name()); wanted[entry.Name()] && exists(path) {
				paths = append(paths, path)
			}
		}
	}
	if where.Sysroot == "" {
		return paths
	}
	root := files.RealPath(where.Sysroot)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // what can't be read can't be offered
		case entry.IsDir() && filepath.Dir(path) == root && slices.Contains([]string{"proc", "sys", "dev"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && wanted[entry.Name()]:
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// nameStack takes only the runtime's own walk. The C library's has bare addresses, and after a fault they are mostly wrong.
func nameStack(resolver *resolve.Resolver, frames []Frame) (stack []*model.Frame) {
	queries := Queries(frames)
	for i, frame := range frames {
		var call *model.Frame
		switch {
		case !frame.IsManaged():
			call = nativeCode()
		case queries[i] != nil:
			call = methodFrame(resolver.Resolve(*queries[i]), frame.Module)
		default:
			call = &model.Frame{Kind: model.FrameStub, Module: frame.Module, Elided: true}
			if declaredIn, err := cil.ParseGUID(frame.GUID); err == nil && i > 0 && !frames[i-1].IsManaged() && i+1 < len(frames) && queries[i+1] != nil {
				if name, entry, found := resolver.NativeCallee(*queries[i+1], declaredIn); found {
					call = &model.Frame{
						Kind: model.FrameManaged, Module: frame.Module, Class: name.Class, Function: name.Name, Signature: name.String(),
						NativeMethod: true, Wrapper: "managed-to-native", Callee: entry,
					}
				}
			}
		}
		common{}.Classify(call)
		stack = append(stack, call)
	}
	if len(stack) == 0 {
		return []*model.Frame{nativeCode()}
	}
	return stack
}

// methodFrame names a method by its module and token, if its assembly is not at hand.
func methodFrame(answer resolve.Answer, module string) *model.Frame {
	module = cmp.Or(module, answer.Module)
	return &model.Frame{
		Kind: model.FrameManaged, Module: module, Class: answer.Class, Function: cmp.Or(answer.Function, module+"!"+answer.Token), Signature: answer.Method,
		Offset: answer.Offset, File: answer.File, Line: answer.Line, Column: answer.Column,
	}
}
