package instances

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/lang"
	"corewalk/internal/lang/expr"
	"corewalk/internal/model"
)

// Show reads the values of the listed objects. What they are sorted by is always among those.
func (l *Listing) Show(ctx context.Context, scope *expr.Recorded, query *Query) error {
	if len(l.Objects) == 0 {
		return nil
	}
	values := scope.Values()
	columns := slices.Clone(query.Show)
	if columns == nil && strings.Contains(query.Class, "*") {
		columns = itself()
	} else if columns == nil {
		example := max(slices.IndexFunc(l.Objects, func(o Object) bool { return o.Class.Display == l.Class.Display }), 0)
		columns = firstFields(values.Node(model.Reference(model.Ref(l.Objects[example].Address))))
	}
	if query.Sort != nil && !slices.ContainsFunc(columns, func(e *expr.Expression) bool { return e.String() == query.Sort.String() }) {
		columns = slices.Insert(columns, 0, query.Sort)
	}
	var unread heap.Unread
	for _, column := range columns {
		if slices.Contains(l.Columns, column.String()) {
			continue
		}
		l.Columns = append(l.Columns, column.String())
		ev := column.In(scope)
		for i := 0; i < len(l.Objects) && ctx.Err() == nil; i++ {
			object := &l.Objects[i]
			shown, isGap := valueOf(ev, scope, object)
			if object.Values = append(object.Values, shown); isGap && query.Show != nil {
				unread.Add(object.Address, shown.Err)
			}
		}
		if mistake := expr.Mistaken(ev); mistake != nil && column != query.Sort {
			return &QueryError{PartShow, mistake}
		}
	}
	l.Gaps = append(l.Gaps, unread.GapsAs("%d of the values")...)
	return context.Cause(ctx)
}

func valueOf(ev *expr.Evaluator, scope *expr.Recorded, object *Object) (_ model.Shown, isGap bool) {
	node := scope.Values().Node(model.Reference(model.Ref(object.Address)))
	if node.Err != nil {
		return model.Shown{Name: ev.String(), Err: node.Err}, true
	}
	ev.About(scope.Values(), node.Ref, node.Type, object.Size)
	value, failure := ev.Value()
	if failure != nil {
		return model.Shown{Name: ev.String(), Err: failure.Err}, failure.Failure == expr.Unreadable
	}
	shown := value.Shown()
	return shown, shown.Err != nil
}

func itself() []*expr.Expression {
	columns, _ := expr.ParseList("this")
	return columns
}

// firstFields chooses the columns for a class by one of its objects, the class's own fields first. One that stands for
// something, as a string does, is its own column.
func firstFields(example lang.Node) (columns []*expr.Expression) {
	const most = 6
	members, _ := example.Members()
	slices.SortStableFunc(members, func(a, b lang.Member) int { return cmp.Compare(min(len(a.DeclaredIn), 1), min(len(b.DeclaredIn), 1)) })
	if len(members) == 0 || slices.ContainsFunc(members, func(m lang.Member) bool { return m.Internal }) {
		return itself()
	}
	for _, member := range members {
		if column, err := expr.Parse(member.Name); err == nil && column.IsName() && len(columns) < most {
			columns = append(columns, column)
		}
	}
	return columns
}
