package pressure

import (
	"cmp"
	"context"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/vm/hotspot/perfdata"
)

const (
	// A watch of the pauses lasts for shortestWatch, and up to longestWatch if it has yet to see enoughFulls.
	shortestWatch, longestWatch = time.Second, 3 * time.Second
	enoughFulls                 = 3
)

// isInDoubt reports whether the log shows trouble, but too briefly to tell whether it lasts. In a small heap it
// spans a fraction of a second, which one delay on a busy machine can take up.
func isInDoubt(pressure *model.Pressure, limit int64) bool {
	recent := pressure.Recent
	if len(recent) < 2 {
		return false
	}
	last := recent[len(recent)-1]
	now := max(pressure.Age, last.Start, last.End)
	var paused time.Duration
	fulls, least := 0, limit
	for _, collection := range recent {
		paused += cmp.Or(collection.End, now) - collection.Start
		least = min(least, cmp.Or(collection.Left, limit))
		if collection.Full {
			fulls++
		}
	}
	span := now - recent[0].Start
	isCrowded := least > limit/4*3
	isPlain := fulls > 1 && 4*paused > 3*span
	return fulls > 0 && (isCrowded || fulls > 1 && pressure.Trigger == model.TriggerRequest) && span < longestWatch && now-last.Start < shortestWatch && !isPlain
}

// watchPauses measures from the end of one collection to that of a later one, since only ends add to the counters.
// It returns nil if there are none.
func (p *Reader) watchPauses(ctx context.Context) (watched *model.Stretch) {
	start := time.Now()
	look := func() model.Stretch {
		young, full := p.pauses(perfdata.Young), p.pauses(perfdata.Full)
		return model.Stretch{Count: full.Count, Paused: young.Total + full.Total, Span: time.Since(start)}
	}
	last := look()
	if last.Paused == 0 {
		return nil
	}
	var first model.Stretch
	for ctx.Err() == nil && time.Since(start) < longestWatch {
		time.Sleep(watchInterval)
		now := look()
		if now.Paused == last.Paused {
			if now.Span-last.Span > shortestWatch {
				break
			}
			continue
		}
		first, last = cmp.Or(first, now), now
		watched = &model.Stretch{Count: now.Count - first.Count, Paused: now.Paused - first.Paused, Span: now.Span - first.Span}
		if watched.Span >= shortestWatch && (watched.Count >= enoughFulls || 4*watched.Paused < watched.Span) {
			break
		}
	}
	return watched
}
