package folded

import (
	"strings"
	"testing"

	"corewalk/internal/render/rendertest"
)

func TestLayout(t *testing.T) {
	var out strings.Builder
	if err := Write(&out, rendertest.Stacks()); err != nil {
		t.Fatal(err)
	}
	rendertest.Golden(t, "stacks.txt", out.String())
}
