package rust

import "testing"

func TestTemplates(t *testing.T) {
	const shelf = "\x06shelf \xc0\x08 is full\x00"
	for _, c := range []struct {
		template, text string
		want           bool
	}{
		{shelf, "shelf 41 is full", true},
		{shelf, "shelf 41 is empty", false},
		{shelf, "the shelf 41 is full", false},
		{"\x06shelf \xc3\x20\x00\x00\x60\x04\x00\x00", "shelf   41", true}, // with flags and a width
		{"\xc0\x02: \xc0\x00", "a: b", false},                              // too little is fixed
		{"\x06shelf \xc0", "shelf 41", false},                              // it has no end
	} {
		if got := parseTemplate([]byte(c.template)).matches(c.text); got != c.want {
			t.Errorf("%q and %q: got %v", c.template, c.text, got)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add([]byte("\x06shelf \xc0\x80\x02\x00is\x00"), "shelf 41 is")
	f.Fuzz(func(_ *testing.T, template []byte, text string) { parseTemplate(template).matches(text) })
}
