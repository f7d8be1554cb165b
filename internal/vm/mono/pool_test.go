package mono_test

import (
	"fmt"
	"runtime"
	"testing"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/source/proc"
	"corewalk/internal/testbed"
)

func pool(how string, flags ...string) testbed.Scenario {
	return testbed.Scenario{Dir: "csharp/pool", Args: []string{how}, Flags: flags, NoThreadDump: true}
}

// wantFinding checks a target's only finding, as "kind: summary [evidence]", or that it has none.
func wantFinding(t *testing.T, target, want string) {
	t.Helper()
	answer, got := testbed.JSON[report.Triage](t, target), ""
	for _, finding := range answer.Findings {
		got += fmt.Sprintf("%s: %s %v", finding.Kind, finding.Summary, finding.Evidence)
	}
	if len(answer.Findings) > 1 || len(answer.Gaps) > 0 || !matches(want, got) {
		t.Errorf("%s: got %q with gaps %+v, want %q", target, got, answer.Gaps, want)
	}
}

func TestThreadPool(t *testing.T) {
	const requests, children = 300, 3
	limit := max(4, runtime.NumCPU())
	result, permit := pool("").Line(t, "result"), pool("").Line(t, "permit")
	cases := map[string]string{
		"result":    fmt.Sprintf("pool_starved: all %d * %d tasks are queued*Task.Result*(Pool.cs:%d)*", limit, requests, result),
		"children":  fmt.Sprintf("pool_starved: all %d * %d tasks are queued*Task.WaitAll*", limit, requests+(children-1)*limit),
		"delay":     "pool_starved: *Task.Wait*",
		"growing":   "pool_starved: *",
		"promise":   "pool_exhausted: *task's result*",
		"permit":    fmt.Sprintf("pool_exhausted: all %d *permit* %d tasks are queued*(Pool.cs:%d)*", limit, requests-limit, permit),
		"reply":     "pool_exhausted: *remote reply in Pool.AskServer*",
		"own":       `pool_exhausted: all * "job-*" threads*permit in Pool.Enter*`,
		"elsewhere": "pool_exhausted: *task's result*",
		"requests":  "pool_starved: *HttpWebRequest.GetResponse*",
		"unclosed":  "pool_exhausted: *4 * wait for a connection*",
		"silent":    "pool_exhausted: *4 * wait for a connection*while 2 wait for a remote reply*",
		"context":   `pool_starved: "ui" waits * for a task that only it can continue*`,
		"scheduler": `pool_starved: "ui" waits * for a task that only it can continue*`,
		"unposted":  "",
		"spare":     "",
		"few":       "", "consumers": "", "services": "",
	}
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		for how, want := range cases {
			t.Run(how, func(t *testing.T) {
				scenario := pool(how)
				if how == "growing" { // which has no instant at which it rests
					scenario.Check = func(core *testbed.Core) error { return allAsleep(t, core.Path) }
				}
				core := mono.Idle(t, scenario).Path
				wantFinding(t, core, want)
				if how == "result" || how == "own" || how == "unclosed" || how == "context" || testbed.Thorough() {
					wantFinding(t, testbed.Pack(t, core), want)
				}
				if how == "result" || how != "growing" && testbed.Thorough() {
					wantFinding(t, fmt.Sprint(mono.Start(t, scenario).Pid), want)
				}
			})
		}
		t.Run("polls", func(t *testing.T) {
			wantFinding(t, fmt.Sprint(mono.Start(t, pool("polls")).Pid), fmt.Sprintf("pool_exhausted: all %d * sleep in Pool.Poll*", limit))
		})
		wantFinding(t, mono.Idle(t, pool("result", "--interpreter", "--debug")).Path, "pool_starved: *Task.Result*")
	})
}

func allAsleep(t *testing.T, core string) error {
	for _, thread := range whole(t, "stacks", core).Threads {
		if thread.Activity == model.ActivityRunning || thread.Activity == model.ActivityBlocked {
			return fmt.Errorf("%s is %s", thread.Label(), thread.Activity)
		}
	}
	return nil
}

// Each instant is judged as a core would be, with no second look.
func TestBusyThreadPoolHasNoFinding(t *testing.T) {
	eachMono(t, func(t *testing.T, mono *testbed.Runtime) {
		target, err := proc.Attach(source.Spec{PID: mono.Start(t, pool("busy")).Pid})
		if err != nil {
			t.Fatal(err)
		}
		defer target.Close()
		instants := 10
		if testbed.Thorough() {
			instants = 60
		}
		for range instants {
			snapshot, err := target.Snapshot(t.Context(), source.Request{Health: true})
			if err != nil {
				t.Fatal(err)
			}
			for _, finding := range findings.Find(findings.Gather(snapshot)) {
				t.Fatalf("%s: %q", finding.Summary, finding.Evidence)
			}
		}
	})
}
