// Demo crashes a small Java program in its JNI library, and prints the path of the core.
package main

import (
	"fmt"
	"os"

	"corewalk/internal/testbed"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() error {
	fmt.Fprintln(os.Stderr, "Installing JDK 17, gcc and gdb, where they are missing.")
	jdk, err := testbed.Install("jdk-17")
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Running the shop in testdata/java/demo until it crashes.")
	// With -Xbatch the hot methods are compiled by the time of the crash, however slow the machine.
	core, err := jdk.CrashCore(testbed.Scenario{Dir: "java/demo", Flags: []string{"-Xbatch"}})
	if err != nil {
		return err
	}
	fmt.Println(core.Path)
	return nil
}
