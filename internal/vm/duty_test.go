package vm

import (
	"testing"

	"corewalk/internal/model"
)

func TestCallsMatchesTheStartOfAWholeName(t *testing.T) {
	frames := []*model.Frame{{Class: "a.Shop", Function: "pay"}, {Function: "__GI___poll"}}
	for start, want := range map[string]bool{
		"a.": true, "a.Shop": true, "a.Shop.p": true, "a.Shop.pay": true, "poll": true,
		"a.Shop.payAll": false, "a.Shopper": false, "pay": false, "__GI_": false,
	} {
		if got := Calls(frames, "other", start); got != want {
			t.Errorf("Calls(%q) = %v", start, got)
		}
	}
}
