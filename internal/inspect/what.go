package inspect

import (
	"context"

	"corewalk/internal/analysis/waits"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// What says what lies at each location.
func (t *Target) What(ctx context.Context, locations []source.Location, options source.PlaceOptions) (*report.What, error) {
	places, gaps, err := t.source.Places(ctx, locations, options)
	return &report.What{Header: report.NewHeader(gaps), Target: t.info(), Places: report.Each(places, report.NewPlace)}, withFix(err)
}

// Frame describes one frame of a thread. Its number is as in the thread's stack, where inlined calls count.
func (t *Target) Frame(ctx context.Context, choice string, number int) (*report.FrameDetail, error) {
	detail, gaps, err := t.source.Frame(ctx, choice, number)
	if err != nil {
		return nil, withFix(err)
	}
	frames := (&threadReporter{locks: waits.New(nil)}).frames(detail.Thread)
	answer := &report.FrameDetail{
		Header: report.NewHeader(gaps), Target: t.info(), Thread: *report.RefTo(detail.Thread), Number: number, Frame: frames[number],
		FrameLayout: report.NewFrameLayout(detail.FrameLayout), Instructions: report.NewInstructions(detail.Instructions), Notes: detail.Notes,
	}
	if detail.End-detail.First > 1 {
		answer.Calls = frames[detail.First:detail.End]
	}
	return answer, nil
}
