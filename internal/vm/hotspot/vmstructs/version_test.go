package vmstructs

import "testing"

func TestNewerThanTested(t *testing.T) {
	for version, want := range map[Version]bool{
		{Feature: 27, Build: "27.0.2+9-LTS"}:      false,
		{Feature: 28, Build: "28-ea+18-1-Debian"}: false,
		{Feature: 28, Build: "28-ea+19-1234"}:     true,
		{Feature: 28, Build: "28+36"}:             true,
		{Feature: 28, Build: "28.0.1+2"}:          true,
		{Feature: 29, Build: "29-ea+1"}:           true,
	} {
		if got := version.NewerThanTested(); got != want {
			t.Errorf("%s: got %v", version.Build, got)
		}
	}
}
