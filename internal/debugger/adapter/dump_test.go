package adapter_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-dap"

	"corewalk/internal/testbed"
)

func TestHeapDump(t *testing.T) {
	for _, version := range []string{"8", "25"} {
		jdk, e := testbed.JDK(t, version), startEditor(t)
		e.ask("attach", object{"target": jdk.Dump(t, browsed).Path, "cwd": jdk.Build(t, browsed)})
		e.ask("configurationDone", nil)
		for e.thread == 0 {
			e.read()
		}
		threads := e.ask("threads", nil).(*dap.ThreadsResponse).Body.Threads
		cashier := threads[slices.IndexFunc(threads, func(thread dap.Thread) bool { return thread.Name == "cashier" })]
		frames := e.ask("stackTrace", object{"threadId": cashier.Id}).(*dap.StackTraceResponse).Body.StackFrames
		frame := frames[slices.IndexFunc(frames, func(frame dap.StackFrame) bool { return strings.HasPrefix(frame.Name, "Browsed.checkout") })]
		if frame.Source == nil || frame.Line != browsed.Line(t, "wait") {
			t.Errorf("JDK %s: the frame is %+v", version, frame)
		}

		scopes := e.ask("scopes", object{"frameId": frame.Id}).(*dap.ScopesResponse).Body.Scopes
		held := e.expand(scopes[0].VariablesReference, "")
		if len(held) != 1 || held[0].Value != "Browsed$Order"+held[0].Name {
			t.Fatalf("JDK %s: the frame holds %+v, want the order under its address", version, held)
		}
		fields := e.expand(held[0].VariablesReference, "")
		if len(fields) != 3 || fields[0].Value != `"A-17"` || fields[1].IndexedVariables != 2500 {
			t.Fatalf("JDK %s: the order's fields are %+v", version, fields)
		}
		arguments := object{"variablesReference": fields[1].VariablesReference, "filter": "indexed", "start": 2400, "count": 200}
		if page := e.ask("variables", arguments).(*dap.VariablesResponse).Body.Variables; len(page) != 100 || page[99].Name != "[2499]" || page[99].Value != "7497" {
			t.Errorf("JDK %s: the last page of the prices is %+v", version, page)
		}
		for expression, want := range map[string]string{
			fields[2].EvaluateName + ".name":                  `"B-4"`,
			"Integer.MAX_VALUE":                               "2147483647",
			fields[1].EvaluateName + "[7] + 1":                "22",
			held[0].Name + ".next.next == null && 0x10 == 16": "true",
		} {
			if got := e.evaluate(frame.Id, expression).Result; got != want {
				t.Errorf("JDK %s: %s is %s, want %s", version, expression, got, want)
			}
		}
	}
}
