package proc

import (
	"corewalk/internal/model"
	"corewalk/internal/vm"
)

// markNaps looks only at the threads that can keep others waiting: those that hold a lock or a carrier, or run a finalizer.
func (read lockReading) markNaps(uses []vm.LockUse) {
	holders := map[*vm.Stack][]*model.Frame{}
	for _, use := range uses {
		if use.Relation == model.LockHeld && use.Stack != nil {
			holders[use.Stack] = read.threads[use.Stack].Frames
		}
	}
	for stack, th := range read.threads {
		if read.CarriersTaken && th.Carrier != nil || th.Duty == model.DutyFinalizing {
			holders[stack] = th.Frames
		}
	}
	for _, stack := range read.native.Naps(holders) {
		read.threads[stack].Napping = true
	}
}
