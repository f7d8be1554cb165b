package fatal

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/vm/fatal/checks"
	"corewalk/internal/vm/fatal/cxx"
	"corewalk/internal/vm/fatal/golang"
	"corewalk/internal/vm/fatal/rust"
	"corewalk/internal/vm/fatal/scene"
)

// No pattern is anchored at a line's start, since a logger may have put anything there. All must reach the end of the output.
var (
	gnuException  = regexp.MustCompile(`terminate called after throwing an instance of '(.+)'(?:\n.*?  what\(\):  (.*))?$`)
	llvmException = regexp.MustCompile(`terminating (?:with|due to) uncaught exception of type (.+?)(?:: (.*))?$`)
	pureVirtual   = regexp.MustCompile(`(pure virtual method called\n.*terminate called without an active exception|Pure virtual function called!)$`)
	noException   = regexp.MustCompile(`terminate called without an active exception$`)
	// A panic that is caught prints the same, so only the last words prove that one was fatal.
	rustAbort      = regexp.MustCompile(`(thread caused non-unwinding panic\. aborting\.|fatal runtime error: failed to initiate panic.*)$`)
	rustPanic      = regexp.MustCompile(`(.*)thread '.*' (?:\(\d+\) )?panicked at (?:'(.*)', (\S+):(\d+):\d+|(\S+):(\d+):\d+:\n(.*))`)
	rustAllocation = regexp.MustCompile(`memory allocation of \d+ bytes failed(\n.*RUST_BACKTRACE.*)?$`)
	goTraceback    = regexp.MustCompile(`\.(go|s):\d+( \+0x\w+)?( fp=.*)?$`)
	goFailure      = regexp.MustCompile(`(?m)(?:^|[^\t\w])(panic|fatal error): (.*)`)
)

// ExplainPrinted is Explain for an abort of which only the output is left. It goes by what was printed last.
func ExplainPrinted(crash *model.Crash, output string) {
	const mostRead = 256 << 10
	output = strings.TrimSpace(output[max(0, len(output)-mostRead):])
	end := output[max(0, len(output)-2*scene.MaxText):]
	exception := gnuException.FindStringSubmatch(end)
	if exception == nil {
		exception = llvmException.FindStringSubmatch(end)
	}
	switch {
	case exception != nil:
		crash.Failure = cxx.Printed(crash, exception[1], exception[2])
	case pureVirtual.MatchString(end):
		crash.Failure = &model.Failure{Kind: model.FailurePureVirtual}
	case noException.MatchString(end):
		crash.Failure = &model.Failure{Kind: model.FailureTerminate}
	case rustAllocation.MatchString(end):
		crash.Cause, crash.Failure = model.CauseOutOfMemory, &model.Failure{Kind: model.FailureRustAllocation}
	case rustAbort.MatchString(end):
		printedRustPanic(crash, output)
	case goTraceback.MatchString(end):
		if all := goFailure.FindAllStringSubmatch(output, -1); all != nil {
			last := all[len(all)-1]
			crash.Failure = golang.Printed(crash, last[1] == "panic", last[2])
		}
	default:
		line := end[strings.LastIndexByte(end, '\n')+1:]
		if crash.Failure = checks.OfGlibc(line); crash.Failure != nil {
			crash.Message = line
		}
	}
}

func printedRustPanic(crash *model.Crash, output string) {
	for _, parts := range slices.Backward(rustPanic.FindAllStringSubmatch(output, -1)) {
		// Newer releases put the text on the next line, which has a logger's prefix too.
		text := parts[2] + parts[7][min(len(parts[1]), len(parts[7])):]
		if !rust.IsSecondPanic(text) {
			line, _ := strconv.Atoi(parts[4] + parts[6])
			crash.Cause, crash.Message = model.CauseException, text
			crash.Failure = &model.Failure{Kind: model.FailureRustPanic, Text: text, File: parts[3] + parts[5], Line: line}
			return
		}
	}
}
