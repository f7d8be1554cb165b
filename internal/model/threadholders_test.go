package model

import "testing"

func TestThreadHolders(t *testing.T) {
	for want, bytes := range map[string]map[RootThread]int64{
		`on "a-1"`:                            {{1, `"a-1"`}: 5},
		`on 2 threads "a"`:                    {{1, `"a"`}: 5, {2, `"a"`}: 5},
		`on 2 threads`:                        {{1, "thread #1"}: 5, {2, "thread #2"}: 5},
		`on 2 threads "a" and others`:         {{1, `"a"`}: 5, {2, "main thread"}: 5},
		`on 3 threads "c", "b" and others`:    {{1, `"a"`}: 4, {2, `"b"`}: 5, {3, `"c"`}: 6},
		`on 2 threads "a-*", above all "a-2"`: {{1, `"a-1"`}: 5, {2, `"a-2"`}: 50},
	} {
		if got := (ThreadHolders{Prefix: "on ", Bytes: bytes}).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
