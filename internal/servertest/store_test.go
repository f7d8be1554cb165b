//go:build linux

package servertest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// store returns a heap dump and a core of the Tomcat that testdata/java/store describes. It is "leaky" or "healthy".
func store(t *testing.T, health string) *testbed.Dump {
	t.Helper()
	install(t)
	jdk, jars := testbed.JDK(t, *jdkVersion), tomcat().classPath[1:]
	isolate, _ := ownNetwork(t)
	return jdk.Dump(t, testbed.Scenario{
		Dir: "java/store", CompilerFlags: []string{"-proc:none", "-cp", classPath(jars...)}, Script: ". ./package.sh", NoThreadDump: true,
		Command: slices.Concat(isolate, []string{
			jdk.Bin("java"), "-Xmx96m", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-XX:CompressedClassSpaceSize=32m", "-XX:ReservedCodeCacheSize=32m",
			"-Djava.net.preferIPv4Stack=true", "-cp", classPath(slices.Concat([]string{"host.jar"}, jars)...), "com.example.host.Host", health,
		}),
	})
}

// monoShop returns a core of testdata/csharp/monoshop.
func monoShop(t *testing.T, health string) *testbed.Core {
	t.Helper()
	return testbed.Mono(t, "6.8").Idle(t, testbed.Scenario{Dir: "csharp/monoshop", Args: []string{health}, NoThreadDump: true})
}

func TestWhyOldCopiesStay(t *testing.T) {
	t.Parallel()
	dump := store(t, "leaky")
	for _, target := range []string{dump.Core.Path, dump.Path} {
		answer := testbed.JSON[report.HeapLoaders](t, "heap", "loaders", target)
		wantWords(t, answer.Summary, "4 old copies of store", "ThreadLocal", "com.example.common.Formatter", "-exec-", "2 old copies of reports", `thread "refresher"`)
		if len(answer.Leaks) != 2 || len(answer.Gaps) > 0 {
			t.Fatalf("%s: leaks %+v, gaps %+v", target, answer.Leaks, answer.Gaps)
		}
		// The live copy has the carts, and the same ThreadLocal. Each old one has a static array of 300,000 bytes.
		if old := answer.Leaks[0]; len(old.InUse) != 1 || *old.Retained < 4*300_000 || *old.Retained > 4*400_000 {
			t.Errorf("%s: the old copies retain %d bytes, and %v are in use", target, *old.Retained, old.InUse)
		}
	}
}

func TestCleanRedeploymentsAreNoLeak(t *testing.T) {
	t.Parallel()
	dump := store(t, "healthy")
	for _, target := range []string{dump.Core.Path, dump.Path} {
		wantWords(t, testbed.JSON[report.HeapLoaders](t, "heap", "loaders", target).Summary, "No old copies of code stay")
	}
}

func TestWhyOldAssembliesStay(t *testing.T) {
	t.Parallel()
	core := monoShop(t, "leaky")
	answer := testbed.JSON[report.HeapLoaders](t, "heap", "loaders", core.Path)
	wantWords(t, answer.Summary, "Pricing.dll is loaded 12 times", `4 domains such as "report-1"`)
	plugIn, err := os.Stat(filepath.Join(core.Dir, "Pricing.dll"))
	if err != nil || len(answer.Domains) != 5 || len(answer.Gaps) > 0 {
		t.Fatalf("%v; domains %+v, gaps %+v", err, answer.Domains, answer.Gaps)
	}
	if got := *answer.Leaks[0].Metadata; got <= 12*plugIn.Size() || answer.Domains[0].InMemory != 12 {
		t.Errorf("12 copies of %d bytes take %d, in %+v", plugIn.Size(), got, answer.Domains[0])
	}
	// Each of the other domains has the plug-in's array of 100,000 bytes, and none of the carts.
	for _, domain := range answer.Domains[1:] {
		if bytes := domain.Objects.Bytes; bytes < 100_000 || bytes > 1_000_000 {
			t.Errorf("%+v", domain)
		}
	}
	wantWords(t, testbed.JSON[report.HeapLoaders](t, "heap", "loaders", monoShop(t, "healthy").Path).Summary, "No old copies of code stay")
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}
