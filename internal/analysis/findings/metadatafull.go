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
	// A program may run for good just below the limit, so that must have had an effect which the heap does not explain.
	hurts, least := pressure.RanOut || thrashes && pressure.Trigger == model.TriggerMetadata, tightShare
	if pressure.Trigger != model.TriggerMetadata && evidence.isTight() {
		least = fullShare
	}
	for _, space := range pressure.Metadata {
		if !hurts || float64(space.Left) < least*float64(space.Limit) {
			continue
		}
		finding := Finding{
			Kind: model.FindingMetadataFull, Summary: fmt.Sprintf("%s still takes %s after a collection", space.Name, fill(space)),
			Evidence: []string{"If all those classes are needed, raise " + space.Option}, Next: evidence.heapCommand("See what keeps class loaders alive"),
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
		finding := Finding{
			Kind: model.FindingMetadataFull, Summary: "the compiler is off, since " + space.Name + " has run out of room",
			Evidence: []string{"Code takes " + fill(*space) + ", and what is not compiled yet stays interpreted"}, Next: "Raise " + space.Option,
		}
		if evidence.Target.Kind != model.TargetPack {
			finding.Next += ", or see what fills it: corewalk methods TARGET"
		}
		found = append(found, finding)
	}
	return found
}

func fill(space model.LimitedSpace) string {
	return model.ByteSize(space.Left) + " of its " + model.ByteSize(space.Limit)
}
