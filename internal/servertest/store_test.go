//go:build linux

package servertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

func TestWhyOldCopiesStay(t *testing.T) {
	t.Parallel()
	dump := Store(t, testbed.JDK(t, *jdkVersion), "leaky")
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
	dump := Store(t, testbed.JDK(t, *jdkVersion), "healthy")
	for _, target := range []string{dump.Core.Path, dump.Path} {
		wantWords(t, testbed.JSON[report.HeapLoaders](t, "heap", "loaders", target).Summary, "No old copies of code stay")
	}
}

func TestWhyOldAssembliesStay(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, checkOldAssemblies)
	healthy := MonoShop(t, "healthy")
	wantWords(t, testbed.JSON[report.HeapLoaders](t, "heap", "loaders", healthy.Path).Summary, "No old copies of code stay")
}

func checkOldAssemblies(t *testing.T, mono *testbed.Runtime) {
	core := mono.Idle(t, monoShop("leaky"))
	answer := testbed.JSON[report.HeapLoaders](t, "heap", "loaders", core.Path)
	wantWords(t, answer.Summary, `4 domains such as "report-1"`)
	plugIn, err := os.Stat(filepath.Join(core.Dir, "Pricing.dll"))
	if err != nil || len(answer.Domains) != 5 || len(answer.Gaps) > 0 {
		t.Fatalf("%v; domains %+v, gaps %+v", err, answer.Domains, answer.Gaps)
	}
	// Old releases give the first copy again.
	copies := answer.Domains[0].InMemory
	wantWords(t, core.Output, fmt.Sprintf("copies: %d\n", copies))
	if copies > 1 {
		wantWords(t, answer.Summary, "Pricing.dll is loaded 12 times")
		if got := *answer.Leaks[0].Metadata; got <= 12*plugIn.Size() {
			t.Errorf("12 copies of %d bytes take %d", plugIn.Size(), got)
		}
	}
	// Each of the other domains has the plug-in's array of 100,000 bytes, and none of the carts.
	for _, domain := range answer.Domains[1:] {
		if bytes := domain.Objects.Bytes; bytes < 100_000 || bytes > 1_000_000 {
			t.Errorf("%+v", domain)
		}
	}
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}
