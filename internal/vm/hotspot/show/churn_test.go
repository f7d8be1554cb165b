package show_test

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"corewalk/internal/testbed"
)

// TestNoStaleValueAtAnyInstant stops running threads at random, in the middle of bytecodes, compiled
// code and collections. Whatever is shown must be a value that the variable can have.
func TestNoStaleValueAtAnyInstant(t *testing.T) {
	instants := 10
	if testbed.Thorough() {
		instants = 100
	}
	eachSetup(t, func(t *testing.T, jdk *testbed.Runtime, c setup) {
		jvm := jdk.Start(t, testbed.Scenario{Dir: "java/churn", Flags: append(strings.Fields(c.more), c.flags...)})
		shown := 0
		for n := 0; n < instants || shown == 0 && n < 20*instants; n++ {
			count, _ := checkInstant(t, jvm)
			shown += count
		}
		if shown == 0 {
			t.Error("no value was ever shown")
		}
	},
		setup{"21", interpreted, "-XX:+UseSerialGC"},
		setup{"17", c2, "-XX:+UseG1GC"},
		setup{"8", interpreted, "-XX:+UseParallelGC"},
		setup{"25", c1, "-XX:+UseZGC"},
		setup{"26", c2, "-XX:+UseG1GC"},
		setup{"27", c2, "-XX:+UseShenandoahGC"},
		setup{"28", interpreted, "-XX:+UseZGC"},
	)
}

func TestNoReferenceIsFollowedInFullCollection(t *testing.T) {
	jvm := testbed.JDK(t, "17").Start(t, testbed.Scenario{Dir: "java/churn", Args: []string{"collect"}, Flags: []string{"-Xint", "-XX:+UseSerialGC"}})
	const wanted = 5
	for n, met := 0, 0; met < wanted; n++ {
		if n == 100*wanted {
			t.Fatalf("only %d of %d instants were in a full collection", met, n)
		}
		// Of a process that runs, corewalk would wait for a better instant.
		jvm.Signal(t, syscall.SIGSTOP)
		_, result := checkInstant(t, jvm)
		jvm.Signal(t, syscall.SIGCONT)
		time.Sleep(time.Duration(n%7+1) * time.Millisecond)
		if strings.Contains(result.Stdout, "full collection") {
			if met++; result.ExitCode != 3 {
				t.Errorf("exit code %d, want 3 for the gap", result.ExitCode)
			}
		}
	}
}

func checkInstant(t *testing.T, jvm *testbed.Process) (shown int, result testbed.Result) {
	t.Helper()
	var s stacks
	result = testbed.Run(t, "stacks", strconv.Itoa(jvm.Pid), "--locals", "--thread", "first", "--thread", "second", "--format", "json")
	if err := json.Unmarshal([]byte(result.Stdout), &s); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	for _, th := range s.Threads {
		shown += checkChurn(t, th)
	}
	return shown, result
}

var (
	churnName = regexp.MustCompile(`^([a-z]+)(\d+|[A-Z])$`)
	harmless  = regexp.MustCompile(`^dead|no record|being|not saved|full collection`)
)

func checkChurn(t *testing.T, th thread) (shown int) {
	t.Helper()
	for _, f := range th.Frames {
		for _, v := range f.Locals {
			if f.Class != "Churn" {
				continue
			}
			if v.Unavailable != "" {
				if !harmless.MatchString(v.Unavailable) {
					t.Errorf("%s, in %+v", v.Unavailable, f)
				}
				continue
			}
			hint := churnName.FindStringSubmatch(v.Name)[2]
			lowest, notNumber := strconv.ParseFloat(hint, 64)
			value, err := strconv.ParseFloat(v.Value, 64)
			if notNumber != nil && v.Value != `"`+hint+`"` || notNumber == nil && (err != nil || value < lowest || value >= lowest+100) {
				t.Errorf("%s = %s, in %+v", v.Name, v.Value, f)
			}
			shown++
		}
	}
	return shown
}
