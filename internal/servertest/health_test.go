//go:build linux

package servertest

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

var instants = flag.Int("instants", 0, "how often to look at each healthy server, in place of 6, or 500 in a thorough run")

func TestHealthyServers(t *testing.T) {
	looks := 6
	if testbed.Thorough() {
		looks = 500
	}
	looks = cmp.Or(*instants, looks)
	for _, p := range []product{tomcat(), jetty(), zooKeeper()} {
		t.Run(p.name, func(t *testing.T) {
			s := start(t, p)
			idle := max(looks/10, 1)
			for i := range idle {
				s.checkHealth(t, fmt.Sprint("idle-", i), i%2 == 0)
			}
			checkShort(t, s.pid(), p.idleLines)
			s.do(t, "load 8 "+p.traffic)
			random := rand.New(rand.NewPCG(1, 2))
			for i := range looks - 2*idle {
				s.do(t, fmt.Sprint("answered ", 1+random.IntN(200)))
				s.checkHealth(t, fmt.Sprint("load-", i), i%2 == 0)
			}
			s.do(t, "finish")
			for i := range idle {
				s.checkHealth(t, fmt.Sprint("rested-", i), i%2 == 0)
			}
		})
	}
}

// checkHealth looks at the live server, and then at a capture if that is asked for.
func (s *server) checkHealth(t *testing.T, instant string, captured bool) {
	t.Run(instant, func(t *testing.T) {
		checkHealthy(t, s.pid())
		if captured {
			checkHealthy(t, s.capture(t, "healthy-"+instant))
		}
	})
}

func checkHealthy(t *testing.T, target string) {
	t.Helper()
	result := testbed.Run(t, "triage", target, "--format=json")
	var triage report.Triage
	if err := json.Unmarshal([]byte(result.Stdout), &triage); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	if result.ExitCode != 0 || triage.Verdict.Kind != model.VerdictNone || len(triage.Findings) > 0 || len(triage.Gaps) > 0 {
		t.Errorf("%s: exit code %d, %s\nfindings: %+v\ngaps: %+v", target, result.ExitCode, triage.Verdict.Summary, triage.Findings, triage.Gaps)
	}
}

// checkShort wants no stack in the answer, and few lines. It leaves aside the threads that happen to be at work, as a compiler may be.
func checkShort(t *testing.T, target string, most int) {
	t.Helper()
	triage := testbed.JSON[report.Triage](t, "triage", target)
	triage.Threads = slices.DeleteFunc(triage.Threads, func(thread report.Thread) bool {
		return thread.CPUPercent > 0 || !thread.Activity.Waits() || thread.ForRuntime && thread.Duty != model.DutyIdle
	})
	if overview := digest.OverviewOf(&triage); len(overview.Likely) > 0 || len(overview.Others) > most {
		t.Errorf("%d stacks, and these lines, of which %d would do: %+v", len(overview.Likely), most, overview.Others)
	}
}
