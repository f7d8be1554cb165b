package proc

import (
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process/address"
	"corewalk/internal/source"
	"corewalk/internal/vm"
)

// faultSite belongs inside the pause, since it reads the stack.
func (s *Source) faultSite(crash *vm.Crash) model.FaultSite {
	if crash.Stack == nil {
		return model.FaultSite{}
	}
	frames := crash.Stack.Frames
	for _, frame := range slices.Backward(frames[:max(0, min(crash.Frame+1, len(frames)))]) {
		if frame.FoundBy == model.FoundByRegisters || frame.FoundBy == model.FoundBySignalContext {
			p := s.process
			if p.Fault.Signs == (model.FaultSigns{}) { // a pack has the conclusions, and not the values
				p.Fault.Signs = address.Fault{CPU: p.CPU, Memory: p.Memory.Search(), Regs: &frame.Regs, Signal: crash.Signal, Mappings: p.Mappings}.Signs()
			}
			site := source.FaultSite(p.CPU, p.Memory, &frame.Regs, s.libraryFrame)
			site.FaultSigns = p.Fault.Signs
			return site
		}
	}
	return model.FaultSite{}
}

func (s *Source) libraryFrame(pc mem.Addr) *model.Frame {
	module := s.process.ModuleAt(pc)
	if mapping, _ := s.process.MappingAt(pc); module == nil || !mapping.Execute {
		return nil
	}
	frame := &model.Frame{Kind: model.FrameNative, Module: module.Name, ModuleOffset: pc - module.Start}
	s.walker.Classify(frame, module)
	return frame
}
