package heapgraph

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// classesNamed marks the classes of a name: the whole name if any has it, or else its last part, in any case.
func (g *Graph) classesNamed(name string) ([]bool, error) {
	name = strings.TrimSpace(name)
	fold := strings.NewReplacer("/", ".", "$", ".", "+", ".")
	loose := func(text string) string { return "." + strings.ToLower(fold.Replace(text)) }
	present := map[string]bool{}
	for _, row := range g.Classes {
		present[row.Name] = true
	}
	for _, matches := range []func(string) bool{
		func(full string) bool { return full == name },
		func(full string) bool { return loose(full) == loose(name) },
		func(full string) bool { return strings.HasSuffix(loose(full), loose(name)) },
	} {
		wanted := make([]bool, len(g.classes))
		found := map[string]string{} // Display by Name
		for id, class := range g.classes {
			if present[class.Name] && (matches(class.Name) || matches(class.Display)) {
				wanted[id], found[class.Name] = true, class.Display
			}
		}
		if names := slices.Sorted(maps.Values(found)); len(names) == 1 {
			return wanted, nil
		} else if len(names) > 1 {
			const maxNames = 5
			return nil, fmt.Errorf("%q fits %d classes, such as %s: give the whole name", name, len(names), strings.Join(names[:min(len(names), maxNames)], ", "))
		}
	}
	return nil, fmt.Errorf("the heap has no objects of a class %q; `corewalk heap classes` lists the classes", name)
}
