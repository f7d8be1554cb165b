package view

import (
	"maps"
	"strings"
	"testing"
)

func TestInterpret(t *testing.T) {
	type args = map[Key]string
	for query, want := range map[string]args{
		`Shop.CACHE["a where b"].owner`: nil,
		`Shop.where`:                    nil,
		`finder.next`:                   nil,
		`find "order 7"`:                {KeyText: "order 7"},
		`find it's where`:               {KeyText: "it's where"},
		`Cart where`:                    {KeyClass: "Cart"},
		`byte[] sort length`:            {KeyClass: "byte[]", KeyOrder: "length"},
		`Cart where a == " show " show a, b sort -b`:      {KeyClass: "Cart", KeyWhere: `a == " show "`, KeyShow: "a, b", KeyOrder: "-b"},
		`Cart where a && sort == 1 show b, show`:          {KeyClass: "Cart", KeyWhere: "a && sort == 1", KeyShow: "b, show"},
		`Cart where a > sort && b`:                        {KeyClass: "Cart", KeyWhere: "a > sort && b"},
		`Cart where 'a' == b || c == 'd'`:                 {KeyClass: "Cart", KeyWhere: "'a' == b || c == 'd'"},
		`Cart --subclasses --where 'a > 1' --show=b`:      {KeyClass: "Cart", KeySubclasses: "1", KeyWhere: "a > 1", KeyShow: "b"},
		`Cart --where "a || b" where c --show a --show b`: {KeyClass: "Cart", KeyWhere: "(a || b) && (c)", KeyShow: "a, b"},
		`a.b.* SORT retained --reverse --top=3`:           {KeyClass: "a.b.*", KeyOrder: "retained", KeyReverse: "1", KeyTop: "3"},
		`a.Cart$Item[] 0x7f10`:                            {KeyAddress: "0x7f10"},
		`Map<int, string> 0x7f10`:                         {KeyAddress: "0x7f10"},
		`class a.Cart 0x7f10`:                             {KeyAddress: "0x7f10"},
		`static Shop.CACHE`:                               {KeyQuery: "Shop.CACHE"},
		`Shop.A + 0x10`:                                   nil,
		`Shop.A> 0x10`:                                    nil,
		`Shop.A* 0x10`:                                    nil,
	} {
		if want == nil {
			want = args{KeyQuery: query}
		}
		if link, err := Interpret(query); err != nil || !maps.Equal(link.Args, want) {
			t.Errorf("%s: %v, %v", query, link, err)
		}
	}
	for query, want := range map[string]string{
		"Cart sort a sort b": "once", "Cart --top x": "a number", "Cart --json": "no --json", "Cart --reverse a": "no value",
	} {
		if _, err := Interpret(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", query, err)
		}
	}
}

func FuzzInterpret(f *testing.F) {
	f.Add(`Cart where a == "\" sort " --subclasses show ' sort`)
	f.Fuzz(func(t *testing.T, query string) {
		link, _ := Interpret(query)
		for _, key := range []Key{KeyClass, KeyOrder, KeyText, KeyAddress, KeyQuery} {
			if value := link.Args[key]; !strings.Contains(query, value) {
				t.Errorf("%q is no part of %q", value, query)
			}
		}
	})
}
