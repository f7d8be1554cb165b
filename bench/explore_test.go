//go:build bench

package bench

import (
	"strings"
	"testing"
	"time"

	"corewalk/internal/testbed"
)

// clicker times views through HTTP. Each counts the first time that it is asked for, so no cache flatters it.
type clicker struct {
	*testbed.Explorer
	t     *testing.T
	heap  string
	leaks named
}

func newClicker(t *testing.T, heap, path string, leaks named) clicker {
	t.Helper()
	start := time.Now()
	c := clicker{testbed.Explore(t, path), t, heap, leaks}
	c.Get(t, "")
	named{"`explore`, " + heap + ": the page with its threads", figure{wall: time.Since(start)}}.timeBeside(named{})
	if state := c.AwaitHeap(t); state != "loaded" {
		t.Fatalf("the heap is %s", state)
	}
	named{"`explore`, " + heap + ": all indexes", figure{wall: time.Since(start)}}.timeBeside(leaks)
	return c
}

func (c clicker) click(what, path, want string) testbed.View {
	c.t.Helper()
	start := time.Now()
	c.Get(c.t, "view/"+path)
	named{"`explore`, " + c.heap + ": a click on " + what, figure{wall: time.Since(start)}}.timeAtMost(0.01, c.leaks)
	return c.Ask(c.t, path).Shows(c.t, want)
}

func TestExplore(t *testing.T) {
	for _, form := range []form{asCore, asHPROF} {
		t.Run(form.title(), func(t *testing.T) {
			path := mapHeap.file(t, form)
			leaks := named{"`heap leaks`, map " + form.title(), measure(t, corewalk(t, mapHeap.holder, "heap", "leaks", path))}
			c := newClicker(t, "map "+form.title(), path, leaks)
			entries := c.click("the dominator tree", "tree", mapHeap.holder).Link(t, mapHeap.holder)
			c.click("a far page of what a map retains", entries+"&from=3900000", orderClass)
			c.click("a far page of a map", asObject(entries)+"&from=3900000", orderClass)
			orders := c.click("the classes", "histogram", orderClass).Link(t, orderClass)
			order := c.click("a class of 4 million objects", orders, "4,000,000 objects").Link(t, "0x")
			c.click("an object, with its path and referrers", order, mapHeap.holder)

			arrays := shapeHeap("arrays", "Shapes$Item", 10)
			c = newClicker(t, "arrays "+form.title(), arrays.file(t, form), leaks)
			array := c.Query(t, "Shapes.held").Link(t, "Shapes$Item[20000000]")
			c.click("a far page of an array of 20 million", array+"&from=19000000", "[19000099]")
		})
	}
}

func asObject(tree string) string { return "object" + strings.TrimPrefix(tree, "tree") }
