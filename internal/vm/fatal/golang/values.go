package golang

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/pclntab"
	"corewalk/internal/vm/fatal/scene"
)

// readPanics puts the value of a goroutine's first panic into a failure, and returns the lines of all. By now
// the runtime has replaced each error by its text.
func readPanics(s *scene.Scene, goroutine mem.Addr, failure *model.Failure) string {
	const mostPanics = 16
	if goroutine == 0 {
		return ""
	}
	r := s.Memory.Metadata().Reader()
	stack := mem.Range{Start: r.Ptr(goroutine + stackStart), End: r.Ptr(goroutine + stackEnd)}
	var lines []string
	record := r.Ptr(goroutine + lastPanic)
	for range mostPanics {
		// Up to Go 1.25, an address on the stack comes before the value and the link.
		if first, err := s.Memory.Ptr(record); err == nil && (stack.Contains(first) || first == 0 && s.ModuleAt(s.Memory.Reader().Ptr(record+word)) != nil) {
			record += word
		}
		fields := s.Memory.Reader()
		if fields.KeptBytes(record, 3*word) == nil {
			break
		}
		if value := readValue(s, fields.Ptr(record), fields.Ptr(record+word)); value != (model.Failure{}) {
			failure.Type, failure.Text, failure.Value = value.Type, value.Text, value.Value
			lines = append(lines, "panic: "+cmp.Or(value.Text, value.Value, value.Type))
		}
		record = fields.Ptr(record + 2*word)
	}
	slices.Reverse(lines)
	return strings.Join(slices.Compact(lines), "\n")
}

// readValue gives what Go prints of an interface: a string, a number, or else only the type.
func readValue(s *scene.Scene, typ, data mem.Addr) (value model.Failure) {
	const kindAt, kindMask = 23, 31
	module := s.ModuleAt(typ)
	if module == nil {
		return value
	}
	r := s.Memory.Reader()
	size, kind := mem.Offset(r.Word(typ)), reflect.Kind(s.Memory.Metadata().Reader().U8(typ+kindAt)&kindMask)
	if reflect.Bool <= kind && kind <= reflect.Float64 || kind == reflect.String {
		s.Memory.KeepWhole(mem.Span(data, min(size, 2*word)))
	}
	switch {
	case kind == reflect.String:
		return model.Failure{Text: s.Text(r.Ptr(data), r.Ptr(data+word))}
	case kind == reflect.Bool:
		value.Value = strconv.FormatBool(r.U8(data) != 0)
	case reflect.Int <= kind && kind <= reflect.Int64:
		value.Value = strconv.FormatInt(r.Int(data, size), 10)
	case reflect.Uint <= kind && kind <= reflect.Uintptr:
		value.Value = strconv.FormatUint(r.Uint(data, size), 10)
	case kind == reflect.Float64:
		value.Value = strconv.FormatFloat(math.Float64frombits(r.U64(data)), 'g', -1, 64)
	}
	if r.Err() != nil {
		value.Value = ""
	}
	value.Type = pclntab.Find(s.Memory, module.Data()).TypeName(typ)
	return value
}
