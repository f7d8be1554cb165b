// Package testbed runs small programs on real runtimes, and gives tests their cores or live processes.
// It imports nothing of corewalk, so any package's tests may use it.
//
// A test picks a [Runtime] and a [Scenario], and asks for what it needs:
//
//	hello := testbed.Scenario{Dir: "java/hello"}
//	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
//		idle := jdk.Idle(t, hello)                // idle.Path is the core, idle.ThreadDump is jstack's answer
//		crash := jdk.Crash(t, hello.With("crash")) // the program died by itself
//		live := jdk.Start(t, hello)               // live.Pid runs until the test ends
//		line := hello.Line(t, "fault")            // the line that ends in "// @fault"
//		result := testbed.Run(t, "stacks", idle.Path)
//	})
//
// Runtimes come from [JDK], [Mono], [Native], [EachJDK], [EveryJDK] and [EachMono]; other programs from
// [Tool], [CondaTool] and [Unpacked]. Each is installed on first use. What can't be had skips the test,
// or fails it when CI=true. [Thorough] tells whether the long form of a test is wanted.
//
// Cores are cached by the scenario's sources, its fields and the runtime, and are shared between test
// processes: treat a [Core] and its folder as read-only.
//
// The environment can move things:
//
//	COREWALK_CACHE     runtimes and tools; by default corewalk in the user's cache folder
//	COREWALK_CORES     builds, run folders and cores; by default /var/tmp/corewalk-UID, a path that names no user
//	COREWALK_THOROUGH  set by make test-all
//	COREWALK_GCORE     have gdb write every core, as it does where the kernel hands cores to a program
//	COREWALK_SKIPS     a file to which each skip adds a line
package testbed
