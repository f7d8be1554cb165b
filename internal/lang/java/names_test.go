package java

import "testing"

func TestModifiedUTF8(t *testing.T) {
	if got := DecodeText([]byte("a\xc0\x80é\xed\xa0\xbd\xed\xba\x80\xff")); got != "a\x00é🚀\uFFFD" {
		t.Errorf("got %q", got)
	}
}

func TestExternalName(t *testing.T) {
	for internal, want := range map[string]string{
		"java/util/Map$Entry":                 "java.util.Map$Entry",
		"a/Shop$$Lambda+0x000000004b043ab0":   "a.Shop$$Lambda/0x000000004b043ab0",
		"[La/B$$Lambda$1+0x00007f0000001000;": "[La.B$$Lambda$1/0x00007f0000001000;",
		"a/Plus+0xmas":                        "a.Plus+0xmas",
	} {
		if got := ExternalName(internal); got != want {
			t.Errorf("%s became %s, want %s", internal, got, want)
		}
	}
}
