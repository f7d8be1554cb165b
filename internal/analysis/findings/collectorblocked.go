package findings

import (
	"fmt"
	"slices"
	"time"

	"corewalk/internal/model"
)

const (
	// longHold is a wait that proves by itself that a collector is held off, and not just delayed by work on a large buffer.
	longHold = 3 * time.Second
	// briefHold is a time since the last collection in which nothing can have been held off for long.
	briefHold = 500 * time.Millisecond
)

// collectorBlocked finds a collection that can't begin, since a thread has pinned an object and does not release it.
func collectorBlocked(evidence *Evidence) []Finding {
	if evidence.Pressure == nil || !evidence.isHeldOff() {
		return nil
	}
	pressure, held := evidence.Pressure, evidence.Pressure.HeldOff
	finding := Finding{Kind: model.FindingCollectorBlocked, Next: held.Advice, Threads: slices.Concat(held.Holders, pressure.Allocating, pressure.Requesting)}
	if len(held.Holders) == 0 {
		finding.Summary = "a thread that has ended in " + held.Region + " holds off the collector"
	} else {
		finding.Culprits = held.Holders[:1]
		finding.Summary = fmt.Sprintf("%s %s off the collector with %s%s",
			title(held.Holders), agreeing(len(held.Holders), "holds", "hold"), held.Region, evidence.pinnedIn(held.Holders[0]))
	}
	waiters, purpose := pressure.Allocating, "to allocate"
	if len(waiters) == 0 {
		waiters, purpose = pressure.Requesting, "in "+pressure.RequestCall
	}
	finding.Summary += fmt.Sprintf(", and %s %s %s", model.Counted(len(waiters), "thread"), agreeing(len(waiters), "waits", "wait"), purpose)
	finding.Evidence = []string{evidence.placeOf(waiters, agreeing(len(waiters), "waits", "wait"))}
	if held.Lasted >= time.Second {
		finding.Evidence = append(finding.Evidence, "No collection could begin for at least "+model.Duration(held.Lasted))
	}
	return []Finding{finding}
}

// isHeldOff tells a lasting wait from the short ones that any program has which compresses or does I/O in native code.
func (e *Evidence) isHeldOff() bool {
	pressure, held := e.Pressure, e.Pressure.HeldOff
	switch {
	case held == nil, len(held.Holders) == 0 && e.Stall != nil:
		return false
	case held.Watched, held.Lasted >= longHold:
		return true
	}
	if last := len(pressure.Recent) - 1; last >= 0 && pressure.LatestAge != 0 && (pressure.LatestAge-pressure.Recent[last].End).Abs() < briefHold {
		return false
	}
	return slices.ContainsFunc(held.Holders, func(holder *model.Thread) bool { return e.Activities.Of(holder).Waits() })
}

// pinnedIn says where a thread keeps an object pinned, such as " in Java_Codec_pack, called from Codec.write (Codec.java:9)".
func (e *Evidence) pinnedIn(holder *model.Thread) string {
	method := slices.IndexFunc(holder.Frames, (*model.Frame).Managed)
	if method <= 0 || !holder.Frames[method].NativeMethod || holder.State != model.StateNative {
		if where := e.where(holder); where != "" {
			return " that it has not released; it is now in " + where
		}
		return ""
	}
	place := " in " + holder.Frames[method].ShortName()
	if function := holder.Frames[method-1]; function.Function != "" && !function.InPlatform() {
		place = " in " + function.ShortName()
	}
	callers := holder.Frames[method+1:]
	if own := slices.IndexFunc(callers, func(f *model.Frame) bool { return f.Managed() && f.Origin == model.OriginApplication }); own >= 0 {
		place += ", called from " + callers[own].ShortNameAndLine()
	}
	return place
}

// placeOf returns such as `3 "clerk-*" threads wait, as in Shop.order (Shop.java:9)`.
func (e *Evidence) placeOf(threads []*model.Thread, verb string) string {
	line := title(threads) + " " + verb
	if where := e.where(threads[0]); where != "" {
		line += agreeing(len(threads), " in ", ", as in ") + where
	}
	return line
}
