package lang

import "corewalk/internal/model"

// ThreadID returns the runtime's id of the thread that an object stands for, or else zero.
func (e *Expander) ThreadID(value model.Value) (id int64) {
	object, failure := e.Read(value)
	for _, class := range object.Lineage() {
		if read := e.language.Threads[class.Definition]; read != nil {
			id = read(object.As(class))
		}
	}
	if failure() != nil {
		return 0
	}
	return id
}
