package text

import (
	"testing"

	"corewalk/internal/model"
	"corewalk/internal/render/rendertest"
	"corewalk/internal/report"
)

func TestLayoutOfValues(t *testing.T) {
	target := rendertest.Crash().Target
	call := report.Frame{
		Call: &report.Call{Kind: model.FrameJIT, Class: "Shop", Function: "checkout", File: "Shop.java", Line: 41, Offset: new(12), Compiler: "C2", FoundBy: model.FoundByRuntime},
		Locals: []report.Variable{
			{Name: "this", Type: "Shop", Unavailable: "dead"},
			{Name: "code", Type: "java.lang.String", Value: "\"A\x1b[2J\""},
			{Name: "at", Type: "Point", Value: "Point {x=7}", Removed: true, Fields: []report.Variable{{Name: "x", Type: "int", Value: "7"}}},
			{Name: "retries", Type: "int", Unavailable: "dead"},
		},
	}
	stacks := &report.Stacks{Target: target, Notes: []string{"A note."}, Threads: []report.Thread{{Name: "main", TID: 7, Complete: true, Activity: model.ActivityRunning, Frames: []report.Frame{call}}}}
	frame := &report.FrameDetail{Thread: report.ThreadRef{Name: "main"}, Number: 3, Frame: call, FrameLayout: report.FrameLayout{
		PC: 0x4010, SP: 0x7f00, UnextendedSP: 0x7f00, CallerSP: 0x7f18, ReturnAddress: 0x4400, Size: 24,
		Records:   []report.Record{{Name: "method", Address: 0x8000, Text: "Shop.checkout()"}},
		Registers: []report.Register{{Name: "rbp", Value: 0xfe00, Reference: true, Object: "Shop@0xfe00"}},
		Slots:     []report.Slot{{Address: 0x7f00, Reference: true, Object: "null"}, {Address: 0x7f08, Unavailable: "cut off"}, {Address: 0x7f10, Value: 0x4400, Use: "return address"}},
		Signal:    &report.SignalDetail{Name: "SIGSEGV", Cause: "bad write", Address: new(report.Addr(0x10)), Context: 0x7f08, Registers: []report.Register{{Name: "pc", Value: 0x4400}}},
	}}
	what := &report.What{Places: []report.Place{
		{Address: 0x4010, Kind: model.PlaceCode, Summary: "C2 code of Shop.checkout()", Start: 0x4000, Offset: 16, Size: 320, Calls: []report.Frame{call}},
		{Address: 0xfe00, Kind: model.PlaceObject, Summary: "an object of class Shop", Size: 16, Object: &report.Variable{Type: "Shop", Value: "Shop@0xfe00", Address: 0xfe00, Fields: []report.Variable{
			{Name: "sizes", Type: "int[]", Value: "int[3]@0xfe10 {4, 5, 6}", DeclaredIn: "Base", Fields: []report.Variable{{Name: "[0]", Type: "int", Value: "4"}}, Omitted: 2},
		}}},
		{Address: 0xfd00, Kind: model.PlaceClass, Summary: "the class Shop", Class: &report.Class{Extends: []string{"Base"}, Statics: []report.Variable{{Name: "count", Role: model.RoleStatic, Type: "int", Value: "17"}}}},
		{Address: 0x10, Kind: model.PlaceUnknown, Summary: "not mapped"},
	}}
	methods := &report.Methods{Target: target, Methods: []report.Method{{
		Kind: model.FrameJIT, Signature: "Shop.checkout()", File: "Shop.java", Compiler: "C2", Tier: 4, Retired: true,
		Ranges: []report.CodeRange{{Name: "body", Start: 0x4000, End: 0x4120}, {Name: "stubs", Start: 0x4120, End: 0x4140}},
		Lines:  []report.LineEntry{{NativeOffset: 16, Offset: 12, Line: 41, Inlined: []report.Position{{Class: "Shop", Function: "price", File: "Shop.java", Line: 56}}}},
	}}}
	rendertest.Golden(t, "values.txt", printed(Options{}, func(p *Printer) {
		p.Stacks(stacks)
		p.paragraph()
		p.Frame(frame)
		p.What(what)
		p.paragraph()
		p.Methods(methods)
	}))
}
