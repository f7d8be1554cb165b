package dumpread

import (
	"context"
	"fmt"

	"corewalk/internal/lang"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/state"
)

// Program says what the JVM was running. Its options are in the heap only if the program has asked for them, as
// monitoring agents do.
func (v *Values) Program() (program model.Program) {
	const mostOptions = 10_000
	management, _ := v.Read(v.Static(nil, "sun.management.ManagementFactoryHelper", "jvm"))
	var options []lang.Item
	if list := management.Field("vmArgs"); !list.Null() {
		options, _ = v.Node(list.Value).Items(0, mostOptions)
	}
	for _, option := range options {
		program.Flags = state.AppendPublic(program.Flags, management.With(option.Value).Name())
	}
	program.Main = v.dump.Main()
	return program
}

// ObjectFormat returns nil if the dump leaves it in doubt.
func (d *Dump) ObjectFormat(ctx context.Context) (*model.ObjectFormat, error) {
	sizes, err := d.findSizes(ctx)
	if err != nil || len(sizes.gaps) > 0 {
		return nil, err
	}
	return &model.ObjectFormat{Header: int(sizes.Header), Reference: int(sizes.Reference), Alignment: int(sizes.Alignment)}, nil
}

// Properties reads what System.getProperties returns. After a failure it has those before.
func (v *Values) Properties() (map[string]string, error) {
	const mostDefaults, mostEntries = 100, 1 << 20
	all := map[string]string{}
	properties, failure := v.Read(v.Static(nil, "java.lang.System", "props"))
	for depth := 0; !properties.Null() && depth < mostDefaults; depth++ {
		entries, err := v.Node(properties.Value).Items(0, mostEntries)
		properties.Fail(err)
		for _, entry := range entries {
			if properties.Require(entry.Key != nil); properties.Failed() {
				break
			}
			name, text := propertyText(properties.With(*entry.Key)), propertyText(properties.With(entry.Value))
			if _, overridden := all[name]; !overridden && !properties.Failed() {
				all[name] = text
			}
		}
		properties = properties.Field("defaults")
	}
	return all, failure()
}

func propertyText(o lang.Object) string {
	const longest = 1 << 20
	if o.Class().Definition != "java.lang.String" {
		return fmt.Sprintf("an object at %#x", o.Ref)
	}
	text, length := o.Text(longest)
	if length > longest {
		o.Fail(model.Because("one is longer than a million characters", model.FixOverLimit))
	}
	return text
}
