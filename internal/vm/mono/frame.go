package mono

import (
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/unwind"
	"corewalk/internal/vm/mono/callstack"
	"corewalk/internal/vm/mono/engine"
)

// DetailFrame implements vm.ValueReader.
func (s *valueReader) DetailFrame(frames []unwind.Frame, index int, detail *model.FrameLayout) {
	frame := &frames[index]
	at := callstack.SiteOf(frame)
	record := func(name string, addr mem.Addr, text string) {
		if addr != 0 {
			detail.Records = append(detail.Records, model.Record{Name: name, Address: addr, Text: text})
		}
	}
	if method := at.Unit.Loaded(); method != nil {
		record("method", method.Addr, method.FullName())
	}
	record("code", at.Unit.Code.Start, strconv.Itoa(int(at.Unit.Code.Size()))+" bytes")
	record("domain", at.Unit.Domain, "")
	if running, ok := frame.Code.(*callstack.Interpreted); ok {
		record("interpreter frame", running.Addr, "")
		record("instruction pointer", running.PC, "")
		return
	}
	uses := map[mem.Addr]string{}
	for _, v := range s.variablesOf(at) {
		if where, err := s.locate(frame, v); err == nil && where.Register == nil {
			uses[where.Addr.AlignDown(word)] = strings.TrimPrefix(uses[where.Addr.AlignDown(word)]+", "+v.name, ", ")
		}
	}
	// SGen scans stacks conservatively: whatever points into an object is a reference, and pins it.
	for addr := detail.SP; addr < detail.CallerSP && addr.Sub(detail.SP) < engine.MaxScannedFrame; addr = addr.Add(word) {
		slot := model.Slot{Address: addr, Use: uses[addr]}
		if slot.Object, slot.Reference = s.referent(s.memory.Reader().Ptr(addr)); slot.Reference || slot.Use != "" {
			detail.Slots = append(detail.Slots, slot)
		}
	}
	for i := range detail.Registers {
		register := &detail.Registers[i]
		register.Object, register.Reference = s.referent(register.Value)
	}
}

// referent shows the object into which a word points, if any.
func (s *valueReader) referent(value mem.Addr) (string, bool) {
	object, ok := s.objectAround(value)
	if !ok {
		return "", false
	}
	shown := s.object(object.Start, model.View{})
	return shown.Text, shown.Err == nil
}
