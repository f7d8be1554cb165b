//go:build bench

package bench

import (
	"path/filepath"
	"testing"

	"corewalk/internal/testbed"
)

func TestState(t *testing.T) {
	jdk := testbed.JDK(t, "17")
	core := jdk.Idle(t, crowd(25)).Path
	jhsdb := command{name: "jhsdb jinfo --flags", argv: []string{jdk.Bin("jhsdb"), "jinfo", "--flags", "--exe", jdk.Bin("java"), "--core", core}, want: "MaxHeapSize"}
	compare(t, "`vm`, JDK 17 core", corewalk(t, "MaxHeapSize", "vm", core), jhsdb, "2×")
}

func TestClassFiles(t *testing.T) {
	jdk, jar := testbed.JDK(t, "17"), filepath.Join(testbed.Unpacked(t, "libh2-java"), "usr/share/java/h2.jar")
	core := jdk.Idle(t, testbed.Scenario{Dir: "java/database", Command: []string{"java", "-Xmx64m", "-cp", ".:" + jar, "Database"}, NoThreadDump: true}).Path
	folder := filepath.Join(t.TempDir(), "classes")
	ours := corewalk(t, "Driver.class", "class", core, "*", "-o", folder)
	dump := command{name: "jhsdb's ClassDump", want: "Debugger attached", argv: []string{
		jdk.Bin("java"), "--add-modules=jdk.hotspot.agent", "-Dsun.jvm.hotspot.tools.jcore.outputDir=" + folder,
		"sun.jvm.hotspot.tools.jcore.ClassDump", jdk.Bin("java"), core,
	}}
	ours.creates, dump.creates = folder, folder
	compare(t, "`class -o`, all classes of H2 on JDK 17", ours, dump, "2×")
}
