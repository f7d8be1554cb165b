package page

import (
	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// verdict is what triage shows above and below its summary, and what the heap adds to that.
type verdict struct {
	digest.Overview
	Tone model.Health
	// Hoarder retains most of the heap.
	Hoarder *hoarder
}

// evidence holds the stacks of the verdict, which the scripts draw.
type evidence struct {
	Culprits []titledStack `json:"culprits"`
	Likely   []titledStack `json:"likely"`
}

type hoarder struct {
	pile
	Percent int64
}

func newVerdict(page *report.Page) verdict {
	v := verdict{Overview: digest.OverviewOf(page.Triage), Tone: page.Triage.Verdict.Health}
	if leaks := page.Leaks; leaks != nil && len(leaks.Suspects) > 0 && 2*leaks.Suspects[0].Retained > leaks.Reachable.Bytes {
		v.Hoarder = &hoarder{newPile(leaks.Suspects[0]), 100 * leaks.Suspects[0].Retained / max(leaks.Reachable.Bytes, 1)}
		if v.Tone == model.HealthGood {
			v.Tone = model.HealthWarning
		}
	}
	return v
}

func (d *threadData) evidence(overview digest.Overview) evidence {
	stacks := func(excerpts []digest.Excerpt) []titledStack {
		titled := make([]titledStack, len(excerpts))
		for i, excerpt := range excerpts {
			titled[i] = d.titledStack(excerpt)
		}
		return titled
	}
	return evidence{stacks(overview.Culprits), stacks(overview.Likely)}
}
