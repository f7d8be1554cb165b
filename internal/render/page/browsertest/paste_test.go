package browsertest

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// finds returns the sorted names of the threads that each query finds. It asks the search itself, since there are hundreds.
func (b tab) finds(queries ...string) [][]string {
	b.Helper()
	return evaluate[[][]string](b, "["+strings.Join(report.Each(queries, quote), ",")+`].map((query) => threadSearch.find(query).threads.map(({ member }) => member.name ?? "").sort())`)
}

func (b tab) findsEach(wanted map[string][]string) {
	b.Helper()
	queries := slices.Sorted(maps.Keys(wanted))
	for i, got := range b.finds(queries...) {
		if want := slices.Compact(slices.Sorted(slices.Values(wanted[queries[i]]))); !slices.Equal(got, want) {
			b.Errorf("%s\nfinds %q, want %q", queries[i], got, want)
		}
	}
}

var dumpedThread = regexp.MustCompile(`(?m)^"(.*)"(.*)\n((?:[ \t]+\S.*\n)*)`)

// testPastedJstack pastes each line and each thread of the JVM's own dump, and wants the threads that have it there.
func testPastedJstack(browser *browser, t *testing.T) {
	versions := []string{"17"}
	if testbed.Thorough() {
		versions = []string{"8", "11", "17", "21", "25"}
	}
	address := regexp.MustCompile(`<0x\w+>`)
	for _, version := range versions {
		core := testbed.JDK(t, version).Idle(t, testbed.Scenario{Dir: "java/incident"})
		dump, _, _ := strings.Cut(core.ThreadDump, "Found one Java-level deadlock")
		wanted, users := map[string][]string{}, map[string][]string{}
		for _, thread := range dumpedThread.FindAllStringSubmatch(dump, -1) {
			name, lines := thread[1], thread[3]
			if !strings.Contains(lines, "\tat ") { // the JVM's own threads come and go
				continue
			}
			wanted[thread[0]], wanted[`"`+name+`"`+thread[2]] = []string{name}, []string{name}
			for _, several := range []string{lines, strings.ReplaceAll(lines, "\n", "\r\n"), strings.ReplaceAll(lines, "\n", " ")} {
				wanted[several] = append(wanted[several], name)
			}
			for line := range strings.Lines(lines) {
				if !strings.Contains(line, "RUNNABLE") && !strings.Contains(line, "no object reference") {
					wanted[line] = append(wanted[line], name)
				}
				users[address.FindString(line)] = append(users[address.FindString(line)], name)
			}
		}
		ledger := regexp.MustCompile(`(<\w+>) \(a \S+ReentrantLock`).FindStringSubmatch(dump)[1]
		users[ledger] = append(users[ledger], "auditor")
		for query := range wanted {
			if lock := address.FindString(query); lock != "" && strings.HasPrefix(query, "\t- ") {
				wanted[query] = users[lock]
			}
		}
		if len(wanted) < 100 {
			t.Fatalf("only %d things to paste in:\n%s", len(wanted), dump)
		}
		b := reportOf(browser, t, core.Path)
		b.findsEach(wanted)

		b.paste("#search", "   java.lang.Thread.State: BLOCKED (on object monitor)\r\n"+regexp.MustCompile(`\tat Bank.balance.*`).FindString(dump)+"\r\n")
		b.shows("#matches, #groups .hit", "5 threads in 1 group", "Bank.balance")
		b.paste("#search", core.ThreadDump)
		b.shows("#groups .title", "transfer-1", "auditor")
	}
}

// testPastedMonoDump is the same for Mono, whose dump tells apart more than a page does: each must find at least its own thread.
func testPastedMonoDump(browser *browser, t *testing.T) {
	core := testbed.Mono(t, "6.8").Idle(t, testbed.Scenario{Dir: "csharp/frames", Symbols: testbed.MDB, Flags: []string{"--debug"}, Script: `mkdir hidden; mv plugin.dll hidden/assembly
		for f in plugin.dll.mdb plugin.pdb; do if [ -e $f ]; then mv $f hidden/${f##*.}; fi; done; touch hidden/mdb`})
	b := reportOf(browser, t, core.Path)
	threads := dumpedThread.FindAllStringSubmatch(core.ThreadDump, -1)
	if len(threads) < 11 {
		t.Fatalf("only %d threads in:\n%s", len(threads), core.ThreadDump)
	}
	for _, thread := range threads {
		name := strings.TrimPrefix(thread[1], "<unnamed thread>")
		if thread[3] == "" {
			continue
		}
		b.findsEach(map[string][]string{thread[0]: {name}, thread[3]: {name}})
		lines := slices.Collect(strings.Lines(thread[3]))
		for i, found := range b.finds(lines...) {
			if !slices.Contains(found, name) {
				t.Errorf("%s finds %q, and not %q", lines[i], found, name)
			}
		}
	}
	b.findsEach(map[string][]string{ // as an exception's trace has them
		"  at Acme.Box`1+Lid[T].Open[U] (T a, U b, System.Int32[][] c, System.Double& d) [0x00001] in <a855>:0 ": {"generic", "struct"},
		"  at Acme.Slow..cctor () [0x00001] in <a855>:0":                                                         {"initializer"},
		"  at Acme.Slow:.cctor () <0x0001b>":                                                                     {"initializer"},
	})
}

// testPastedVariants has the spellings of logs and other tools, and lines that fit no thread.
func testPastedVariants(browser *browser, t *testing.T) {
	page := samplePage()
	page.Triage.Threads = page.Triage.Threads[:1]
	sleep := call("java.lang.Thread", "sleep", 0)
	sleep.NativeMethod = true
	for name, frames := range map[string][]report.Frame{"sleeper": {sleep, call("a.b.Job", "run", 3)}, "parker": {call("a.b.Job", "run", 31)}, "timer": {call("a.b.Job", "runLater", 40)}} {
		addThread(page, name, frames...)
		thread := &page.Triage.Threads[len(page.Triage.Threads)-1]
		if thread.RuntimeState = "WAITING (parking)"; name != "parker" {
			thread.State, thread.RuntimeState = model.StateTimedWaiting, map[string]string{"sleeper": "TIMED_WAITING (sleeping)", "timer": "TIMED_WAITING (parking)"}[name]
		}
	}
	b := open(browser, t, written(t, page))
	b.findsEach(map[string][]string{
		"at java.base@17/java.lang.Thread.sleep(Native Method)":       {"sleeper"},
		"java.lang.Thread.sleep(java.base@17.0.2/Native Method)":      {"sleeper"},
		"java.base/java.lang.Thread.sleep":                            {"sleeper"},
		"at app//a.b.Job.run(Source.java:3)":                          {"sleeper"},
		"\u00a0\u00a0at a.b.Job.run(Source.java:31) ~[app.jar:1.0]":   {"parker"},
		"at a.b.Job.run(Unknown Source)":                              {"parker", "sleeper"},
		"at a.b.Job.run(Source.java:99)":                              {"parker", "sleeper"},
		"at a.b.Job.ru(Source.java:3)":                                nil,
		"at a.b.Job.ru":                                               {"parker", "sleeper", "timer"},
		"Source.java:3":                                               {"sleeper"},
		"java.lang.Thread.State: TIMED_WAITING (parking)":             {"timer"},
		"TIMED_WAITING":                                               {"sleeper", "timer"},
		"WAITING":                                                     {"parker"},
		"waiting (parking)":                                           {"parker"},
		"waiting":                                                     {"parker", "sleeper", "timer"},
		"waiting on condition":                                        {"parker", "sleeper", "timer"},
		"RUNNABLE":                                                    {"main"},
		`  which is held by "parker"`:                                 {"parker"},
		"nid=4712":                                                    {"main"},
		`"main" #1 [4712] prio=5 os_prio=0 nid=4712 runnable`:         {"main"},
		`"other" #1 prio=5 os_prio=0 nid=0x1268 runnable`:             nil,
		"\"parker\"\n\"timer\"":                                       {"parker", "timer"},
		"at a.b.Gone.run(Gone.java:1)\nat a.b.Job.run(Source.java:3)": nil,
		"a.b.Failure: too late\n\tat a.b.Job.run(Source.java:3)\n\t... 5 more": {"sleeper"},
	})
	b.paste("#search", "a.b.Failure: too late\nat a.b.Job.run(Source.java:99)")
	b.shows("#notices", "Left out, since no thread has it: a.b.Failure: too late", "No thread is at line 99 of a.b.Job.run")
	b.paste("#search", strings.Repeat("\"timer\"\n", 20_000))
	b.shows("#notices", "Only the first 100,000 characters")
}
