package process

import (
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/model"
)

// lossy has zeros everywhere but in one range.
type lossy struct {
	lost   mem.Range
	reason mem.Reason
}

func (l lossy) View(addr mem.Addr, size int) ([]byte, error) {
	if l.lost.Contains(addr) {
		return nil, &mem.Fault{Addr: addr, Reason: l.reason}
	}
	return make([]byte, size), nil
}

func TestAFailedSearchIsBlamedOnMissingMemory(t *testing.T) {
	const ownFix model.Fix = "use another version"
	variables, allocated := mem.Span(0x10000, 4096), mem.Span(0x20000, 4096)
	module := &Module{}
	module.Layout.Segments = []Segment{{Range: variables, Write: true}}
	for name, c := range map[string]struct {
		kind   model.TargetKind
		memory lossy
		want   model.Fix
	}{
		"a whole core":               {model.TargetCore, lossy{}, ownFix},
		"an untouched mapping":       {model.TargetCore, lossy{allocated, mem.NotDumped}, ownFix},
		"a truncated core":           {model.TargetCore, lossy{allocated, mem.CutOff}, model.FixTruncated},
		"a filtered core":            {model.TargetCore, lossy{variables, mem.NotDumped}, model.FixCoreFilter},
		"a pack":                     {model.TargetPack, lossy{variables, mem.NotPacked}, model.FixUseCore},
		"a pack of a truncated core": {model.TargetPack, lossy{allocated, mem.CutOff}, model.FixTruncated},
	} {
		p := &Process{Kind: c.kind, Memory: &mem.Memory{Source: c.memory}, Mappings: []Mapping{{Range: variables, Write: true}, {Range: allocated, Write: true}}}
		if got, _ := model.FixOf(p.NotFound(model.Because("it was not found", ownFix), module)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
