package hotspot_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

const stateSecret = "planted-property-secret"

func TestRuntimeStateAgreesWithTheJDKsTools(t *testing.T) {
	scenario := testbed.Scenario{
		Dir: "java/state", Args: []string{stateSecret}, Env: []string{"JAVA_TOOL_OPTIONS=-XX:MaxInlineLevel=7"},
		Flags: []string{"-Xint", "-XX:+UseSerialGC", "-XX:MaxMetaspaceSize=96m", "-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions", "-Ddb.password=" + stateSecret},
	}
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		running := jdk.Start(t, scenario)
		pid := strconv.Itoa(running.Pid)
		flags := running.Jcmd(t, "VM.flags -all")
		state := testbed.JSON[report.RuntimeState](t, "vm", pid)
		if len(state.Gaps) > 0 {
			t.Fatalf("gaps: %+v", state.Gaps)
		}
		requireFlagsAsJcmd(t, state.Flags, flags)
		requireHeapAsJstat(t, &state, jdk.Run(t, running.Dir, "jstat", "-J-XX:TieredStopAtLevel=1", "-gc", pid))

		if space := state.Metadata[0]; space.Limit != 96<<20 || space.Counted == nil || space.Used != nil && (*space.Used < space.Counted.Used || *space.Used > 2*space.Counted.Used) {
			t.Errorf("metaspace: %+v, counted as %+v", space, space.Counted)
		}
		if len(state.Code) != 1 || state.Code[0].Used < 100_000 || state.Code[0].Used > state.Code[0].Limit/10 {
			t.Errorf("code: %+v", state.Code)
		}
		for _, format := range []string{"text", "json"} {
			if strings.Contains(testbed.Run(t, "vm", pid, "--format", format).Stdout, stateSecret) {
				t.Errorf("%s has a password that was not asked for", format)
			}
		}
		properties := testbed.JSON[report.RuntimeState](t, "vm", pid, "--properties").Properties
		if properties["db.password"] != stateSecret || properties["set.later"] != "by the program" || properties["os.name"] != "Linux" {
			t.Errorf("properties: %q", properties)
		}
	})
}

func requireFlagsAsJcmd(t *testing.T, flags []report.Flag, oracle string) {
	t.Helper()
	byName := map[string]report.Flag{}
	for _, flag := range flags {
		byName[flag.Name] = flag
	}
	rows := regexp.MustCompile(`(?m)^ *(\w+) (\w+) +(:?)= (.*?) *\{[^{}]*\}(?: \{(?:command line, )?(.*)\})?$`).FindAllStringSubmatch(oracle, -1)
	if len(rows) < 500 || len(rows) != len(flags) {
		t.Errorf("%d flags, and jcmd has %d", len(flags), len(rows))
	}
	for _, row := range rows {
		kind, flag, isSet, value, origin := row[1], byName[row[2]], row[3] != "", row[4], row[5]
		if number, err := strconv.ParseFloat(flag.Value, 64); kind == "double" && err == nil {
			flag.Value = fmt.Sprintf("%f", number)
		}
		sameOrigin := strings.ReplaceAll(origin, " ", "_") == string(flag.Origin)
		if origin == "" { // JDK 8 says only whether it was set
			sameOrigin = isSet == (flag.Origin != report.OriginDefault)
		}
		if flag.Type != kind || flag.Value != value || !sameOrigin {
			t.Errorf("%+v, but jcmd says %s", flag, row[0])
		}
	}
	if flag := byName["HeapDumpPath"]; flag.Value != "dumps" || flag.Origin != report.OriginManagement {
		t.Errorf("%+v", flag)
	}
}

func requireHeapAsJstat(t *testing.T, state *report.RuntimeState, oracle string) {
	t.Helper()
	fields := strings.Fields(regexp.MustCompile(`(?s)S0C.*`).FindString(oracle))
	column := func(name string) float64 {
		value, _ := strconv.ParseFloat(fields[len(fields)/2+slices.Index(fields, name)], 64)
		return value
	}
	if len(state.Spaces) != 4 || len(state.Generations) != 2 || len(state.Collections.Kinds) != 2 {
		t.Fatalf("%+v, %+v, %+v", state.Spaces, state.Generations, state.Collections)
	}
	kB := func(bytes int64) float64 { return float64(bytes) / 1024 }
	eden, old, young, full := state.Spaces[0], state.Spaces[3], state.Collections.Kinds[0], state.Collections.Kinds[1]
	for name, got := range map[string]float64{
		"EC": kB(eden.Capacity), "OC": kB(old.Capacity), "OU": kB(old.Used), "MU": kB(state.Metadata[0].Counted.Used), "MC": kB(state.Metadata[0].Counted.Committed),
		"YGC": float64(young.Count), "FGC": float64(full.Count), "FGCT": full.Seconds,
	} {
		// jstat rounds sizes to a tenth, and times to a thousandth.
		if math.Abs(got-column(name)) > map[bool]float64{true: 0.001, false: 0.1}[name == "FGCT"] {
			t.Errorf("%s is %v, and jstat says:\n%s", name, got, oracle)
		}
	}
	if state.Generations[1].Used != old.Used || old.Used < 10_000_000 || state.Collections.LastCause != "System.gc()" || full.Count < 2 {
		t.Errorf("%+v, %+v, %+v", old, state.Generations[1], state.Collections)
	}
}

// checkSpaces is for a JVM under any collector.
func checkSpaces(t *testing.T, target string) {
	t.Helper()
	state := testbed.JSON[report.RuntimeState](t, "vm", target)
	var used int64
	for _, space := range state.Spaces {
		if used += space.Used; space.Capacity != 0 && space.Capacity < space.Used {
			t.Errorf("%+v", space)
		}
	}
	if used == 0 || used != state.Program.Heap.Used || len(state.Gaps) > 0 {
		t.Errorf("%+v of %+v, with gaps %+v", state.Spaces, state.Program.Heap, state.Gaps)
	}
}

// checkSafepointMutex is for a JVM that is stalled on its way to a safepoint.
func checkSafepointMutex(t *testing.T, target string) {
	t.Helper()
	held := testbed.JSON[report.RuntimeState](t, "vm", target).Mutexes
	i := slices.IndexFunc(held, func(m report.RuntimeMutex) bool { return m.Name == "Threads_lock" })
	if i < 0 || held[i].Owner == nil || held[i].Owner.Name != "VM Thread" {
		t.Errorf("mutexes: %+v", held)
	}
}
