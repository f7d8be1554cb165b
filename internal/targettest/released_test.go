//go:build linux

package targettest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

var recordRelease = flag.Bool("record-release", false, "make the absent files of testdata/released with COREWALK_BINARY")

// releasedDir holds what commit 7e530e2 wrote: packs, a capture, its answers about them, and its schema.
// None of it is ever made again.
const releasedDir = "testdata/released"

// releasedAnswer is one recorded run. The target is named by its file in releasedDir.
type releasedAnswer struct {
	Args     []string
	ExitCode int
	JSON     any
}

func TestReleasedFilesGiveTheReleasedAnswers(t *testing.T) {
	for name, write := range releasedFiles() {
		t.Run(name, func(t *testing.T) {
			record := filepath.Join(releasedDir, name+".json.gz")
			if _, err := os.Stat(record); err != nil && *recordRelease {
				write(t, filepath.Join(releasedDir, name))
				data, err := json.Marshal(recordAnswers(t, name))
				must(t, err)
				writeGzip(t, record, data)
			}
			var answers []releasedAnswer
			readGzipJSON(t, record, &answers)
			if len(answers) == 0 {
				t.Fatal("no answer is recorded")
			}
			for _, want := range answers {
				got := runOnReleased(t, want.Args...)
				if got.ExitCode != want.ExitCode {
					t.Errorf("%q: exit code %d, was %d", want.Args, got.ExitCode, want.ExitCode)
				}
				if lost := lostValues("", want.JSON, got.JSON); lost != nil {
					t.Errorf("%q: %d differences:\n%s", want.Args, len(lost), strings.Join(lost[:min(len(lost), 10)], "\n"))
				}
			}
		})
	}
}

// lostValues lists the keys and values of an old answer that a new one lacks. The new one may have more keys.
func lostValues(path string, old, now any) (lost []string) {
	switch old := old.(type) {
	case nil: // the command gave no answer
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range old {
			if sameType := reflect.TypeOf(now[key]) == reflect.TypeOf(value); !sameType || !mayBeReworded(key, old) {
				lost = append(lost, lostValues(path+"."+key, value, now[key])...)
			}
		}
	case []any:
		now, isList := now.([]any)
		if !isList || len(now) != len(old) {
			return []string{fmt.Sprintf("%s has %d elements, and had %d", path, len(now), len(old))}
		}
		for i := range old {
			lost = append(lost, lostValues(fmt.Sprintf("%s[%d]", path, i), old[i], now[i])...)
		}
	default:
		if old != now {
			return []string{fmt.Sprintf("%s is %#v, and was %#v", path, now, old)}
		}
	}
	return lost
}

// mayBeReworded reports whether a key of an object holds prose, or the one-line form of an object that is no string.
func mayBeReworded(key string, object map[string]any) bool {
	if text, _ := object[key].(string); key == "value" {
		return object["name"] != nil && object["address"] != nil && !strings.HasPrefix(text, `"`)
	}
	return slices.Contains([]string{"summary", "why", "fix", "next", "notes", "unavailable"}, key)
}

// schemaNode is the part of JSON Schema that docs/schema.json uses.
type schemaNode struct {
	Ref        string                 `json:"$ref"`
	Defs       map[string]*schemaNode `json:"$defs"`
	AnyOf      []*schemaNode
	Type       string
	Pattern    string
	Enum       []string
	Required   []string
	Properties map[string]*schemaNode
	Items      *schemaNode
}

func TestReleasedSchemaStillHolds(t *testing.T) {
	var old, now schemaNode
	readGzipJSON(t, filepath.Join(releasedDir, "schema.json.gz"), &old)
	must(t, json.Unmarshal(read(t, filepath.Join(testbed.Root(), "docs", "schema.json")), &now))
	resolve := func(root, node *schemaNode) *schemaNode {
		if name, ok := strings.CutPrefix(node.Ref, "#/$defs/"); ok {
			return root.Defs[name]
		}
		return node
	}
	// Types are followed from each answer by its keys, since their names are not in the output.
	compared := map[[2]*schemaNode]bool{}
	var compare func(path string, was, is *schemaNode)
	compare = func(path string, was, is *schemaNode) {
		if is == nil {
			t.Errorf("%s is gone", path)
			return
		}
		was, is = resolve(&old, was), resolve(&now, is)
		if compared[[2]*schemaNode{was, is}] {
			return
		}
		compared[[2]*schemaNode{was, is}] = true
		if is.Type != was.Type || is.Pattern != was.Pattern {
			t.Errorf("%s is %q %s, and was %q %s", path, is.Type, is.Pattern, was.Type, was.Pattern)
		}
		for _, value := range was.Enum {
			if !slices.Contains(is.Enum, value) {
				t.Errorf("%s is no longer ever %q", path, value)
			}
		}
		for _, key := range was.Required {
			if !slices.Contains(is.Required, key) {
				t.Errorf("%s.%s is no longer always there", path, key)
			}
		}
		for key, property := range was.Properties {
			compare(path+"."+key, property, is.Properties[key])
		}
		if was.Items != nil {
			compare(path+"[]", was.Items, is.Items)
		}
	}
	for _, answer := range old.AnyOf {
		name := filepath.Base(answer.Ref)
		compare(name, answer, now.Defs[name])
	}
	if len(compared) < len(old.Defs) {
		t.Errorf("only %d of %d types were compared", len(compared), len(old.Defs))
	}
}

// releasedFiles returns, by name, how each file was written.
func releasedFiles() map[string]func(t *testing.T, path string) {
	jvm := func(t *testing.T) string {
		return testbed.JDK(t, "17").Idle(t, testbed.Scenario{Dir: "java/transfer", NoThreadDump: true}).Path
	}
	mono := func(t *testing.T) string {
		return testbed.Mono(t, "6.8").Crash(t, testbed.Scenario{Dir: "csharp/vault", Flags: []string{"--debug=mdb-optimizations"}, Args: []string{"crash"}}).Path
	}
	pack := func(core func(*testing.T) string, flags ...string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			succeed(t, append([]string{"pack", core(t), "-o", path}, flags...)...)
		}
	}
	return map[string]func(*testing.T, string){
		"jvm.pack": pack(jvm), "jvm-locals.pack": pack(jvm, "--locals"), "mono.pack": pack(mono), "mono-locals.pack": pack(mono, "--locals"),
		"capture.core.gz": func(t *testing.T, path string) {
			running := testbed.Native(t).Start(t, testbed.Scenario{Dir: "c/tiny", CFlags: []string{"-static", "-nostdlib", "-O1", "-Wl,--eh-frame-hdr"}})
			must(t, os.Remove(filepath.Join(running.Dir, "tiny"))) // a capture holds a deleted file whole
			core := filepath.Join(t.TempDir(), "core")
			succeed(t, "capture", strconv.Itoa(running.Pid), "-o", core)
			writeGzip(t, path, read(t, core))
		},
	}
}

// recordAnswers runs every command on a file, and frame and what on all that one thread leads to.
func recordAnswers(t *testing.T, name string) (answers []releasedAnswer) {
	t.Helper()
	commands := [][]string{{"triage"}, {"stacks"}, {"stacks", "--locals"}, {"locks"}, {"modules"}, {"methods"}}
	threads := ask(t, "stacks", filepath.Join(releasedDir, name)).Threads
	chosen := threads[max(0, slices.IndexFunc(threads, func(th thread) bool { return th.Name == "refund" || th.Name == "clerk-5" }))]
	for i, f := range chosen.Frames {
		commands = append(commands, []string{"frame", strconv.Itoa(chosen.TID), strconv.Itoa(i)}, []string{"what", f.PC})
	}
	for _, command := range commands {
		answers = append(answers, runOnReleased(t, slices.Insert(command, 1, name)...))
	}
	return answers
}

func runOnReleased(t *testing.T, args ...string) releasedAnswer {
	t.Helper()
	result := testbed.Run(t, slices.Concat(args[:1], []string{filepath.Join(releasedDir, args[1]), "--format=json"}, args[2:])...)
	answer := releasedAnswer{Args: args, ExitCode: result.ExitCode}
	if result.Stdout != "" {
		must(t, json.Unmarshal([]byte(result.Stdout), &answer.JSON))
	}
	return answer
}

func writeGzip(t *testing.T, path string, data []byte) {
	t.Helper()
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, err := writer.Write(data)
	must(t, err)
	must(t, writer.Close())
	must(t, os.WriteFile(path, buffer.Bytes(), 0o644))
}

func readGzipJSON(t *testing.T, path string, value any) {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(read(t, path)))
	must(t, err)
	must(t, json.NewDecoder(reader).Decode(value))
}
