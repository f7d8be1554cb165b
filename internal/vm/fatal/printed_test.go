package fatal

import (
	"cmp"
	"testing"

	"corewalk/internal/model"
)

func TestPrinted(t *testing.T) {
	const caught = "thread 'a' panicked at a.rs:1:2:\ncaught\n"
	for output, want := range map[string]model.Failure{
		"libc++abi: terminating due to uncaught exception of type std::range_error: a: b\n": {Kind: model.FailureException, Type: "std::range_error", Text: "a: b"},
		"12:00 terminate called after throwing an instance of 'E'\n12:00   what():  no\n":   {Kind: model.FailureException, Type: "E", Text: "no"},
		caught + "thread 'b' panicked at 'old', b.rs:3:4\nfatal runtime error: failed to initiate panic, error 5": {
			Kind: model.FailureRustPanic, Text: "old", File: "b.rs", Line: 3},
		"> thread 'b' (7) panicked at b.rs:3:4:\n> new\n> thread 'b' (7) panicked at c.rs:5:6:\n> panic in a function that cannot unwind\n" +
			"> thread caused non-unwinding panic. aborting.": {Kind: model.FailureRustPanic, Text: "new", File: "b.rs", Line: 3},
		"panic: first\n\tpanic: second\n\ngoroutine 1 [running]:\nmain.f()\n\tf.go:3 +0x1d\n": {Kind: model.FailureGoPanic, Text: "first"},
		// None of these need be the cause.
		caught: {},
		"terminate called after throwing an instance of 'E'\nthe child has died\n": {},
		"panic: of a child\n\tf.go:3 +0x1d\nit is started again":                   {},
	} {
		var crash model.Crash
		ExplainPrinted(&crash, output)
		if got := cmp.Or(crash.Failure, &model.Failure{}); *got != want {
			t.Errorf("%q: got %+v, want %+v", output, *got, want)
		}
	}
}

func FuzzPrinted(f *testing.F) {
	f.Add("> thread 'b' panicked at b.rs:3:4:\nx\nthread caused non-unwinding panic. aborting.")
	f.Fuzz(func(_ *testing.T, output string) { ExplainPrinted(&model.Crash{}, output) })
}
