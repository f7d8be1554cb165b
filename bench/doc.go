// Package bench times corewalk beside the tools that it replaces, on the same input in the same run.
//
// Each feature has a file of Go tests behind the build tag "bench"; make bench runs them, and ends with
// a Markdown table. A benchmark fails when a command gives a wrong answer, and never for being slow.
//
// Most benchmarks are one call of compare; stacks_test.go shows how. One that takes its own figures,
// or uses one figure twice, calls measure and record.
//
// Large heaps are fixtures, which stay cached, and their targets are goals; hprof_test.go shows both.
// A peer that takes minutes is left out under -short.
package bench
