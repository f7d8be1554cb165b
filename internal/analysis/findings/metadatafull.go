package findings

import (
	"fmt"

	"corewalk/internal/model"
)

// metadataFull finds a space for classes that collections can't empty, and a code cache whose compiler has had to stop.
func metadataFull(evidence *Evidence) (found []Finding) {
	pressure := evidence.Pressure
	if pressure == nil {
		return nil
	}
	thrash, thrashes := evidence.thrash()
	for _, space := range pressure.Metadata {
		// A program may run for good just below the limit, so that must have had an effect.
		hurts := pressure.RanOut || thrashes && pressure.Trigger == model.TriggerMetadata
		if !hurts || float64(space.Left) < tightShare*float64(space.Limit) {
			continue
		}
		finding := Finding{
			Kind: model.FindingMetadataFull, Summary: fullSpace(space) + " after unloading what it can",
			Evidence: []string{space.Option + " sets that limit"}, Next: evidence.heapCommand("What keeps class loaders alive"),
		}
		if thrashes {
			finding.Summary += ", and " + thrash.summary
		} else {
			finding.Summary += ", and " + pressure.Refusal + " has been thrown"
		}
		found = append(found, finding)
		break // the later spaces are parts of the first
	}
	if space := pressure.FullCode; space != nil {
		finding := Finding{Kind: model.FindingMetadataFull, Summary: fullSpace(*space) + ", and the compiler is off, so new code runs slowly", Next: "Raise " + space.Option}
		if evidence.Target.Kind != model.TargetPack {
			finding.Next += ". What fills it: corewalk methods TARGET"
		}
		found = append(found, finding)
	}
	return found
}

func fullSpace(space model.LimitedSpace) string {
	return fmt.Sprintf("%s takes %s of its %s", space.Name, model.ByteSize(space.Left), model.ByteSize(space.Limit))
}
