package testbed

import (
	"slices"
	"strings"
	"sync"
	"testing"
)

// crashAnswer is the part of triage's JSON on which a core and its log must agree.
type crashAnswer struct {
	Verdict struct {
		Kind, Summary, Cause, Signal, Address, Access, Subject, Signature string
		TID                                                               int
	}
	Findings []struct{ Kind string }
	Gaps     []struct{ What string }
}

// comparedLogs has the paths that this test process has dealt with.
var comparedLogs sync.Map

// checkLogs holds every crash scenario to this rule: a log may say less than its core, but nothing else.
func checkLogs(t testing.TB, core *Core) {
	t.Helper()
	for _, path := range core.Logs() {
		if _, done := comparedLogs.LoadOrStore(path, true); done {
			continue
		}
		whole, log := JSON[crashAnswer](t, core.Path), JSON[crashAnswer](t, path)
		if key := log.contradiction(&whole, strings.HasSuffix(path, ".json")); key != "" {
			t.Errorf("%s has another %s than its core:\n log: %+v\ncore: %+v", path, key, log, whole)
		}
	}
}

// contradiction returns the first key in which a log differs from its core. Mono's reports tell much less than a JVM's.
func (log *crashAnswer) contradiction(core *crashAnswer, ofMono bool) string {
	logged, known := log.Verdict, core.Verdict
	if known.Kind == "unknown" || logged.Kind == "unknown" && len(log.Gaps) > 0 {
		return ""
	}
	// A log knows a signal that was raised again, and under Mono any abort, only as a signal.
	vague := logged.Cause == "signal" || ofMono && logged.Cause == "fault" && known.Signal != "" && known.Signal != "SIGABRT"
	signed := len(log.Gaps) == 0 && logged.Cause != "signal" && (!ofMono || strings.HasPrefix(known.Signature, "bad_access"))
	differs := func(logged, known string) bool { return logged != "" && logged != known }
	switch {
	case logged.Kind != known.Kind:
		return "kind"
	case !vague && logged.Cause != known.Cause:
		return "cause"
	case differs(logged.Signal, known.Signal):
		return "signal"
	case differs(logged.Address, known.Address) || known.Access != "" && differs(logged.Access, known.Access):
		return "access"
	case logged.TID != 0 && logged.TID != known.TID:
		return "thread"
	case differs(logged.Subject, known.Subject):
		return "subject"
	case signed && logged.Signature != known.Signature:
		return "signature"
	case slices.ContainsFunc(log.Findings, func(finding struct{ Kind string }) bool { return !slices.Contains(core.Findings, finding) }):
		return "finding"
	}
	return ""
}
