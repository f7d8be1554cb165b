package verdict

import (
	"strings"
	"testing"

	"corewalk/internal/model"
)

func TestChainEndsWithTheProgramsOwnCall(t *testing.T) {
	method := func(class string, provenance model.Provenance) *model.Frame {
		return &model.Frame{Kind: model.FrameInterpreted, Origin: model.OriginApplication, Provenance: provenance, Class: class, Function: "run"}
	}
	const dependency, own = model.ProvenanceDependency, model.ProvenanceOwn
	deep, long := "org.zip."+strings.Repeat("deep.", 20)+"Zip", "org.zip."+strings.Repeat("Zip", 40)
	for name, test := range map[string]struct {
		methods []*model.Frame
		want    string
	}{
		"past two dependencies":       {[]*model.Frame{method("org.zip.Zip", dependency), method("io.bus.Bus", dependency), method("com.shop.Cart", own)}, "org.zip.Zip.run < com.shop.Cart.run"},
		"not into the host":           {[]*model.Frame{method("com.shop.Cart", own), method("io.bus.Bus", dependency)}, "com.shop.Cart.run"},
		"a long package":              {[]*model.Frame{method(deep, dependency), method("com.shop.Cart", own)}, "Zip.run < com.shop.Cart.run"},
		"a long name":                 {[]*model.Frame{method(long, dependency), method("com.shop.Cart", own)}, "com.shop.Cart.run"},
		"an unpacked library":         {[]*model.Frame{method("org.zip.Zip", own), method("com.shop.Cart", own)}, "org.zip.Zip.run < com.shop.Cart.run"},
		"a log with two vendors":      {[]*model.Frame{method("org.zip.Zip", ""), method("com.shop.Cart", "")}, "org.zip.Zip.run < com.shop.Cart.run"},
		"a log with three":            {[]*model.Frame{method("org.zip.Zip", ""), method("io.bus.Bus", ""), method("com.shop.Cart", "")}, "org.zip.Zip.run"},
		"a log of a call called back": {[]*model.Frame{method("com.shop.Cart", ""), method("io.bus.Bus", ""), method("com.shop.Main", "")}, "com.shop.Cart.run"},
	} {
		frames := append([]*model.Frame{{Kind: model.FrameNative, Origin: model.OriginApplication, Function: "deflate"}}, test.methods...)
		if got := strings.ReplaceAll(blame(frames, false), calledBy, " < "); got != "deflate < "+test.want {
			t.Errorf("%s: got %s, want deflate < %s", name, got, test.want)
		}
	}
}

func TestDamageThatMallocNoticesIsNotACompilations(t *testing.T) {
	for kind, named := range map[model.FailureKind]bool{model.FailureMallocDamaged: false, model.FailureDoubleFree: true} {
		summary := crashSummary(&model.Crash{Cause: model.CauseAbort, Failure: &model.Failure{Kind: kind}, Subject: "Cart.Add"})
		if strings.Contains(summary, "Cart.Add") != named {
			t.Errorf("%s: got %s", kind, summary)
		}
	}
}
