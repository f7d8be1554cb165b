package mono

import (
	"corewalk/internal/mem"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/loader"
	"corewalk/internal/vm/mono/names"
)

// specialize returns a site that names the generic instance for which a frame runs shared code. Mono
// compiles List<T> once for all classes, and keeps in the frame what tells them apart.
func (s *Snapshot) specialize(at *site, frame *unwind.Frame) *site {
	location := at.unit.Context()
	// Between calls, a frame may be in its prologue, where the slot still holds something older.
	if location == nil || frame.Interrupted && !at.unit.InBody(at.pc) {
		return at
	}
	where, err := s.resolve(location, frame)
	context := mem.Addr(0)
	if where.register != nil {
		context = *where.register
	} else if err == nil {
		context, err = s.memory.Ptr(where.addr)
	}
	if err != nil {
		return at
	}
	key := instanceKey{at, context}
	special, known := s.instances[key]
	if !known {
		special = at
		if instance := s.instanceFor(at, context); instance != nil {
			special = new(*at)
			special.instance, special.described = instance, nil
		}
		s.instances[key] = special
	}
	return special
}

type instanceKey struct {
	at      *site
	context mem.Addr
}

// instanceFor reads a context: an object, a class's vtable, or for a generic method a vtable followed
// by the method's arguments. Whichever it is, it must lead to the class that declares the method.
func (s *Snapshot) instanceFor(at *site, context mem.Addr) *names.Method {
	shared, _ := at.unit.Method()
	if shared == nil || shared.Token.IsNull() {
		return nil
	}
	class, err := s.loader.ClassOf(context)
	if err != nil && len(shared.Args) == 0 {
		class, err = s.loader.ClassOfVTable(context)
	}
	if err != nil {
		return nil
	}
	instance := *shared
	if instance.Class = s.declaring(class, shared.Class); instance.Class == nil {
		return nil
	}
	if len(shared.Args) > 0 {
		if instance.Args, err = s.loader.Arguments(context.Add(word)); err != nil || len(instance.Args) != len(shared.Args) {
			return nil
		}
	}
	return &instance
}

// declaring returns the base class of class that is an instance of the same definition as shared.
func (s *Snapshot) declaring(class *loader.Class, shared *names.Type) *names.Type {
	ancestors, _ := s.loader.Ancestors(class)
	for _, ancestor := range ancestors {
		if ancestor.Is(shared.Path.String()) && len(ancestor.Name.Args) == len(shared.Args) {
			return ancestor.Name
		}
	}
	return nil
}
