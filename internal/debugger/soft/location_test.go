package soft

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/debugger/sdb"
)

func sampleMethods() []*candidate {
	method := func(owner []string, name, file string, line int, params ...string) *candidate {
		c := &candidate{owner: cil.TypePath{Namespace: "Acme.Store", Names: owner}, name: name, params: func() []string { return params }}
		if c.code.Size = 10; line > 0 {
			c.code.Points = []sdb.Point{{Offset: 0, File: file, Line: line}, {Offset: 3, File: file, Line: line + 2}, {Offset: 5, File: file, Line: line + 2}}
		}
		return c
	}
	const shop, cart = `C:\src\Web\Shop.cs`, "/src/Cart.cs"
	return []*candidate{
		method([]string{"Shop"}, "Add", shop, 10, "int", "int"),
		method([]string{"Shop"}, "Add", shop, 20, "List<string>", "out int[,]"),
		method([]string{"Shop"}, ".ctor", shop, 30),
		method([]string{"Shop"}, "get_Name", shop, 40),
		method([]string{"Shop"}, "System.IDisposable.Dispose", shop, 50),
		method([]string{"Shop"}, "Pay", "", 0, "int"),
		method([]string{"Shop", "<Pay>d__3"}, "MoveNext", shop, 60),
		method([]string{"Shop"}, "<Add>g__Round|1_0", shop, 22),
		method([]string{"Shop", "Cart`1"}, "Add", cart, 110),
	}
}

func TestLocations(t *testing.T) {
	for text, want := range map[string][]int{
		"Add": {10, 20, 110}, "Shop.Add": {10, 20}, "Acme.Store.Shop::Add": {10, 20}, "Store.Shop:Add": {10, 20}, "Acme.Shop.Add": nil, "dd": nil,
		"Shop.Cart<T>.Add": {110}, "Shop+Cart`1.Add": {110}, "Shop/Cart.Add": {110},
		"Add(int,int)": {10}, "Add (System.Int32 a, Int32 b)": {10}, "Add()": {110},
		"Add(System.Collections.Generic.List<System.String>, out int[,] grid)": {20},
		"Shop..ctor": {30}, "Shop.Shop": {30}, "Shop.Name": {40}, "Shop.Dispose": {50}, "Round": {22},
		"Shop.Pay": {60}, "Shop.Pay(int)": {0},
		"Shop.cs:10": {10}, "shop.CS : 11": {12}, "Web/Shop.cs:22": {22, 22}, `"C:\src\Web\Shop.cs":1`: {10},
		"Shop.cs:63": nil, "Other/Shop.cs:10": nil, "hop.cs:10": nil,
	} {
		location, err := ParseLocation(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		}
		var got []int
		for _, site := range location.sites(sampleMethods()) {
			got = append(got, site.point.Line)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s means lines %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"", "Shop.cs", "Shop.cs:0", ":4", "Shop.Add(int", "Shop.", "two words", "*0x10", "12abc"} {
		if _, err := ParseLocation(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestAnEditorsFileThatWasBuiltElsewhere(t *testing.T) {
	for namespace, want := range map[string]int{"Acme.Store": 1, "Acme.Admin": 0} {
		path := filepath.Join(t.TempDir(), "Shop.cs")
		if err := os.WriteFile(path, []byte("namespace "+namespace+" {\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if sites := (Location{file: path, line: 10}).sites(sampleMethods()); len(sites) != want {
			t.Errorf("a Shop.cs of %s has %d sites, want %d", namespace, len(sites), want)
		}
	}
}

func FuzzLocation(f *testing.F) {
	for _, seed := range []string{"Shop.cs:10", "Shop+Cart<T>::Add(out int[,] a, List<int>)", "Shop..ctor"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if location, err := ParseLocation(text); err == nil && len(location.sites(sampleMethods())) > len(sampleMethods()) {
			t.Errorf("%q has two sites in one method", text)
		}
	})
}

func TestHitConditions(t *testing.T) {
	for text, want := range map[string][]int{"": {1, 2, 3, 4}, "3": {3}, "==3": {3}, " >= 3": {3, 4}, ">3": {4}, "<3": {1, 2}, "<=1": {1}, "% 2": {2, 4}} {
		stopsAt, err := parseHitCondition(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.DeleteFunc([]int{1, 2, 3, 4}, func(hits int) bool { return !stopsAt(hits) }); !slices.Equal(got, want) {
			t.Errorf("%q stops at %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"0", "%0", "-1", "often", "3 4"} {
		if _, err := parseHitCondition(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
