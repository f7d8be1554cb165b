package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"corewalk/internal/lang"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// pageChars is how much of a string its page shows.
const pageChars = 20_000

// Object reads the fields of the object that holds an address, and count of its items from start on. A class has its static fields.
func (e *Explorer) Object(ctx context.Context, addr mem.Addr, start, count int) (*report.ObjectPage, error) {
	tree, object, err := e.objectAround(ctx, addr)
	class := e.staticsAt(cmp.Or(object.Address, addr))
	if err != nil && tree != nil && class != nil {
		return &report.ObjectPage{Class: class, Retained: e.retainedSizes(class.Statics...)}, nil
	} else if err != nil {
		return nil, err
	}
	page, err := objectPage(e.values, object.Address, start, count)
	if err != nil {
		return nil, err
	}
	for _, dominator := range tree.Dominators(object, 1) {
		page.Dominator = new(reportObject(dominator))
	}
	page.Class, page.Retained = class, e.retainedSizes(*page.Object)
	if class != nil {
		maps.Copy(page.Retained, e.retainedSizes(class.Statics...))
	}
	return page, nil
}

// staticsAt returns nil unless the address is that of a class.
func (e *Explorer) staticsAt(addr mem.Addr) *report.LoadedStatics {
	class, found := e.classes.At(addr)
	if !found {
		return nil
	}
	statics, err := e.values.Classes.Statics(addr)
	if err != nil {
		statics = append(statics, model.Variable{Name: "static fields", Value: model.Value{Err: err}})
	}
	return &report.LoadedStatics{
		Name: class.Name, Loader: strings.TrimSpace(strings.TrimPrefix(e.classes.Describe(class), class.Name)),
		Statics: report.Each(e.values.ShowAll(statics, model.View{}), report.NewVariable),
	}
}

// Values is Evaluate for a report. A value that there is of several classes has the Name of its own, and a class has its Address.
func (e *Explorer) Values(ctx context.Context, expression string) (values []report.Variable, _ error) {
	readings, err := e.Evaluate(ctx, expression)
	if err != nil {
		return nil, withFix(err)
	}
	for _, reading := range readings {
		for _, class := range reading.Classes {
			values = append(values, report.Variable{Name: e.classes.Describe(class), Value: "class " + class.Address.String(), Address: class.Address})
		}
		if reading.Classes == nil {
			value := report.NewVariable(reading.Show(model.View{}))
			value.Name = reading.In
			values = append(values, value)
		}
	}
	return values, nil
}

// retainedSizes returns those of the reachable objects that some variables refer to. The tree must have been built.
func (e *Explorer) retainedSizes(variables ...report.Variable) map[mem.Addr]int64 {
	sizes := map[mem.Addr]int64{}
	eachReferent(func(addr mem.Addr) {
		if bytes, reachable := e.builtTree.Retained(addr); reachable {
			sizes[addr] = int64(bytes)
		}
	}, variables...)
	return sizes
}

// objectPage reads the fields of an object, and count of its items from start on.
func objectPage(values *lang.Expander, addr mem.Addr, start, count int) (*report.ObjectPage, error) {
	object := model.Reference(model.Ref(addr))
	shown := values.Show(model.Variable{Value: object}, model.View{Depth: 1, Text: pageChars})
	if shown.Err != nil {
		return nil, withFix(shown.Err)
	}
	page, node := &report.ObjectPage{Object: new(report.NewVariable(shown)), ThreadID: values.ThreadID(object)}, values.Node(object)
	shape, hasItems := node.Shape()
	if !hasItems || node.IsText() {
		return page, nil
	}
	page.Object.Size = &shape.Len
	items, err := node.Items(min(start, shape.Len), count)
	if err != nil {
		page.Object.Problem = fmt.Sprintf("its items from %d on: %v", start, err)
	}
	line := func(v model.Variable) report.Variable { return report.NewVariable(values.Show(v, model.View{})) }
	for _, item := range items {
		if item.Key == nil {
			page.Object.Elements = append(page.Object.Elements, line(item.Variable))
		} else {
			page.Object.Entries = append(page.Object.Entries, report.Entry{Key: line(model.Variable{Value: *item.Key}), Value: line(item.Variable)})
		}
	}
	return page, nil
}

// eachReferent calls visit with the address of each object that some variables or their parts refer to.
func eachReferent(visit func(mem.Addr), variables ...report.Variable) {
	for i := range variables {
		v := &variables[i]
		if v.Address != 0 && v.Unavailable == "" {
			visit(v.Address)
		}
		eachReferent(visit, v.Fields...)
		eachReferent(visit, v.Elements...)
		for _, entry := range v.Entries {
			eachReferent(visit, entry.Key, entry.Value)
		}
		if v.Cause != nil {
			eachReferent(visit, *v.Cause)
		}
	}
}
