package seqpoint

import (
	"slices"
	"testing"
)

func TestPointsAreDifferences(t *testing.T) {
	got, err := Decode([]byte{2, 20, 10, 0x80, 0x01, 3, 4}, false)
	if want := []Point{{10, 1}, {74, 6}, {76, 4}}; !slices.Equal(got, want) || err != nil {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if _, err := Decode([]byte{2, 20, 10}, false); err == nil {
		t.Error("half a point was accepted")
	}
}
