package names

import "testing"

func TestField(t *testing.T) {
	for field, want := range map[string]string{
		"count": "count", "<Name>k__BackingField": "Name", "<Total>i__Field": "Total", "<Total>": "Total",
		"<IList<T>.Count>k__BackingField": "IList<T>.Count", "<>4__this": "<>4__this", "<sum>5__1": "<sum>5__1", "<>": "<>",
	} {
		if got := Field(field); got != want {
			t.Errorf("%s is called %s, want %s", field, got, want)
		}
	}
}
