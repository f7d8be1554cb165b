package dumpread

import (
	"context"
	"slices"
	"strconv"

	"corewalk/internal/hprof"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// Places says what lies at each address. Those that are no object's id cost one walk of the heap between them.
func (v *Values) Places(ctx context.Context, addrs []mem.Addr, view model.View) ([]model.Place, error) {
	sizes, err := v.dump.findSizes(ctx)
	if err != nil {
		return nil, err
	}
	v.Gaps.Merge(sizes.gaps...)
	starts := map[mem.Addr]mem.Addr{}
	var inner []mem.Addr
	for _, addr := range addrs {
		if _, err := v.object(model.Ref(addr)); err == nil {
			starts[addr] = addr
		} else {
			inner = append(inner, addr)
		}
	}
	v.dump.findAround(ctx, sizes, inner, starts)
	places := make([]model.Place, len(addrs))
	for i := 0; i < len(addrs) && ctx.Err() == nil; i++ {
		places[i] = model.Place{Kind: model.PlaceUnknown, Summary: "in no object of the dump, which has only the Java heap"}
		if o, err := v.object(model.Ref(starts[addrs[i]])); err == nil {
			if places[i] = v.place(&o, sizes, addrs[i], view); o.ID != addrs[i] && len(sizes.gaps) > 0 {
				places[i].Summary = "probably " + places[i].Summary + ", going by a size that is in doubt"
			}
		} else if len(v.dump.Gaps) > 0 {
			places[i].Summary = "in no object of what could be read of the dump"
		}
		places[i].Address = addrs[i]
	}
	return places, context.Cause(ctx)
}

// findAround notes the start of the object in which each address lies.
func (d *Dump) findAround(ctx context.Context, sizes *sizes, addrs []mem.Addr, starts map[mem.Addr]mem.Addr) {
	if len(addrs) == 0 {
		return
	}
	slices.Sort(addrs)
	try := func(span mem.Range) {
		for i, _ := slices.BinarySearch(addrs, span.Start); i < len(addrs) && span.Contains(addrs[i]); i++ {
			starts[addrs[i]] = max(starts[addrs[i]], span.Start)
		}
	}
	for _, class := range d.Classes {
		if class.ID != 0 {
			try(mem.Span(class.ID, sizes.shapes[class.Index].mirror))
		}
	}
	for part := 0; part < len(d.Parts) && ctx.Err() == nil; part++ {
		for o := range d.Objects(part) {
			if o.ID <= addrs[len(addrs)-1] {
				try(mem.Span(o.ID, sizes.of(o)))
			}
		}
	}
}

func (v *Values) place(o *hprof.Object, sizes *sizes, addr mem.Addr, view model.View) model.Place {
	if class := v.dump.ClassWithID(o.ID); class != nil {
		place := model.PlaceIn(model.PlaceClass, mem.Span(o.ID, sizes.shapes[class.Index].mirror), addr, "the class "+v.Type(class).Name)
		place.Object, place.Class = new(v.Show(variableOf(o.ID), model.View{})), &model.Class{Name: v.Type(class).Name}
		for super := class.Super; super != nil; super = super.Super {
			place.Class.Extends = append(place.Class.Extends, v.Type(super).Name)
		}
		if view.Depth > 0 {
			place.Class.Statics = v.ShowAll(v.Statics(class), view)
		}
		return place
	}
	place := model.PlaceIn(model.PlaceObject, mem.Span(o.ID, sizes.of(o)), addr, "an object of class "+v.Type(o.Class).Name)
	place.Object = new(v.Show(variableOf(o.ID), view))
	// A dump does not tell where fields lie, but elements are in order.
	if shape := sizes.shapes[o.Class.Index]; shape.element != 0 {
		if past := addr.Sub(o.ID) - shape.fixed; past >= 0 && int(past/shape.element) < o.Length {
			place.Summary = "element " + strconv.Itoa(int(past/shape.element)) + " of " + place.Summary
		}
	}
	return place
}

func variableOf(id mem.Addr) model.Variable {
	return model.Variable{Value: model.Reference(model.Ref(id))}
}
