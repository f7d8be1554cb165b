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
		`Cart where a == " show " show a, b sort -b`: {KeyClass: "Cart", KeyWhere: `a == " show "`, KeyShow: "a, b", KeyOrder: "-b"},
		`Cart where a && sort == 1 show b, show`:     {KeyClass: "Cart", KeyWhere: "a && sort == 1", KeyShow: "b, show"},
		`Cart where a > sort && b`:                   {KeyClass: "Cart", KeyWhere: "a > sort && b"},
		`Cart where 'a' == b || c == 'd'`:            {KeyClass: "Cart", KeyWhere: "'a' == b || c == 'd'"},
		`Cart --subclasses --where 'a > 1' --show=b`: {KeyClass: "Cart", KeySubclasses: "1", KeyWhere: "a > 1", KeyShow: "b"},
	} {
		if link, ok := Interpret(query); ok != (want != nil) || ok && !maps.Equal(link.Args, want) {
			t.Errorf("%s: %v, %v", query, link, ok)
		}
	}
}

func FuzzInterpret(f *testing.F) {
	f.Add(`Cart where a == "\" sort " --subclasses show ' sort`)
	f.Fuzz(func(t *testing.T, query string) {
		link, _ := Interpret(query)
		for key, value := range link.Args {
			if key != KeySubclasses && !strings.Contains(query, value) {
				t.Errorf("%q is no part of %q", value, query)
			}
		}
	})
}
