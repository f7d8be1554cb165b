package targettest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

var (
	javaEntries = testbed.Scenario{Dir: "java/entries", Args: []string{"oversized"}, NoThreadDump: true}
	monoEntries = testbed.Scenario{Dir: "csharp/entries", Args: []string{"oversized"}, NoThreadDump: true}
)

func TestTopLabelsTheEntriesOfEveryCollection(t *testing.T) {
	t.Parallel()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17")
		t.Parallel()
		dump := jdk.Dump(t, javaEntries)
		checkEntries(t, dump.Core.Path, 38)
		checkEntries(t, dump.Path, 38)
	})
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		t.Parallel()
		checkEntries(t, mono.Idle(t, monoEntries).Path, 22)
	})
}

func TestTopOfARunningProcess(t *testing.T) {
	t.Parallel()
	for _, live := range []*testbed.Process{testbed.JDK(t, "21").Start(t, javaEntries), testbed.Mono(t, "6.8").Start(t, monoEntries)} {
		checkOversizedCarts(t, strconv.Itoa(live.Pid))
	}
}

func nodeLabelled(t *testing.T, nodes []report.TreeNode, label string) report.TreeNode {
	t.Helper()
	at := slices.IndexFunc(nodes, func(n report.TreeNode) bool { return n.Label == label })
	if at < 0 {
		t.Fatalf("no %s among %+v", label, nodes)
	}
	return nodes[at]
}

// checkSums checks that what is listed below an object adds up to what that retains.
func checkSums(t *testing.T, children *report.TreeChildren, bytes int64) {
	t.Helper()
	bytes -= children.Others.Bytes + children.Hidden.Bytes
	for _, node := range children.Nodes {
		bytes -= node.Retained
		if node.Key != nil {
			node.Retained -= node.Key.Retained
		}
		if node.Children != nil {
			checkSums(t, node.Children, node.Retained-node.Bytes)
		}
	}
	if bytes != 0 {
		t.Errorf("%d bytes are missing from %+v", bytes, children)
	}
}

// cartLabel is the label that the cart for an index must have.
func cartLabel(form string, index int, cart report.TreeNode) *regexp.Regexp {
	key := "k" + strconv.Itoa(index)
	if index < 12 {
		key = ""
		for bit := range 4 {
			key += []string{"Aa", "BB"}[index>>bit&1]
		}
	}
	return regexp.MustCompile(map[string]string{
		"list": fmt.Sprintf(`^\[%d\]$`, index), "structs": fmt.Sprintf(`^\[%d\]\.Cart$`, index), "map": `^\["` + key + `"\]$`,
		"set": `^\[Entries.Cart.` + cart.Address.String() + `\]$`, "keys": `^\[Entries.Cart.` + cart.Address.String() + `\]$`,
	}[form])
}

func checkEntries(t *testing.T, target string, leastCollections int) {
	t.Helper()
	const unit = 256
	top := testbed.JSON[report.HeapTop](t, "heap", "top", target)
	checkSums(t, &top.TreeChildren, top.Reachable.Bytes)
	all := testbed.JSON[report.HeapTop](t, "heap", "top", target, nodeLabelled(t, top.Nodes, "static Entries.ALL").Address.String(), "--depth", "2", "--top", "0")
	checkSums(t, &all.TreeChildren, all.Object.Retained-all.Object.Bytes)
	if len(all.Nodes) <= leastCollections || len(all.Gaps) > 0 {
		t.Errorf("there are %d collections, and the gaps %v", len(all.Nodes), all.Gaps)
	}
	for _, collection := range all.Nodes {
		var form string
		var count int
		if collection.Label == `["mixed"]` {
			checkMixed(t, collection.Children.Nodes)
			continue
		} else if _, err := fmt.Sscanf(collection.Label, `["%s %d`, &form, &count); err != nil {
			t.Fatalf("%s: %v", collection.Label, err)
		}
		if len(collection.Children.Nodes) != count {
			t.Errorf("%s has %d children: %+v", collection.Label, len(collection.Children.Nodes), collection.Children.Nodes)
			continue
		}
		for _, cart := range collection.Children.Nodes {
			want := cartLabel(form, int(cart.Retained/unit)-1, cart)
			retainsKey := form == "map" && !strings.Contains(collection.Label, "Weak")
			if !strings.HasSuffix(cart.Class, "Cart") || !want.MatchString(cart.Label) || cart.IsKey != (form == "keys") || (cart.Key != nil) != retainsKey {
				t.Errorf("%s has %+v, for the label %v", collection.Label, cart, want)
			}
		}
	}
	checkOversizedCarts(t, target)
}

func checkMixed(t *testing.T, nodes []report.TreeNode) {
	t.Helper()
	labels := report.Each(nodes, func(n report.TreeNode) string {
		return strings.NewReplacer("entries", "table", "true", "null").Replace(n.Label)
	})
	if diff := cmp.Diff([]string{"", "next", `["map"]`, "table", `["array"]`, "[7]", "[null]"}, labels); diff != "" {
		t.Errorf("the children of a subclass (-want +got):\n%s", diff)
	}
}

func checkOversizedCarts(t *testing.T, target string) {
	t.Helper()
	sessions := nodeLabelled(t, testbed.JSON[report.HeapTop](t, "heap", "top", target).Nodes, "static Entries.SESSIONS")
	carts := sessions.Children.Nodes
	if len(carts) != 2 || carts[0].Label != `["secret-7"]` || carts[1].Label != `["secret-1200"]` || sessions.Children.Others.Count != 1500 {
		t.Fatalf("the sessions have %+v", sessions.Children)
	}
	leaks := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", target)
	want := &report.Outliers{Class: carts[0].Class, Count: 2, Of: 1502, Retained: carts[0].Retained + carts[1].Retained, Largest: []report.Outlier{
		{Address: carts[0].Address, Retained: carts[0].Retained}, {Address: carts[1].Address, Retained: carts[1].Retained},
	}}
	if diff := cmp.Diff(want, leaks.Suspects[0].Outliers); diff != "" || leaks.Conclusion != report.SuspectStandsOut {
		t.Errorf("the conclusion is %q, and the outliers (-top +leaks):\n%s", leaks.Conclusion, diff)
	}
}

func TestOutliersAreNamedWithoutTheirKeys(t *testing.T) {
	t.Parallel()
	dump, page := testbed.JDK(t, "17").Dump(t, javaEntries), filepath.Join(t.TempDir(), "page.html")
	suspect := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", dump.Path).Suspects[0]
	testbed.Run(t, "report", dump.Core.Path, "--heap", "-o", page)
	written, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	next := fmt.Sprintf("corewalk heap top %s %v", dump.Path, suspect.Address)
	for answer, wants := range map[string][]string{
		testbed.Run(t, "heap", "leaks", dump.Path, "--top", "3").Stdout: {"2 of 1,502 Entries$Cart hold 9", next + "\n"},
		testbed.Run(t, dump.Path).Stdout:                                {"% of it in 2 of 1502 Entries$Cart", next + "\n"},
		string(written):                                                 {"2 of 1,502 Entries$Cart hold 9"},
	} {
		for _, want := range append(wants, suspect.Outliers.Largest[1].Address.String()) {
			if !strings.Contains(answer, want) || strings.Contains(answer, "secret-") {
				t.Errorf("a key, or no %q, in:\n%.3000s", want, answer)
			}
		}
	}
}

func TestNothingStandsOutInASmallProgram(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, args ...string) {
		t.Helper()
		if got := testbed.Run(t, args...); !strings.Contains(got.Stdout, "nothing stands out") {
			t.Errorf("%q gives %+v", args, got)
		}
	}
	crash := []string{"crash"}
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "21")
		check(t, "heap", "leaks", jdk.Crash(t, testbed.Scenario{Dir: "java/hello", Args: crash}).Path)
	})
	check(t, "triage", testbed.JDK(t, "21").Dump(t, testbed.Scenario{Dir: "java/hello"}).Path)
	check(t, "heap", "leaks", testbed.Mono(t, "6.8").Crash(t, testbed.Scenario{Dir: "csharp/hello", Args: crash}).Path)
}

func TestClassesWithRetainedSizes(t *testing.T) {
	t.Parallel()
	dump := testbed.JDK(t, "17").Dump(t, javaEntries)
	for target, groups := range map[string][3]string{
		dump.Core.Path: {"java.util", "(no package)", "jdk.internal.loader.ClassLoaders$AppClassLoader"},
		dump.Path:      {"java.util", "(no package)", "jdk.internal.loader.ClassLoaders$AppClassLoader"},
		testbed.Mono(t, "6.8").Idle(t, monoEntries).Path: {"System.Collections.Generic", "(no package)", "entries"},
	} {
		var carts int64
		for _, cart := range nodeLabelled(t, testbed.JSON[report.HeapTop](t, "heap", "top", target).Nodes, "static Entries.SESSIONS").Children.Nodes {
			carts += cart.Retained
		}
		for i, by := range []string{"package", "package", "loader"} {
			plain := testbed.JSON[report.HeapClasses](t, "heap", "classes", target, "--by", by)
			got := testbed.JSON[report.HeapClasses](t, "heap", "classes", target, "--by", by, "--retained")
			var sum report.Amount
			for _, group := range plain.Groups {
				sum = report.Amount{Count: sum.Count + group.Count, Bytes: sum.Bytes + group.Bytes}
			}
			at := slices.IndexFunc(got.Groups, func(g report.ClassGroup) bool { return strings.HasPrefix(g.Name, groups[i]) })
			if at < 0 || *got.Groups[at].Retained < carts || *got.Groups[0].Retained > got.Reachable.Bytes || sum != (report.Amount{Count: got.Heap.Objects, Bytes: got.Heap.Bytes}) {
				t.Errorf("%s by %s: the groups have %+v of %+v, and %s is at %d in %.2000s", target, by, sum, got.Heap, groups[i], at, fmt.Sprintf("%+v", got.Groups))
			}
		}
	}
}

func TestTopOfWhatIsNoObject(t *testing.T) {
	t.Parallel()
	core := testbed.JDK(t, "17").Dump(t, javaEntries).Core.Path
	for operand, want := range map[string]string{"0x10": "no object at 0x10", "Entries": "is a class", "0": "not the hex address", "--depth=99": "at most"} {
		if got := testbed.Run(t, "heap", "top", core, operand); got.ExitCode == 0 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s gives %+v", operand, got)
		}
	}
	largest := testbed.JSON[report.HeapTop](t, "heap", "top", core).Nodes[0]
	for _, pasted := range []string{"java.util.HashMap@" + largest.Address.String(), fmt.Sprintf("<0x%016x>", uint64(largest.Address)), (largest.Address + 8).String()} {
		if got := testbed.JSON[report.HeapTop](t, "heap", "top", core, pasted).Object; *got != largest.HeapObject {
			t.Errorf("%s gives %+v", pasted, got)
		}
	}
}

// entriesTargets has a core and a dump of a JVM, and a core of Mono.
func entriesTargets(t *testing.T) []string {
	t.Helper()
	dump := testbed.JDK(t, "17").Dump(t, javaEntries)
	return []string{dump.Core.Path, dump.Path, testbed.Mono(t, "6.8").Idle(t, monoEntries).Path}
}

func TestALargeEntryIsBlamedOnItsCollection(t *testing.T) {
	t.Parallel()
	for _, target := range entriesTargets(t) {
		suspects := testbed.JSON[report.HeapLeaks](t, "heap", "leaks", target, "--top", "20").Suspects
		for _, static := range []string{"Entries.LONE", "Entries.LAYERED"} {
			lone := testbed.JSON[report.HeapTop](t, "heap", "top", target, static).Object
			if !slices.ContainsFunc(suspects, func(s report.Suspect) bool { return s.Address == lone.Address && s.Retained == lone.Retained }) {
				t.Errorf("%+v is not among %+v", lone, suspects)
			}
		}
	}
}

func TestTopWithoutKeys(t *testing.T) {
	t.Parallel()
	for _, target := range entriesTargets(t) {
		for _, format := range []string{"text", "json"} {
			got := testbed.Run(t, "heap", "top", target, "Entries.ALL", "--depth", "4", "--top", "0", "--no-keys", "--format", format).Stdout
			if key := regexp.MustCompile(`.*(AaAa|k12|inner|list 24|[ "]\[Entries).*`).FindString(got); key != "" || !strings.Contains(got, "[…]") || !strings.Contains(got, "[23]") {
				t.Errorf("the key %q, or no labels, in:\n%.2000s", key, got)
			}
		}
	}
}

func TestTopOfAnEnumMapAndABag(t *testing.T) {
	t.Parallel()
	targets := entriesTargets(t)
	nodeLabelled(t, testbed.JSON[report.HeapTop](t, "heap", "top", targets[0], "Entries.BY_UNIT").Nodes, "[Entries$Unit.SECOND]")
	if got := testbed.JSON[report.HeapTop](t, "heap", "top", targets[2], "Entries.BAG._workStealingQueues").Nodes; len(got) == 0 || got[0].Label != "[23]" {
		t.Errorf("the queue of a bag has %+v", got)
	}
}

func TestPathToWhatAnExpressionNames(t *testing.T) {
	t.Parallel()
	targets := entriesTargets(t)
	for _, target := range append(targets, strconv.Itoa(testbed.JDK(t, "21").Start(t, javaEntries).Pid)) {
		for operand, count := range map[string]int64{`Entries.SESSIONS["secret-7"]`: 1, "Entries.SESSIONS": 1, "Entries.Cart": 1502} {
			paths := testbed.JSON[report.HeapPath](t, "heap", "path", target, operand).Paths
			if len(paths) == 0 || paths[0].Count != count || paths[0].Path[0] != "static Entries.SESSIONS" || strings.HasSuffix(paths[0].Class, "Cart") == (operand == "Entries.SESSIONS") {
				t.Errorf("%s of %s has the paths %+v", operand, target, paths)
			}
		}
	}
	for operand, want := range map[string]string{"Entries.SESSION": "no objects of a class", `Entries.SESSIONS["none"]`: "no key", "Entries.COUNT": "is no object"} {
		if got := testbed.Run(t, "heap", "path", targets[0], operand); got.ExitCode != 1 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s gives %+v", operand, got)
		}
	}
}

func TestAProgramInANamespaceOfMonoOwnsItsFields(t *testing.T) {
	t.Parallel()
	testbed.EachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		if got := testbed.Run(t, "heap", "waste", mono.Idle(t, monoEntries).Path, "--top", "0").Stdout; !strings.Contains(got, " of Mono.Shop.Stock.spare") {
			t.Errorf("no field of Stock in:\n%.3000s", got)
		}
	})
}
