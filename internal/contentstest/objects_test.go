package contentstest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/inspect"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
	"corewalk/internal/testbed"
)

var javaBank, monoBank = testbed.Scenario{Dir: "java/accounts", NoThreadDump: true}, testbed.Scenario{Dir: "csharp/accounts"}

// eachBank runs a test on each form of the two programs. Only ZGC finds no garbage.
func eachBank(t *testing.T, test func(*testing.T, planted)) {
	t.Helper()
	testbed.EachJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		testbed.SkipMiddleJDK(t, jdk)
		t.Parallel()
		dump := jdk.Dump(t, javaBank, "-all")
		t.Run("core", func(t *testing.T) { test(t, planted{path: dump.Core.Path, runtime: jdk}) })
		t.Run("hprof", func(t *testing.T) { test(t, planted{path: dump.Path, runtime: jdk}) })
		if jdk.Major >= 25 {
			t.Run("zgc", func(t *testing.T) { test(t, planted{jdk.Idle(t, javaBank.WithFlags("-XX:+UseZGC")).Path, jdk, true}) })
		}
	})
	t.Run("mono", func(t *testing.T) {
		mono := testbed.Mono(t, "6.8")
		test(t, planted{path: mono.Idle(t, monoBank).Path, runtime: mono})
	})
}

func explorerOf(t *testing.T, p planted) *inspect.Explorer {
	t.Helper()
	target, err := inspect.Open(t.Context(), source.Spec{Path: p.path})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = target.Close() })
	explorer, err := target.Explorer(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return explorer
}

func column(answer *report.HeapObjects, name string) string {
	return strings.Join(report.Each(answer.Objects, func(o report.ListedObject) string { return o.Values[name] + o.Unavailable[name] }), " ")
}

// conditions says for each which of the accounts meet it.
func conditions() map[string]func(id int) bool {
	isWide := func(id int) bool { return id%7 == 0 && id%100 != 0 }
	return map[string]func(int) bool{
		`tier == 3 && owner != "user-6"`:                    func(id int) bool { return id%10 == 6 && id != 6 },
		"tier < 0 && active":                                func(id int) bool { return id%10 < 3 && id%3 == 0 },
		"serial == 1152921504606846976 + 77":                func(id int) bool { return id == 77 },
		"serial % 2 == 1":                                   func(id int) bool { return id%2 == 1 },
		"rate == 0.3 || balance == 0.07":                    func(id int) bool { return id == 3 || id == 7 },
		"balance * 3 <= 0.21":                               func(id int) bool { return id <= 7 },
		"id / 10 == 4":                                      func(id int) bool { return id/10 == 4 },
		`grade == 'B' || grade == "C"`:                      func(id int) bool { return id%4 == 1 || id%4 == 2 },
		`owner == "用户-14" || owner.equals('user-9')`:        func(id int) bool { return id == 14 || id == 9 },
		`owner.startsWith("用户")`:                            isWide,
		`owner.Contains("户-")`:                              isWide,
		`owner.contains("\u3775")`:                          func(int) bool { return false }, // the halves of two characters
		`owner.endsWith("99") && owner.length == 8`:         func(id int) bool { return id%100 == 99 && id > 99 && !isWide(id) },
		`owner.matches("user-.5")`:                          func(id int) bool { return id%10 == 5 && id > 9 && id < 100 && !isWide(id) },
		`owner < "user-11"`:                                 func(id int) bool { return id%100 != 0 && !isWide(id) && fmt.Sprint(id) < "11" },
		"owner == null":                                     func(id int) bool { return id%100 == 0 },
		`state == "FROZEN"`:                                 func(id int) bool { return id%3 == 1 },
		"state != Bank.State.OPEN":                          func(id int) bool { return id%3 != 0 },
		"score > 990":                                       func(id int) bool { return id%4 != 0 && id > 990 },
		"id >= Bank.LIMIT":                                  func(id int) bool { return id >= 900 },
		"parent.id < 10 || id == 500":                       func(id int) bool { return id%2 == 1 && id <= 10 || id == 500 },
		"!(parent.id < 10)":                                 func(id int) bool { return id%2 == 1 && id > 10 },
		"parent == Bank.all[4]":                             func(id int) bool { return id == 5 },
		"items.size() == 4 && items.Count == 4":             func(id int) bool { return id%5 == 4 },
		"items[2].price == 3":                               func(id int) bool { return id%5 >= 3 },
		"items.any(price == this.id)":                       func(id int) bool { return id >= 1 && id <= 4 },
		"!items.isEmpty() && items.all(price < 3)":          func(id int) bool { return id%5 == 1 || id%5 == 2 },
		"items.sum(price) == 6":                             func(id int) bool { return id%5 == 3 },
		"items.count(it.price > 1) == 3":                    func(id int) bool { return id%5 == 4 },
		`tags["rank"] > 900`:                                func(id int) bool { return id%6 == 0 && id > 900 },
		`tags.containsKey("rank")`:                          func(id int) bool { return id%6 == 0 },
		`tags.any(key == "rank" && value < 13)`:             func(id int) bool { return id%6 == 0 && id < 13 },
		"extra instanceof Item && extra.price < 20":         func(id int) bool { return id%5 == 0 && id < 20 },
		"extra.price < 20":                                  func(id int) bool { return id%5 == 0 && id < 20 },
		`opened < "2020-01-01 03:00:01.6"`:                  func(id int) bool { return id <= 3 },
		`opened >= "2020-02-01" && opened != parent.opened`: func(id int) bool { return id >= 744 && id%2 == 1 },
		`key == "00000000-0000-0000-0000-00000000000A"`:     func(id int) bool { return id == 10 },
		`extra.class == "String" && id & 3 == 2`:            func(id int) bool { return id%5 != 0 && id%4 == 2 },
		"extra is String && parent is not null":             func(id int) bool { return id%5 != 0 && id%2 == 1 && id != 417 },
		"retained > 200KB && retained(extra) > 0":           func(id int) bool { return id == 417 },
	}
}

func TestObjectsAreChosenByTheirFields(t *testing.T) {
	t.Parallel()
	eachBank(t, func(t *testing.T, p planted) {
		explorer := explorerOf(t, p)
		for where, holds := range conditions() {
			var want []string
			for id := range 1000 {
				if holds(id) {
					want = append(want, fmt.Sprint(id))
				}
			}
			answer, err := explorer.Objects(t.Context(), inspect.ObjectsQuery{Class: "Account", Where: where, Sort: "id", Show: []string{"id"}, Reverse: true, Limit: 1000})
			if err != nil {
				t.Errorf("%s: %v", where, err)
			} else if got := column(answer, "id"); got != strings.Join(want, " ") || answer.Count != int64(len(want)) || len(answer.Gaps) > 0 {
				t.Errorf("%s: %d match, want %d: %.100s; gaps %v", where, answer.Count, len(want), got, answer.Gaps)
			}
		}
	})
}

func TestObjectsAreSortedAndShown(t *testing.T) {
	t.Parallel()
	eachBank(t, func(t *testing.T, p planted) {
		explorer := explorerOf(t, p)
		ask := func(query inspect.ObjectsQuery) *report.HeapObjects {
			t.Helper()
			answer, err := explorer.Objects(t.Context(), query)
			if err != nil {
				t.Fatalf("%+v: %v", query, err)
			}
			return answer
		}
		for sort, want := range map[string]string{"serial": "999 998", "-balance": "0 1", "retained": "417", "owner": "1 10", "score": "999 998 997 995", "opened": "999 998"} {
			if got := column(ask(inspect.ObjectsQuery{Class: "Account", Show: []string{"id"}, Sort: sort, Limit: len(strings.Fields(want))}), "id"); got != want {
				t.Errorf("by %s come %s, want %s", sort, got, want)
			}
		}
		page := ask(inspect.ObjectsQuery{Class: "bank.account", Where: "parent.id >= 0", Sort: "id", Offset: 3, Limit: 2, Show: []string{`owner, tags["rank"]`, "items.size"}})
		if got := fmt.Sprint(page.Count, page.Undecided, page.OfSubclasses, page.Columns, column(page, "owner"), column(page, "items.size")); got != `500 500 20 [id owner tags["rank"] items.size]"user-993" "user-991"3 1` {
			t.Errorf("the page is %s", got)
		}
		if got := ask(inspect.ObjectsQuery{Class: "Account", Subclasses: true, Where: "tier == 99"}); got.Count != 20 || got.Tested != 1020 {
			t.Errorf("a field that hides another matches in %d of %d", got.Count, got.Tested)
		}
		if got := ask(inspect.ObjectsQuery{Class: "Item", Where: "!reachable && price < 0"}); (got.Count == 1) == p.traced {
			t.Errorf("%d items are garbage", got.Count)
		}
		if got := ask(inspect.ObjectsQuery{Class: "byte[]", Where: "length == 256KB"}); got.Count != 1 {
			t.Errorf("%d arrays have the length", got.Count)
		}
		if got := ask(inspect.ObjectsQuery{Class: "Account", Where: "state == State.CLOSED"}); p.isMono() && got.Count != 333 {
			t.Errorf("%d match where a field has the name of its enum", got.Count)
		}
		if got := ask(inspect.ObjectsQuery{Class: "Bank.*m", Where: "id >= 1010 || price == 995"}); got.Count != 11 {
			t.Errorf("%d objects of the classes that fit a pattern match", got.Count)
		}
		if got := ask(inspect.ObjectsQuery{Class: "Bank.Local"}); got.Tested != 0 {
			t.Errorf("a class with no objects has %d", got.Tested)
		}
	})
}

func TestWrongQueriesAreNamed(t *testing.T) {
	t.Parallel()
	eachBank(t, func(t *testing.T, p planted) {
		explorer := explorerOf(t, p)
		for want, query := range map[string]inspect.ObjectsQuery{
			`--where: column 11: %sAccount has no field "onwer"; did you mean owner?`:   {Where: `id < 0 && onwer == "x"`},
			`--where: column 8: %sAccount has no field "teir"; did you mean tier?`:      {Where: "parent.teir == 1 || id >= 0"},
			`--where: column 11: %sItem has no field "prize"; did you mean price?`:      {Where: "items.any(prize > 1)"},
			`--where: column 7: owner can't be compared with 3%.0s`:                     {Where: "owner == 3"},
			`--where: column 1: id is neither true nor false%.0s`:                       {Where: "id"},
			`--where: column 18: no class "Itme" is loaded; did you mean Item?%.0s`:     {Where: "extra instanceof Itme"},
			`--where: column 1: methods can't be called%.0s`:                            {Where: "getOwner() == null"},
			`--show: column 5: %sAccount has no field "Balance"; did you mean balance`:  {Show: []string{"id, Balance"}, Limit: 3},
			`--sort: column 1: items is not a number, a date or a text to sort by%.0s`:  {Sort: "items"},
			`--where: column 7: %sState has no constant "frozen"; did you mean FROZEN?`: {Where: `state == "frozen"`},
			`--where: column 7: id is no object%.0s`:                                    {Where: "id is int"},
			`--where: column 6: %sAccount has no field "Item"; did you mean items?`:     {Where: "Item != null"},
			`no class "Acount" is loaded; did you mean Account?%.0s`:                    {Class: "Acount"},
		} {
			if query.Class == "" {
				query.Class = "Account"
			}
			want = fmt.Sprintf(want, "Bank.")
			if _, err := explorer.Objects(t.Context(), query); err == nil || !strings.HasPrefix(strings.ReplaceAll(err.Error(), "$", "."), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}

func TestWhatOnlyCSharpHas(t *testing.T) {
	t.Parallel()
	core := testbed.Mono(t, "6.8").Idle(t, monoBank).Path
	explorer := explorerOf(t, planted{path: core})
	for _, c := range []struct {
		class, where string
		want         int64
	}{
		{"Account", `rights == "Read, Write" && rights == "Write | Read"`, 250},
		{"Account", "rights.HasFlag(Rights.Write) && (rights & Rights.Read) == 0", 250},
		{"Account", "score.HasValue && score.Value > 990", 7},
		{"Account", "extra is System.String && state is State", 799},
		{"System.Byte[]", "Length == 256KB", 1},
		{"List<Item>", "Count == 4", 204},
		{"System.Threading.Tasks.Task", "this == Bank.waiting[1]", 1},
		{"<Wait>*", "buffer.Length == 77 && <buffer>__0 != null", 1},
	} {
		if got, err := explorer.Objects(t.Context(), inspect.ObjectsQuery{Class: c.class, Where: c.where}); err != nil || got.Count != c.want {
			t.Errorf("%+v: %+v, %v", c, got, err)
		}
	}
	places := testbed.JSON[report.What](t, "what", core, "Cache<int>.hits", "Bank.Cache<Bank.Item>.hits", "System.String.Empty").Places
	if got := report.Each(places, func(p report.Place) string { return p.Object.Value }); !slices.Equal(got, []string{"1", "2", `""`}) {
		t.Errorf("the static fields are %v", got)
	}
}

func checkWhat(t *testing.T, p planted) {
	t.Helper()
	want := map[string]string{
		"Local.region": `"north"`, "Bank.Local.timeout": "30", "static Bank.LIMIT": "900", "Bank.hits + 1": "42", `Bank.byName["a7"].parent.owner`: `"user-6"`,
		`Bank.firsts["FROZEN"].id`: "1", "Bank.firsts[Bank.State.CLOSED].id": "2", "Bank.premium[0].tier": "99", "Bank.all[0].owner": "null", "Bank.all.length": "1000",
		`Bank.mixed["1"]`: `"text"`, "Bank.mixed['1']": `"char"`, "Bank.byKey[Bank.all[5].key]": `"fifth"`,
	}
	operands := []string{"Bank.all[9]", "Bank.Settings"}
	for expression := range want {
		operands = append(operands, expression)
	}
	places := testbed.JSON[report.What](t, slices.Concat([]string{"what", p.path}, operands)...).Places
	if len(places) != len(operands) || places[0].Kind != model.PlaceObject || places[1].Class == nil || places[1].Class.Statics[0].Value != "30" {
		t.Fatalf("the places are %+v", places)
	}
	for i, place := range places[2:] {
		if operand := operands[2+i]; place.Object.Value != want[operand] {
			t.Errorf("%s is %s, want %s", operand, place.Object.Value, want[operand])
		}
	}
	address := places[0].Address.String()
	places = testbed.JSON[report.What](t, "what", p.path, address+".id", "Bank$Account@"+address+".parent.id", "Bank.all[9] == "+address).Places
	if got := report.Each(places, func(p report.Place) string { return p.Object.Value }); !slices.Equal(got, []string{"9", "8", "true"}) {
		t.Errorf("the paths from an address give %v", got)
	}
}

func TestWhatTakesClassesAndPaths(t *testing.T) {
	t.Parallel()
	eachBank(t, func(t *testing.T, p planted) {
		checkWhat(t, p)
		wrong := map[string]string{"Bank.LIMT": `column 6: Bank has no static field "LIMT"; did you mean LIMIT?`, "Bank.all[0].parent.id": "Bank.all[0].parent is null",
			"Bank.mixed[1]": "keys of several types", "Bank.mixed[49]": "no key equals", `Bank.byName.containsKey("A7")`: `only "a7" is there`,
			"Bank.all.all(score > 0)": "score is null",
		}
		if !p.isMono() {
			wrong["Bank.Unused.limit"] = "its class has not been initialized yet"
		}
		for expression, want := range wrong {
			if got := testbed.Run(t, "what", p.path, expression); got.ExitCode != 1 || !strings.Contains(got.Stderr, want) {
				t.Errorf("%s: exit code %d, %s%s", expression, got.ExitCode, got.Stdout, got.Stderr)
			}
		}
	})
}

func TestQueriesOfRunningProcesses(t *testing.T) {
	t.Parallel()
	jdk, mono := testbed.JDK(t, "25"), testbed.Mono(t, "6.8")
	for _, live := range []planted{{path: fmt.Sprint(jdk.Start(t, javaBank).Pid), runtime: jdk}, {path: fmt.Sprint(mono.Start(t, monoBank).Pid), runtime: mono}} {
		checkWhat(t, live)
		answer := testbed.JSON[report.HeapObjects](t, "heap", "objects", live.path, "Account", "--where", "tier >= 3", "--where", "tier < 4", "--show", "owner", "--sort", "id", "--top", "1")
		if answer.Count != 100 || column(&answer, "owner") != `"user-996"` || answer.Target.Kind != model.TargetProcess || answer.Pauses != 1 {
			t.Errorf("%s: %+v", live.runtime.Name, answer)
		}
	}
}
