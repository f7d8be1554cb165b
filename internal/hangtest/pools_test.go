package hangtest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// inEachForm runs a test on a scenario's core, on a pack of that, and on its running process.
func inEachForm(t *testing.T, runtime *testbed.Runtime, s testbed.Scenario, test func(t *testing.T, triage report.Triage)) {
	t.Helper()
	core := runtime.Idle(t, s).Path
	t.Run("core", func(t *testing.T) { test(t, testbed.JSON[report.Triage](t, core)) })
	t.Run("pack", func(t *testing.T) { test(t, testbed.JSON[report.Triage](t, testbed.Pack(t, core))) })
	t.Run("live", func(t *testing.T) { test(t, testbed.JSON[report.Triage](t, strconv.Itoa(runtime.Start(t, s).Pid))) })
}

func TestPoolsThatAreExhaustedOrStarved(t *testing.T) {
	t.Parallel()
	s := testbed.Scenario{Dir: "java/pools", Args: []string{"stuck"}, NoThreadDump: true}
	const starved = "wait in Pools.lambda for tasks that only their own pool can run"
	want := []string{
		`pool_exhausted: all 6 "connection-*" threads wait for a connection in Pools.borrowConnection, and 9 tasks are queued`,
		`pool_exhausted: all 5 "growing-*" threads wait for a connection in Pools.borrowConnection`,
		`pool_exhausted: 5 of 7 "spare-*" threads wait for a connection in Pools.borrowConnection`,
		`pool_exhausted: all 3 "permit-*" threads wait for a semaphore's permit in Pools.lambda, and 4 tasks are queued`,
		`pool_exhausted: all 4 "remote-*" threads wait for a remote reply in Pools.callRemote, and 2 tasks are queued`,
		`pool_exhausted: all 4 "crew-*" threads wait for a remote reply in Pools.callRemote, and 3 tasks are queued`,
		`pool_exhausted: all 4 "forked-*" threads wait for a remote reply in Pools.callRemote, and 6 tasks are queued`,
		`pool_exhausted: all 2 "slot-*" threads wait in Pools.awaitSlot, and 1 task is queued`,
		`pool_exhausted: all 3 "outside-*" threads wait for another task's result in Pools.lambda, and 5 tasks are queued`,
		`pool_exhausted: all 3 "gate-*" threads wait for a signal from another thread in Pools.lambda, and 2 tasks are queued`,
		`pool_exhausted: all 2 "sleeper-*" threads sleep in Pools.lambda, and 7 tasks are queued`,
		`pool_exhausted: 4 of 8 "holder-*" threads wait for a semaphore's permit in Pools.lambda, while 4 sleep in Pools.lambda`,
		`pool_exhausted: all 4 "events-*" threads wait for a remote reply in Pools.callRemote`,
		`pool_starved: all 3 "future-*" threads ` + starved + `, and 4 tasks are queued`,
		`pool_starved: all 2 "stage-*" threads ` + starved + `, and 2 tasks are queued`,
		`pool_starved: all 2 "all-*" threads ` + starved + `, and 6 tasks are queued`,
		`pool_starved: all 2 "latch-*" threads ` + starved + `, and 2 tasks are queued`,
		`pool_starved: all 2 "any-*" threads ` + starved + `, and 2 tasks are queued`,
		`pool_starved: "single-1" waits in Pools.lambda for a task that only its own pool can run, and 1 task is queued`,
	}
	slices.Sort(want)
	lambda := regexp.MustCompile(`lambda[$\w]+ \(Pools.java:\d+\)`)
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		s := s
		if jdk.Major == 11 || jdk.Major == 25 { // compiled frames keep fewer values
			s.Flags = []string{"-Xcomp", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Pools*::*", "-XX:CompileCommand=compileonly,java.util.concurrent.*::run*"}
		}
		inEachForm(t, jdk, s, func(t *testing.T, triage report.Triage) {
			var got []string
			for _, finding := range triage.Findings {
				got = append(got, fmt.Sprintf("%s: %s", finding.Kind, lambda.ReplaceAllString(finding.Summary, "lambda")))
				for prefix, mark := range map[string]string{"connection-": "borrow", "crew-": "remote", "slot-": "slot", "future-": "future"} {
					if strings.HasPrefix(finding.Threads[0], prefix) && (finding.Frame == nil || finding.Frame.Line != s.Line(t, mark)) {
						t.Errorf("%s: the frame is %+v", finding.Summary, finding.Frame)
					}
				}
			}
			if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
				t.Fatalf("findings (-want +got):\n%s", diff)
			}
			if verdict := triage.Verdict; verdict.Kind != model.VerdictNone || !strings.HasPrefix(verdict.Summary, triage.Findings[0].Summary) || len(triage.Gaps) > 0 {
				t.Errorf("verdict %+v, gaps %+v", verdict, triage.Gaps)
			}
		})
	})
}

func TestPoolsThatOnlyLookStuck(t *testing.T) {
	t.Parallel()
	s := testbed.Scenario{Dir: "java/pools", Args: []string{"healthy"}, NoThreadDump: true}
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk, "17")
		inEachForm(t, jdk, s, func(t *testing.T, triage report.Triage) {
			if triage.Verdict.Kind != model.VerdictNone || len(triage.Findings) > 0 || len(triage.Gaps) > 0 {
				t.Errorf("verdict %+v, findings %+v, gaps %+v", triage.Verdict, triage.Findings, triage.Gaps)
			}
			if len(triage.Verdict.HeldUp) == 0 || !strings.Contains(triage.Verdict.Summary, " threads wait") {
				t.Errorf("no remark on the threads that are held up: %+v", triage.Verdict)
			}
		})
	})
}

// A worker may be between two sleeps, so their number is left open.
func TestPoolThatPollsForConnections(t *testing.T) {
	t.Parallel()
	s := testbed.Scenario{Dir: "java/pools", Args: []string{"polling"}}
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		wantLines(t, testbed.Run(t, strconv.Itoa(jdk.Start(t, s).Pid)),
			`Pool exhausted: .* "poller-\*" threads wait for a connection in Pools.leaseConnection, .*and 3 tasks are queued`)
	})
}

func TestPoolWhoseWaitsForConnectionsTimeOut(t *testing.T) {
	t.Parallel()
	running := testbed.JDK(t, "17").Start(t, testbed.Scenario{Dir: "java/pools", Args: []string{"timeouts"}})
	wantLines(t, testbed.Run(t, strconv.Itoa(running.Pid)), `Pool exhausted: .* "impatient-\*" threads wait for a connection in Pools.getConnection, .*`)
}

func TestWorkerThatGetsOnHidesNoLeak(t *testing.T) {
	t.Parallel()
	running := testbed.JDK(t, "17").Start(t, testbed.Scenario{Dir: "java/pools", Args: []string{"bystander"}})
	wantLines(t, testbed.Run(t, strconv.Itoa(running.Pid)), `Pool exhausted: 6 of 7 "mixed-\*" threads wait for a connection in Pools.borrowConnection.*`)
}
