package hotspot_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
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
		// Only where libjvm is stripped is the present use not known.
		if symbols := testbed.Run(t, "what", pid, "Universe::_collectedHeap"); (symbols.ExitCode == 0) != (state.Metadata[0].Used != nil) {
			t.Errorf("metaspace: %+v, and of libjvm's symbols: %s%s", state.Metadata[0], symbols.Stdout, symbols.Stderr)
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
			sameOrigin = isSet == (flag.Origin != model.FlagDefault)
		}
		if flag.Type != kind || flag.Value != value || !sameOrigin {
			t.Errorf("%+v, but jcmd says %s", flag, row[0])
		}
	}
	if flag := byName["HeapDumpPath"]; flag.Value != "dumps" || flag.Origin != model.FlagManagement {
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

// spacesUnder returns the state of a JVM that has objects in each space, its spaces by name, and the numbers that
// a pattern finds in the JVM's own account.
func spacesUnder(t *testing.T, jdk *testbed.Runtime, pattern string, flags ...string) (state report.RuntimeState, spaces map[string]report.HeapSpace, numbers []int) {
	t.Helper()
	running := jdk.Start(t, testbed.Scenario{Dir: "java/state", Flags: append(flags, "-Xint", "-Xmx64m", "-Dyoung=true")})
	oracle := running.Jcmd(t, "GC.heap_info")
	match := regexp.MustCompile(pattern).FindStringSubmatch(oracle)
	if match == nil {
		t.Fatalf("jcmd says:\n%s", oracle)
	}
	for _, text := range match[1:] {
		number, _ := strconv.Atoi(text)
		numbers = append(numbers, number)
	}
	state, spaces = testbed.JSON[report.RuntimeState](t, "vm", strconv.Itoa(running.Pid)), map[string]report.HeapSpace{}
	for _, space := range state.Spaces {
		spaces[space.Name] = space
	}
	return state, spaces, numbers
}

func TestKindsOfG1Regions(t *testing.T) {
	versions := []string{"8", "17"}
	if testbed.Thorough() {
		versions = append(versions, "9")
	}
	for _, version := range versions {
		t.Run("jdk-"+version, func(t *testing.T) {
			_, got, want := spacesUnder(t, testbed.JDK(t, version), `(\d+) young \(\d+K\), (\d+) survivors`, "-XX:+UseG1GC", "-XX:G1HeapRegionSize=1m")
			young, survivors := want[0], want[1]
			if got["survivor"].Regions != survivors || survivors == 0 || got["eden"].Regions != young-survivors || got["humongous"].Regions != 4 || got["old"].Used < 10_000_000 {
				t.Errorf("%+v, and jcmd has %d young regions with %d of survivors", got, young, survivors)
			}
		})
	}
}

func TestSpacesOfCMS(t *testing.T) {
	_, got, want := spacesUnder(t, testbed.JDK(t, "8"), `(?s)eden space (\d+)K.*mark-sweep generation total (\d+)K, used (\d+)K`, "-XX:+UseConcMarkSweepGC")
	if kB := []int{int(got["eden"].Capacity >> 10), int(got["old"].Capacity >> 10), int(got["old"].Used >> 10)}; !slices.Equal(kB, want) || got["from"].Used == 0 {
		t.Errorf("%+v, and jcmd has %v", got, want)
	}
}

func TestRegionsAndPhasesOfShenandoah(t *testing.T) {
	state, got, want := spacesUnder(t, testbed.JDK(t, "17"), `\d+ x (\d+) ?K regions`, "-XX:+UseShenandoahGC")
	if all := got["all"]; state.RegionSize != int64(want[0])<<10 || int64(all.Regions)*state.RegionSize < all.Used {
		t.Errorf("%+v in regions of %d bytes, and jcmd has %d kB", all, state.RegionSize, want[0])
	}
	for _, kind := range state.Collections.Kinds {
		if strings.Contains(kind.Name, "full") && kind.Count > 0 {
			t.Errorf("%+v, though every cycle was concurrent", kind)
		}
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
