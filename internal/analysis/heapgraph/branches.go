package heapgraph

import (
	"context"
	"fmt"

	"corewalk/internal/mem"
)

const (
	// MaxTreeDepth bounds the levels of Expand, and maxExpanded the children that it lists on all of them.
	MaxTreeDepth = 32
	maxExpanded  = 250_000

	// Shares of what the first object retains. Below the first level, a child is listed if it has listedShare.
	// It is followed if it has followedShare, or has listedShare and mainShare of its parent.
	listedShare   = 0.01
	followedShare = 0.05
	mainShare     = 0.25
)

// Expand is Children with up to limit children of each child in turn, for depth levels.
// A depth of zero goes on only below those that are large, and there lists only the large.
func (t *Tree) Expand(ctx context.Context, of *Object, limit, depth int) (Children, error) {
	x := expansion{tree: t, limit: limit, depth: depth, total: t.retained(0)}
	if of != nil {
		x.total = of.Retained
	}
	return x.children(ctx, of, "", 1)
}

type expansion struct {
	tree         *Tree
	limit, depth int
	total        mem.Offset
	listed       int
}

func (x *expansion) share(share float64) mem.Offset { return mem.Offset(share * float64(x.total)) }

func (x *expansion) children(ctx context.Context, of *Object, label string, level int) (Children, error) {
	var least mem.Offset
	if x.depth == 0 && level > 1 {
		least = x.share(listedShare)
	}
	children := x.tree.children(of, Page{Limit: min(x.limit, maxExpanded+1)}, least)
	if x.listed += len(children.Listed); x.listed > maxExpanded {
		return children, fmt.Errorf("that is more than %d objects to list: lower --top or --depth", maxExpanded)
	}
	for i := range children.Listed {
		child := &children.Listed[i]
		for _, below := range []*Child{child, child.Key} {
			if below == nil || !x.follows(below, of, label, level) {
				continue
			}
			next, err := x.children(ctx, &below.Object, below.Label, level+1)
			if err != nil {
				return children, err
			}
			below.Children = &next
		}
	}
	return children, context.Cause(ctx)
}

func (x *expansion) follows(child *Child, parent *Object, parentLabel string, level int) bool {
	switch {
	case child.Retained == child.Size || level == MaxTreeDepth:
		return false
	case x.depth > 0:
		return level < x.depth
	case parent == nil:
		return child.Retained >= x.share(followedShare)
	case child.Class == parent.Class && child.Label == parentLabel: // a chain, which would only go on alike
		return false
	default:
		return child.Retained >= x.share(followedShare) || child.Retained >= max(x.share(listedShare), mem.Offset(mainShare*float64(parent.Retained)))
	}
}
