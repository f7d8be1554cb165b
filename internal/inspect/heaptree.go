package inspect

import (
	"cmp"
	"context"
	"fmt"

	"corewalk/internal/analysis/heapgraph"
	"corewalk/internal/mem"
	"corewalk/internal/report"
)

// maxDominators bounds those of an answer, since a node of a list may have millions.
const maxDominators = 32

// Prepare builds the graph and every index, so that no later question about the dominator tree, the classes,
// or an object's referrers or path takes longer on a larger heap.
func (e *Explorer) Prepare(ctx context.Context) error {
	tree, err := e.tree(ctx)
	if err != nil {
		return err
	}
	defer releaseWalk()
	if _, err := e.RetainedClasses(ctx, report.ByLoader); err != nil {
		return err
	}
	return tree.Prepare(ctx)
}

// objectAround returns the tree, and the object that holds an address.
func (e *Explorer) objectAround(ctx context.Context, addr mem.Addr) (*heapgraph.Tree, heapgraph.Object, error) {
	tree, err := e.tree(ctx)
	if err != nil {
		return nil, heapgraph.Object{}, err
	}
	object, err := tree.ObjectAround(addr)
	if gaps := e.header().Gaps; err != nil && len(gaps) > 0 {
		err = fmt.Errorf("%w (the walk lacks %s: %s)", err, gaps[0].What, gaps[0].Why)
	}
	return tree, object, err
}

// Top lists a page of what the object at an address retains, the largest first. For address zero it lists the top of the tree.
func (e *Explorer) Top(ctx context.Context, addr mem.Addr, offset, limit int) (*report.HeapTop, error) {
	return e.top(ctx, addr, func(tree *heapgraph.Tree, of *heapgraph.Object) (heapgraph.Children, error) {
		return tree.Children(of, heapgraph.Page{Offset: offset, Limit: limit}), nil
	})
}

// Others is Top of the largest children, with every class of the rest.
func (e *Explorer) Others(ctx context.Context, addr mem.Addr, largest int) (*report.HeapTop, error) {
	return e.top(ctx, addr, func(tree *heapgraph.Tree, of *heapgraph.Object) (heapgraph.Children, error) {
		return tree.Children(of, heapgraph.Page{Limit: largest, AllClasses: true}), nil
	})
}

// TopDown is Top with up to limit children of each child in turn, for depth levels. A depth of zero follows what is large.
func (e *Explorer) TopDown(ctx context.Context, addr mem.Addr, limit, depth int, hideKeys bool) (*report.HeapTop, error) {
	return e.top(ctx, addr, func(tree *heapgraph.Tree, of *heapgraph.Object) (heapgraph.Children, error) {
		children, err := tree.Expand(ctx, of, limit, depth)
		if hideKeys {
			children.HideKeys()
		}
		return children, err
	})
}

func (e *Explorer) top(ctx context.Context, addr mem.Addr, list func(*heapgraph.Tree, *heapgraph.Object) (heapgraph.Children, error)) (*report.HeapTop, error) {
	tree, err := e.tree(ctx)
	if err != nil {
		return nil, err
	}
	answer := &report.HeapTop{Target: e.target.info(), Heap: reportSummary(e.built.Summary), Reachable: report.Amount(tree.Reachable())}
	var of *heapgraph.Object
	if addr != 0 {
		_, object, err := e.objectAround(ctx, addr)
		if err != nil {
			return nil, err
		}
		of, answer.Object = &object, new(reportObject(object))
		answer.Dominators = report.Each(tree.Dominators(object, maxDominators), reportObject)
	}
	children, err := list(tree, of)
	if err != nil {
		return nil, err
	}
	answer.TreeChildren, answer.Header = reportChildren(children), e.header(tree.Gaps())
	return answer, nil
}

// Referrers lists a page of the references to the object at an address.
func (e *Explorer) Referrers(ctx context.Context, addr mem.Addr, offset, limit int) (*report.HeapReferrers, error) {
	tree, object, err := e.objectAround(ctx, addr)
	if err != nil {
		return nil, err
	}
	referrers, count, err := tree.Referrers(ctx, object, heapgraph.Page{Offset: offset, Limit: limit})
	if err != nil {
		return nil, withFix(err)
	}
	return &report.HeapReferrers{Header: e.header(), Object: reportObject(object), Count: int64(count), Referrers: report.Each(referrers, reportReferrer)}, nil
}

// Path finds a shortest path from a root to the object at an address.
func (e *Explorer) Path(ctx context.Context, addr mem.Addr) (*report.ObjectPath, error) {
	tree, object, err := e.objectAround(ctx, addr)
	if err != nil {
		return nil, err
	}
	hops, err := tree.Path(ctx, object)
	if err != nil {
		return nil, err
	}
	return &report.ObjectPath{Header: e.header(tree.Gaps()), Object: reportObject(object), Hops: report.Each(hops, reportHop)}, nil
}

func reportObject(o heapgraph.Object) report.HeapObject {
	return report.HeapObject{
		Address: o.Address, Class: o.Class.Name, Display: cmp.Or(o.Mirrored, o.Class.Display),
		Bytes: int64(o.Size), Retained: int64(o.Retained), Unreachable: o.Retained == 0,
	}
}

func reportChildren(c heapgraph.Children) report.TreeChildren {
	return report.TreeChildren{
		Nodes: report.Each(c.Listed, reportChild), Others: report.Amount(c.Others), OtherClasses: report.Each(c.OtherClasses, reportClassCount), Hidden: report.Amount(c.Hidden),
	}
}

func reportChild(c heapgraph.Child) report.TreeNode {
	node := report.TreeNode{HeapObject: reportObject(c.Object), Label: c.Label, IsKey: c.IsKey}
	if c.Key != nil {
		node.Key = new(reportChild(*c.Key))
		node.Retained += node.Key.Retained
	}
	if c.Children != nil {
		node.Children = new(reportChildren(*c.Children))
	}
	return node
}

func reportReferrer(r heapgraph.Referrer) report.Referrer {
	referrer := report.Referrer{Label: r.Label, Repeats: r.Repeats, Strength: reportedStrengths[r.Strength]}
	if r.Object != nil {
		referrer.Object = new(reportObject(*r.Object))
	}
	return referrer
}

func reportHop(h heapgraph.Hop) report.Hop {
	hop := report.Hop{Label: h.Label, Object: reportObject(h.Object), Omitted: h.Omitted}
	if h.Repeats > 1 {
		hop.Repeats = h.Repeats
	}
	return hop
}
