package json

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/render/rendertest"
	"corewalk/internal/report"
)

func decode(t *testing.T, text []byte) (value map[string]any) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func TestStreamingEqualsMarshal(t *testing.T) {
	trap := rendertest.Stacks()
	trap.Gaps[0].What = "\n  \"threads\": ["
	trap.Threads = append(trap.Threads, report.Thread{Frames: []report.Frame{}})
	for _, answer := range []report.Answer{rendertest.Crash(), trap, &report.Stacks{Threads: []report.Thread{}}, &report.Modules{}} {
		wantAsMarshal(t, answer)
	}
}

// fill sets a value and all that it holds to something other than zero, down to a depth.
func fill(value reflect.Value, depth int) {
	switch kind := value.Kind(); {
	case depth == 0 || !value.CanSet():
	case kind == reflect.Struct:
		for _, field := range value.Fields() {
			fill(field, depth-1)
		}
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), depth-1)
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), depth-1)
	case kind == reflect.String:
		value.SetString("\xff\x1b\u009b\u202e\u2028注")
	case kind == reflect.Bool:
		value.SetBool(true)
	case value.CanInt() || value.CanUint() || value.CanFloat():
		value.Set(reflect.ValueOf(7).Convert(value.Type()))
	}
}

func TestEveryMemberIsWrittenAsMarshalWritesIt(t *testing.T) {
	for _, answer := range []report.Answer{
		&report.Triage{}, &report.Stacks{}, &report.Locks{}, &report.Modules{}, &report.FrameDetail{}, &report.What{}, &report.Methods{},
		&report.LoadedClasses{}, &report.RuntimeState{}, &report.HeapClasses{}, &report.HeapLeaks{}, &report.HeapPath{}, &report.HeapDiff{},
		&report.HeapDump{}, &report.Capture{}, &report.Pack{}, &report.Check{}, &report.Lines{}, &report.Symbols{}, &report.Symbolicated{},
		&report.Disassembly{}, &report.MemoryDiff{}, &struct{ *report.Memory }{&report.Memory{}},
	} {
		for _, depth := range []int{0, 1, 9} {
			fill(reflect.ValueOf(answer).Elem(), depth)
			wantAsMarshal(t, answer)
		}
	}
}

func TestFramesOfOneCallKeepTheirOwnMembers(t *testing.T) {
	frames := slices.Repeat([]report.Frame{{Call: &report.Call{Function: "f"}}}, 1+reflect.TypeFor[report.Frame]().NumField())
	for i := range frames[1:] {
		fill(reflect.ValueOf(&frames[1+i]).Elem().Field(i), 3)
	}
	wantAsMarshal(t, &report.Stacks{Threads: []report.Thread{{Frames: frames}, {Frames: frames[:2]}, {Frames: frames}}})
}

func wantAsMarshal(t *testing.T, answer report.Answer) {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, answer); err != nil {
		t.Fatal(err)
	}
	want, err := json.Marshal(answer)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(decode(t, want), decode(t, out.Bytes())); diff != "" {
		t.Error(diff)
	}
	if !utf8.Valid(out.Bytes()) || bytes.ContainsAny(out.Bytes(), "\x1b\u009b\u202e\u2028") {
		t.Errorf("a control character is not escaped in %q", &out)
	}
}

func TestStacksThatCollideInTheCaches(t *testing.T) {
	stacks := make([][]report.Frame, 500)
	for i := range stacks {
		for line := range 10 {
			stacks[i] = append(stacks[i], report.Frame{Call: &report.Call{Class: strconv.Itoa(i), Line: line % 7}})
		}
	}
	answer := &report.Stacks{}
	for i := range 4 * len(stacks) {
		answer.Threads = append(answer.Threads, report.Thread{Frames: stacks[i/2%len(stacks)]})
	}
	wantAsMarshal(t, answer)
}

func TestDeepStackIsNotHeldAsText(t *testing.T) {
	frames := slices.Repeat([]report.Frame{{Call: &report.Call{Function: strings.Repeat("f", 1000)}}}, 20_000)
	wantAsMarshal(t, &report.Stacks{Threads: []report.Thread{{Frames: frames[:1000]}}})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := Write(io.Discard, &report.Stacks{Threads: []report.Thread{{Frames: frames}}})
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || allocated > 5<<20 {
		t.Errorf("20 MB of text took %d bytes: %v", allocated, err)
	}
}
