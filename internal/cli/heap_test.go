package cli

import (
	"testing"

	"corewalk/internal/inspect"
)

func TestPathQueryTellsAddressesFromClasses(t *testing.T) {
	at := inspect.PathQuery{Address: 0xfe0a1b28}
	for operand, want := range map[string]inspect.PathQuery{
		"0xfe0a1b28": at, "FE0A1B28": at, "com.acme.Order@0xfe0a1b28": at, "<0x00000000fe0a1b28>": at,
		"Face": {Class: "Face"}, "[B": {Class: "[B"}, "Facade[][]": {Class: "Facade[][]"},
		"Shop$$Lambda/0x00007f01": {Class: "Shop$$Lambda/0x00007f01"},
	} {
		if got, err := pathQuery(operand); got != want || err != nil {
			t.Errorf("%s is %+v (%v), want %+v", operand, got, err, want)
		}
	}
	if got, err := pathQuery("0xfg"); err == nil {
		t.Errorf("a mistyped address is %+v", got)
	}
}
