package model

import "testing"

func TestBriefName(t *testing.T) {
	for name, want := range map[string]string{
		"Dispatch<G1::Barrier<548964ul, G1>, (Type)2>::load": "Dispatch::load",
		"std::vector<int>::operator<":                        "std::vector::operator<",
		"Handle<Klass>::operator->":                          "Handle::operator->",
		"operator<<":                                         "operator<<",
		"run::<lambda()>::operator()":                        "run::<lambda()>::operator()",
	} {
		if got := (&Frame{Kind: FrameNative, Function: name}).BriefName(); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	if got := (&Frame{Kind: FrameJIT, Class: "Cart", Function: "<init>"}).BriefName(); got != "Cart.<init>" {
		t.Errorf("a constructor is %s", got)
	}
}
