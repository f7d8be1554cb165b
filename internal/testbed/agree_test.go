package testbed

import (
	"encoding/json"
	"testing"
)

func TestLogMaySayLessButNothingElse(t *testing.T) {
	const core = `{"verdict": {"kind": "crash", "cause": "null_pointer", "signal": "SIGSEGV", "address": "0x10", "tid": 7, "signature": "a"}}`
	for log, want := range map[string]string{
		core: "",
		`{"verdict": {"kind": "crash", "cause": "null_pointer", "signature": "a"}}`:                              "",
		`{"verdict": {"kind": "crash", "cause": "null_pointer", "signature": "b"}, "gaps": [{}]}`:                "",
		`{"verdict": {"kind": "crash", "cause": "null_pointer", "signature": "b"}}`:                              "signature",
		`{"verdict": {"kind": "crash", "cause": "fault", "signature": "a"}}`:                                     "cause",
		`{"verdict": {"kind": "crash", "cause": "null_pointer", "address": "0x8"}}`:                              "access",
		`{"verdict": {"kind": "crash", "cause": "null_pointer", "tid": 8}}`:                                      "thread",
		`{"verdict": {"kind": "crash", "cause": "null_pointer", "signature": "a"}, "findings": [{"kind": "x"}]}`: "finding",
		`{"verdict": {"kind": "none"}}`: "kind",
	} {
		var whole, logged crashAnswer
		check(t, json.Unmarshal([]byte(core), &whole))
		check(t, json.Unmarshal([]byte(log), &logged))
		if got := logged.contradiction(&whole, false); got != want {
			t.Errorf("%s: got %q, want %q", log, got, want)
		}
	}
}
