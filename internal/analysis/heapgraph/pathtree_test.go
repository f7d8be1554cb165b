package heapgraph

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

func TestPathTreeEqualsAPlainSearchsOnAnyNumberOfCores(t *testing.T) {
	m := tangledHeap(rand.New(rand.NewPCG(5, 5)), 150_000, 2)
	order, parent := slices.Clone(m.roots), make([]node, m.count)
	for _, root := range m.roots {
		parent[root] = node(root) + 1
	}
	for next := 0; next < len(order); next++ {
		for _, target := range m.refsOf(order[next]) {
			if parent[target] == 0 {
				parent[target], order = node(order[next])+1, append(order, target)
			}
		}
	}
	g := graphOf(t, m)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 7} {
		runtime.GOMAXPROCS(cores)
		if tree := must(t, func() (*pathTree, error) { return g.shortestPaths(t.Context()) }); !slices.Equal(tree.parent, parent) {
			t.Errorf("on %d cores, some objects have other parents", cores)
		}
	}
}
