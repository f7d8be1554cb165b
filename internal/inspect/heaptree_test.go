package inspect

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/testbed"
)

func TestReferrersAndPathOfWhatARootHolds(t *testing.T) {
	dump := testbed.JDK(t, "17").Dump(t, testbed.Scenario{Dir: "java/entries", Args: []string{"oversized"}, NoThreadDump: true})
	for _, path := range []string{dump.Core.Path, dump.Path} {
		target := must(Open(t.Context(), source.Spec{Path: path}))(t)
		defer target.Close()
		e := must(target.Explorer(t.Context()))(t)
		before := must(e.Top(t.Context(), 0, 0, 100_000))(t)
		if err := e.Prepare(t.Context()); err != nil {
			t.Fatal(err)
		}
		top := must(e.Top(t.Context(), 0, 0, 100_000))(t)
		if !slices.Equal(before.Nodes, top.Nodes) || len(top.Gaps) > 0 {
			t.Errorf("Prepare changed the top of the tree, or it has the gaps %v", top.Gaps)
		}
		held := func(label string) report.Addr {
			return top.Nodes[slices.IndexFunc(top.Nodes, func(n report.TreeNode) bool { return n.Label == label })].Address
		}

		got := map[string]int{}
		for _, r := range must(e.Referrers(t.Context(), held("static Entries.PINNED"), 0, 100))(t).Referrers {
			if r.Object != nil {
				r.Label = r.Object.Class + " " + r.Label
			}
			got[r.Label+" "+string(r.Strength)]++
		}
		want := map[string]int{
			"java.lang.ref.WeakReference referent weak": 1, "java.util.HashMap$Node value ": 24,
			"java.lang.Class static Entries.PINNED ": 1, "java.util.LinkedList$Node item ": 1, "java.util.concurrent.ConcurrentLinkedQueue$Node item ": 1,
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the referrers (-want +got):\n%s", diff)
		}

		cart := must(e.Top(t.Context(), held("static Entries.SESSIONS"), 0, 1))(t).Nodes[0]
		hops := must(e.Path(t.Context(), cart.Address))(t).Hops
		if last := hops[len(hops)-1]; hops[0].Label != "static Entries.SESSIONS" || hops[1].Label != "table" || last.Label != "val" || last.Object.Address != cart.Address {
			t.Errorf("the path is %+v", hops)
		}
	}
}
