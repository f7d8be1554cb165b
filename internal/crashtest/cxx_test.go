package crashtest

import (
	"maps"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

const (
	fullShelf   = `unhandled std::invalid_argument "shelf 41 is full"`
	inStandard  = fullShelf + ` in standard (throws.cc:{standard})`
	withLibrary = " -shared -fPIC -o built throws.cc"
)

var cxxDeaths = map[string]death{
	"standard":        {model.CauseException, inStandard},
	"lengthy":         {model.CauseException, `unhandled std::logic_error "first line xxx…" in lengthy (…)`},
	"derived":         {model.CauseException, `unhandled depot::Refused "shelf 41 is locked" in derived (…)`},
	"described":       {model.CauseException, `unhandled depot::Described "shelf 41 is out of the picker's reach" in described (…)`},
	"brief":           {model.CauseException, `unhandled depot::Described "bare" in brief (…)`},
	"literal":         {model.CauseException, `unhandled depot::Closed "the depot is closed" in literal (…)`},
	"computed":        {model.CauseException, `unhandled depot::Computed in computed (…)`},
	"plain":           {model.CauseException, `unhandled depot::Plain in plain (…)`},
	"from_system":     {model.CauseException, `unhandled std::system_error "open stock.db: No such file or directory" in from_system (…)`},
	"number":          {model.CauseException, `unhandled int -41 in number (…)`},
	"pointer":         {model.CauseException, `unhandled char const* "no stock" in pointer (…)`},
	"string":          {model.CauseException, `unhandled std::string "shelf 41 is counted as a string" in string (…)`},
	"allocation":      {model.CauseOutOfMemory, `out of memory (unhandled std::bad_alloc) in allocation (…)`},
	"in_library":      {model.CauseException, `unhandled std::out_of_range "vector…" in in_library (throws.cc:{in_library})`},
	"promised":        {model.CauseException, inStandard},
	"unwound":         {model.CauseException, fullShelf + `, unwound to tidy (…)`},
	"guarded":         {model.CauseException, `…std::invalid_argument "shelf 41 is full"… selective (…)`},
	"destructor":      {model.CauseException, inStandard},
	"on_thread":       {model.CauseException, inStandard},
	"again":           {model.CauseException, fullShelf + `, rethrown in again (…)`},
	"carried":         {model.CauseException, fullShelf + `, rethrown in carried (…)`},
	"own_handler":     {model.CauseException, inStandard},
	"joinable":        {model.CauseAbort, `std::thread destroyed without join or detach in joinable (…)`},
	"terminates":      {model.CauseAbort, `std::terminate with no exception in terminates (…)`},
	"pure":            {model.CauseAbort, `pure virtual call, on an object that is being built or destroyed, in measure (…)`},
	"aborts":          {model.CauseAbort, `abort in aborts (…)`},
	"aborts_in_catch": {model.CauseAbort, `abort in aborts_in_catch (…)`},
}

func buildThrows(t *testing.T) string {
	t.Helper()
	testbed.Tool(t, "g++", "g++")
	return buildFatal(t, "g++ -g"+withLibrary)
}

func TestCxxTerminate(t *testing.T) {
	t.Parallel()
	library := buildThrows(t)
	wantDeaths(t, testbed.Native(t), library, cxxDeaths)
	onHosts(t, func(t *testing.T, rt *testbed.Runtime) { wantDeaths(t, rt, library, cxxDeaths, "standard") })
}

func TestCxxMessageIsWholeBesideTheSummary(t *testing.T) {
	t.Parallel()
	verdict := triage(t, testbed.Native(t).Crash(t, loading(buildThrows(t), "lengthy"))).Verdict
	if want := "std::logic_error: first line\n" + strings.Repeat("x", 300) + " end"; verdict.Assertion != want || len(verdict.Summary) > 200 {
		t.Errorf("got %q\nand %q", verdict.Assertion, verdict.Summary)
	}
}

func TestCxxInLiveProcessAndFromGDB(t *testing.T) {
	t.Parallel()
	running := testbed.Native(t).Start(t, loading(buildThrows(t), "stuck"))
	cxxDeaths["standard"].check(t, testbed.JSON[report.Triage](t, strconv.Itoa(running.Pid)), "")
	cxxDeaths["standard"].check(t, triage(t, running.Gcore(t)), "")
}

// Only the functions that the library exports have names.
func TestCxxRuntimeLinkedInAndStripped(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "g++", "g++")
	library := buildFatal(t, "g++ -O1 -s -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL"+withLibrary)
	wantDeaths(t, testbed.Native(t), library, map[string]death{
		"standard":        {model.CauseException, fullShelf + ` in standard (built)`},
		"described":       cxxDeaths["described"],
		"own_handler":     {model.CauseException, fullShelf + ` in standard (built)`},
		"carried":         {model.CauseException, fullShelf + ` in built+…`},
		"terminates":      cxxDeaths["terminates"],
		"aborts_in_catch": {model.CauseAbort, `abort in …`},
	})
}

func TestCxxOfLLVM(t *testing.T) {
	t.Parallel()
	if !testbed.Thorough() {
		t.Skip("Clang is large")
	}
	testbed.Tool(t, "libc++-dev", "/usr/lib/x86_64-linux-gnu/libc++.so")
	testbed.Tool(t, "libc++abi-dev", "/usr/lib/x86_64-linux-gnu/libc++abi.so")
	deaths := maps.Clone(cxxDeaths)
	for way, stopped := range map[string]string{"promised": "promised", "unwound": "unwound", "destructor": "Flushing::~Flushing"} {
		deaths[way] = death{model.CauseException, fullShelf + ", unwound to " + stopped + " (…)"}
	}
	wantDeaths(t, testbed.Native(t), buildFatal(t, testbed.Tool(t, "clang", "clang++")+" -stdlib=libc++ -g"+withLibrary), deaths)
}
