package hotspot

import (
	"errors"
	"fmt"

	"corewalk/internal/vm/hotspot/oop"
)

// systemProperties reads what System.getProperties returns, so that it has those which the program has set too.
func (s *snapshot) systemProperties() (map[string]string, error) {
	const longest, mostDefaults = 1 << 20, 100
	r := s.memory.Reader()
	r.Fail(s.formatErr)
	hierarchy, err := s.meta.Hierarchy()
	if r.Fail(err); r.Err() != nil {
		return nil, r.Err()
	}
	text := func(object oop.Instance) string {
		if !object.Is("java.lang.String") {
			return fmt.Sprintf("an object at %v", object.Addr)
		}
		text, cut := object.Text(longest)
		if cut {
			r.Fail(errors.New("one is longer than a million characters"))
		}
		return text
	}
	all := map[string]string{}
	properties := s.objects.StaticsOf(r, hierarchy.Subclass(r, hierarchy.Root(r), "java.lang.System")).Ref("props")
	for depth := 0; properties.Addr != 0 && depth < mostDefaults && r.Err() == nil; depth++ {
		properties = properties.As("java.util.Properties")
		for key, value := range properties.Entries() {
			name, value := text(key), text(value)
			if _, overridden := all[name]; !overridden && r.Err() == nil {
				all[name] = value
			}
		}
		properties = properties.Ref("defaults")
	}
	return all, r.Err()
}
