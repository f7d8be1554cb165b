package listing

import (
	"fmt"

	"corewalk/internal/lang/java"
	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/meta"
	"corewalk/internal/vm/hotspot/oop"
	"corewalk/internal/vm/hotspot/show"
	"corewalk/internal/vm/hotspot/threads"
)

// Classes implements vm.CodeReader.
func (l *Lister) Classes(wanted func(name string) bool) (found []model.ClassCopy, _ error) {
	r := l.Objects.Memory.Reader()
	definers := l.Objects.Definers(r, l.Tables)
	hierarchy := l.Objects.Meta.Hierarchy(r)
	definitions, err := l.Objects.Meta.Definitions()
	r.Fail(err)
	reader := &classReader{l, definers, definitions}
	var failures threads.Failures
	for addr := range hierarchy.All(r) {
		class, err := l.Objects.Meta.Class(addr)
		if err == nil && !class.Shape.IsArray() && wanted(class.Name) {
			var loaded *loadedClass
			if loaded, err = reader.read(class); err == nil {
				found = append(found, loaded)
			}
		}
		failures.Note(err)
	}
	l.Gaps.Add("the rest of the loaded classes", r.Err())
	l.Gaps.Add(fmt.Sprintf("%d of the loaded classes", failures.Count), failures.First)
	return found, nil
}

// loadedClass is a model.ClassCopy.
type loadedClass struct {
	*meta.Class
	file   *classfile.File
	loader *model.ClassLoader
}

type classReader struct {
	*Lister
	definers    *oop.Definers
	definitions *meta.Definitions
}

func (l *classReader) read(class *meta.Class) (*loadedClass, error) {
	definition, err := l.definitions.Read(class)
	poolIndex := func(operand meta.Operand, index int) (classfile.Index, error) {
		return l.definitions.PoolIndex(class, operand, index)
	}
	for _, method := range definition.Methods {
		if err == nil && definition.Rewritten && method.Code != nil {
			err = l.Frames.Opcodes().Restore(method.Code.Bytes, l.Objects.Memory.Order, poolIndex)
		}
	}
	loaded := &loadedClass{Class: class, file: definition.File}
	if err == nil {
		loaded.loader, err = l.definers.Of(class)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", class.Name, err)
	}
	return loaded, nil
}

func (c *loadedClass) Describe(withMembers bool) (model.LoadedClass, error) {
	described, err := show.Definition(c.file, withMembers)
	if err != nil {
		return described, fmt.Errorf("%s: %w", c.Name, err)
	}
	described.Name, described.Address, described.Loader, described.SourceFile = c.Name, c.Addr, c.loader, c.SourceFile
	return described, nil
}

func (c *loadedClass) File() (path string, content []byte, err error) {
	pool := c.file.Pool
	content, err = c.file.Bytes()
	return java.DecodeText([]byte(pool.At(pool.At(c.file.This).First).Text)) + ".class", content, err
}
