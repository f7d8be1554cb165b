// Demo crashes a small Java program in its JNI library, and prints the path of the core.
package main

import (
	"fmt"
	"log"
	"testing"

	"corewalk/internal/testbed"
)

func main() {
	log.SetFlags(0)
	log.Print("Installing JDK 17, gcc and gdb, where they are missing.")
	jdk := testbed.JDK(program{}, "17")
	log.Print("Running the shop in testdata/java/demo until it crashes.")
	// With -Xbatch the hot methods are compiled by the time of the crash, however slow the machine.
	fmt.Println(jdk.Crash(program{}, testbed.Scenario{Dir: "java/demo", Flags: []string{"-Xbatch"}}).Path)
}

// program stands in for the test that the testbed fails or skips. Either ends the demo.
type program struct{ testing.TB }

func (program) Helper()                            {}
func (program) Fatal(args ...any)                  { log.Fatal("demo: ", fmt.Sprint(args...)) }
func (program) Fatalf(format string, args ...any)  { log.Fatalf("demo: "+format, args...) }
func (p program) Skipf(format string, args ...any) { p.Fatalf(format, args...) }
