package oop

import (
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/vmstructs"
)

type loaderLayout struct {
	Data   mem.Offset      `vm:"Klass::_class_loader_data|InstanceKlass::_class_loader_data"`
	Loader vmstructs.Field `vm:"ClassLoaderData::_class_loader"`
}

// Definers tells which loader defined a class.
type Definers struct {
	objects *Objects
	layout  loaderLayout
	byData  map[mem.Addr]*model.ClassLoader
}

// Definers leaves a failure in r.
func (o *Objects) Definers(r *mem.Reader, tables *vmstructs.Tables) *Definers {
	return &Definers{o, vmstructs.LayoutOf[loaderLayout](r, tables), map[mem.Addr]*model.ClassLoader{}}
}

// Of returns nil for the boot loader.
func (d *Definers) Of(class *meta.Class) (*model.ClassLoader, error) {
	const longestName = 200
	r := d.objects.Memory.Reader()
	r.Fail(d.objects.FormatErr)
	data := r.Ptr(class.Addr.Add(d.layout.Data))
	// A class in the archive of class data has objects before it has a loader.
	if known, ok := d.byData[data]; ok || data == 0 {
		return known, r.Err()
	}
	var described *model.ClassLoader
	if loader := d.objects.Instance(r, d.objects.VMField(r, d.layout.Loader, data)); loader.Addr != 0 && r.Err() == nil {
		described = &model.ClassLoader{Class: loader.Class.Name, Address: loader.Addr}
		if loader = loader.As("java.lang.ClassLoader"); loader.Has("name") {
			described.Name = loader.Ref("name").TextOrEmpty(longestName)
		}
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	d.byData[data] = described
	return described, nil
}
