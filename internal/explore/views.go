package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"corewalk/internal/inspect"
	"corewalk/internal/lang/expr"
	"corewalk/internal/mem"
	"corewalk/internal/render/page/view"
	"corewalk/internal/report"
)

// views puts the question that a link stands for, and has the answer laid out.
type views struct{ target *inspect.Exploration }

// answer always has a view: that of a failure says why.
func (v views) answer(ctx context.Context, link view.Link) *view.View {
	if link.Name == view.NameQuery {
		meant, err := view.Interpret(link.Args[view.KeyQuery])
		if err != nil {
			return view.Failure(link, err)
		}
		link = meant
	}
	shown, err := v.ask(ctx, link)
	if err != nil {
		return view.Failure(link, located(err))
	}
	return shown
}

// located gives the error of an expression the argument that it is in.
func located(err error) error {
	mistake, ok := errors.AsType[*expr.Error](err)
	if !ok {
		return err
	}
	key := view.KeyQuery
	if inPart, ok := errors.AsType[*inspect.QueryError](err); ok {
		key = view.ClauseKey(string(inPart.Part))
	}
	return &view.MistakeError{Key: key, Column: mistake.Column, Err: mistake}
}

// question may return nil, if it needs the other Explorer.
type question func(context.Context, *inspect.Explorer, view.Link) (*view.View, error)

func (v views) ask(ctx context.Context, link view.Link) (shown *view.View, err error) {
	put := func(lend func(context.Context, func(*inspect.Explorer) error) error, ask question) (*view.View, error) {
		err := lend(ctx, func(e *inspect.Explorer) (err error) {
			shown, err = ask(ctx, e, link)
			return err
		})
		return shown, err
	}
	switch link.Name {
	case view.NameThread:
		return v.thread(ctx, link)
	case view.NameQuery:
		return v.evaluate(ctx, link)
	case view.NameObject:
		if shown, err = v.earlyObject(link); shown != nil || err != nil {
			return shown, err
		}
		return put(v.target.Quickly, v.object)
	case view.NameTree:
		return put(v.target.Quickly, tree)
	case view.NameClasses:
		return put(v.target.Quickly, classes)
	case view.NameInstances:
		if shown, err = put(v.target.Quickly, instancesBy((*inspect.Explorer).LargestObjects)); shown != nil || err != nil {
			return shown, err
		}
		return put(v.target.Slowly, instancesBy((*inspect.Explorer).Objects))
	case view.NameFind:
		return put(v.target.Slowly, find)
	case view.NameLoaders:
		return put(v.target.Slowly, loaders)
	case view.NameWaste:
		return put(v.target.Slowly, waste)
	}
	return nil, fmt.Errorf("there is no view %q", link.Name)
}

func (v views) thread(ctx context.Context, link view.Link) (*view.View, error) {
	answer, err := v.target.Thread(ctx, link.Index(view.KeyThread), link.Index(view.KeyFrom), view.PageSize)
	if err != nil {
		return nil, err
	}
	return view.Thread(link, answer), nil
}

// evaluate shows an object or a class in the inspector, and anything else as it is.
func (v views) evaluate(ctx context.Context, link view.Link) (*view.View, error) {
	expression := link.Args[view.KeyQuery]
	if expression == "" {
		return view.Help(), nil
	}
	if address, err := strconv.ParseUint(expression, 0, 64); err == nil && strings.HasPrefix(strings.ToLower(expression), "0x") {
		return v.ask(ctx, view.ObjectLink(mem.Addr(address)))
	}
	if instances, ok := view.AsClass(expression); ok {
		if _, mistake := expr.Parse(expression); mistake != nil {
			if shown, err := v.ask(ctx, instances); err == nil {
				return shown, nil
			}
		}
	}
	var values []report.Variable
	err := v.target.Slowly(ctx, func(e *inspect.Explorer) (err error) {
		values, err = e.Values(ctx, expression)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(values) == 1 && values[0].Address != 0 {
		return v.ask(ctx, view.ObjectLink(values[0].Address))
	}
	return view.Values(expression, values), nil
}

// addressIn returns zero if the link has none.
func addressIn(link view.Link) (mem.Addr, error) {
	text := link.Args[view.KeyAddress]
	address, err := strconv.ParseUint(text, 0, 64)
	if err != nil && text != "" {
		return 0, fmt.Errorf("%q is not an address", text)
	}
	return mem.Addr(address), nil
}

// earlyObject returns nil for an object that has to wait for the heap.
func (v views) earlyObject(link view.Link) (*view.View, error) {
	address, err := addressIn(link)
	if err != nil {
		return nil, err
	}
	answer, err := v.target.EarlyObject(address, link.Index(view.KeyFrom), view.PageSize)
	if answer == nil {
		return nil, err
	}
	answer.Thread = v.target.ThreadWithID(answer.ThreadID)
	return view.Object(link, answer, nil), nil
}

func (v views) object(ctx context.Context, e *inspect.Explorer, link view.Link) (*view.View, error) {
	address, err := addressIn(link)
	if err != nil {
		return nil, err
	}
	answer, err := e.Object(ctx, address, link.Index(view.KeyFrom), view.PageSize)
	if err != nil {
		return nil, err
	}
	if answer.Object == nil {
		return view.Object(link, answer, nil), nil
	}
	answer.Thread = v.target.ThreadWithID(answer.ThreadID)
	var keepers view.Keepers
	if keepers.Path, err = e.Path(ctx, address); err != nil {
		return nil, err
	}
	if keepers.Referrers, err = e.Referrers(ctx, address, link.Index(view.KeyReferrers), view.PageSize); err != nil {
		return nil, err
	}
	return view.Object(link, answer, &keepers), nil
}

func tree(ctx context.Context, e *inspect.Explorer, link view.Link) (*view.View, error) {
	const detailedTiles, partsOfTile = 8, 20
	address, err := addressIn(link)
	if err != nil {
		return nil, err
	}
	if link.Args[view.KeyGrouping] == view.ByClass {
		answer, err := e.Others(ctx, address, view.PageSize)
		if err != nil {
			return nil, err
		}
		return view.Others(link, answer), nil
	}
	answer, err := e.Top(ctx, address, link.Index(view.KeyFrom), view.PageSize)
	if err != nil {
		return nil, err
	}
	for i := range answer.Nodes[:min(len(answer.Nodes), detailedTiles)] {
		below, err := e.Top(ctx, answer.Nodes[i].Address, 0, partsOfTile)
		if err != nil {
			return nil, err
		}
		answer.Nodes[i].Children = &below.TreeChildren
	}
	return view.Tree(link, answer), nil
}

func classes(ctx context.Context, e *inspect.Explorer, link view.Link) (_ *view.View, err error) {
	var answer *report.HeapClasses
	switch by, group := report.Grouping(link.Args[view.KeyGrouping]), link.Args[view.KeyGroup]; {
	case by != "" && by != report.ByPackage && by != report.ByLoader:
		return nil, fmt.Errorf("classes can't be grouped by %q", by)
	case by != "" && group != "":
		answer, err = e.ClassesIn(ctx, by, link.Index(view.KeyGroup))
	default:
		answer, err = e.RetainedClasses(ctx, by)
	}
	if err != nil {
		return nil, err
	}
	return view.Classes(link, answer), nil
}

func find(ctx context.Context, e *inspect.Explorer, link view.Link) (*view.View, error) {
	answer, err := e.Find(ctx, inspect.FindQuery{Text: link.Args[view.KeyText], IgnoreCase: link.Args[view.KeyAnyCase] != "", Limit: view.PageSize})
	if err != nil {
		return nil, err
	}
	return view.Find(link, answer), nil
}

func waste(ctx context.Context, e *inspect.Explorer, _ view.Link) (*view.View, error) {
	answer, err := e.Waste(ctx, inspect.WasteLimits{Groups: view.PageSize, Values: 3})
	if err != nil {
		return nil, err
	}
	return view.Waste(answer), nil
}

func loaders(ctx context.Context, e *inspect.Explorer, _ view.Link) (*view.View, error) {
	const mostListed = 10
	answer, err := e.Loaders(ctx, mostListed)
	if err != nil {
		return nil, err
	}
	return view.Loaders(answer), nil
}

func instancesBy(list func(*inspect.Explorer, context.Context, inspect.ObjectsQuery) (*report.HeapObjects, error)) question {
	return func(ctx context.Context, e *inspect.Explorer, link view.Link) (*view.View, error) {
		args, from := link.Args, link.Index(view.KeyFrom)
		answer, err := list(e, ctx, inspect.ObjectsQuery{
			Class: args[view.KeyClass], Subclasses: args[view.KeySubclasses] != "", Where: args[view.KeyWhere], Show: []string{args[view.KeyShow]},
			Sort: cmp.Or(args[view.KeyOrder], inspect.ByRetained), Reverse: args[view.KeyReverse] != "",
			Offset: from, Limit: max(link.Rows(from+view.PageSize)-from, 0),
		})
		if answer == nil {
			return nil, err
		}
		return view.Instances(link, answer, inspect.ByRetained), nil
	}
}
