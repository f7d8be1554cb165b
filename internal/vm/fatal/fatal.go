// Package fatal tells why native code ended its own process: for an exception of C++, a panic of Rust or Go,
// or a library's check. It serves under any runtime, and under none.
package fatal

import (
	"corewalk/internal/model"
	"corewalk/internal/process"
	"corewalk/internal/unwind"
	"corewalk/internal/vm"
	"corewalk/internal/vm/fatal/checks"
	"corewalk/internal/vm/fatal/cxx"
	"corewalk/internal/vm/fatal/golang"
	"corewalk/internal/vm/fatal/rust"
	"corewalk/internal/vm/fatal/scene"
)

// Explain corrects a crash in which the frame at index raised an abort or a trap, if it knows the code that did.
// A Message that the crash has is the C library's.
func Explain(p *process.Process, walker *unwind.Walker, crash *vm.Crash, index int) {
	s := scene.New(p, walker, crash, index)
	// A handler of an exception or a panic may itself end in a check.
	for _, read := range []func(*scene.Scene) *model.Failure{golang.Read, rust.Read, cxx.Read, checks.Read} {
		if crash.Failure = read(s); crash.Failure != nil {
			return
		}
	}
}
