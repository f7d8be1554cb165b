package verdict

import (
	"testing"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
)

func function(name string) *model.Frame {
	return &model.Frame{Kind: model.FrameNative, Origin: model.OriginApplication, Module: "libshop.so", Function: name, FunctionOffset: 4}
}

func method(name string) *model.Frame {
	return &model.Frame{Kind: model.FrameInterpreted, Origin: model.OriginApplication, Class: "Shop", Function: name}
}

func signatureOf(crash model.Crash, frames ...*model.Frame) string {
	frames[0].FoundBy, crash.Thread = model.FoundBySignalContext, &model.Thread{Frames: frames, AtFault: new(0)}
	return signature(&model.Snapshot{Target: model.Target{Runtime: &model.Runtime{Logs: model.LogsFunctions}}, Crash: &crash}, nil)
}

func TestSignatureTellsBugsAndNotRuns(t *testing.T) {
	fault := model.Crash{Cause: model.CauseFault, Signal: arch.Signal{Name: "SIGSEGV", Fault: true}}
	thrown := func(text string) model.Crash {
		return model.Crash{Cause: model.CauseException, Message: text, Failure: &model.Failure{Type: "shop::Error", Text: text}}
	}
	asserted := func(text string) model.Crash { return model.Crash{Cause: model.CauseAssertion, Message: text} }
	unnamed := func(module string, offset mem.Addr) *model.Frame {
		return &model.Frame{Kind: model.FrameNative, Origin: model.OriginApplication, Module: module, ModuleOffset: offset}
	}
	exit := &model.Frame{Kind: model.FrameNative, Origin: model.OriginSystem, Module: "libc.so.6", Function: "exit", Role: model.RoleExits}
	abort, run := model.Crash{Cause: model.CauseAbort}, method("run")
	for name, c := range map[string]struct {
		a, b string
		same bool
	}{
		"a lambda's number":         {signatureOf(fault, method("lambda$run$0")), signatureOf(fault, method("lambda$run$2")), true},
		"a lambda's method":         {signatureOf(fault, method("lambda$run$0")), signatureOf(fault, method("lambda$pay$0")), false},
		"an unpacked library":       {signatureOf(fault, unnamed("libshop8812345671.so", 16)), signatureOf(fault, unnamed("libshop1909187236.so", 16)), true},
		"a link to a library":       {signatureOf(fault, unnamed("libshop.so.1", 16)), signatureOf(fault, unnamed("libshop.so.1.2.13", 16)), true},
		"a place with no name":      {signatureOf(fault, unnamed("libshop.so", 16)), signatureOf(fault, unnamed("libshop.so", 32)), false},
		"an exception's text":       {signatureOf(thrown("no ann"), function("pay"), run), signatureOf(thrown("no bob"), function("pay"), run), true},
		"a shared thrower":          {signatureOf(thrown("no"), function("fail"), function("pay"), run), signatureOf(thrown("no"), function("fail"), function("ship"), run), false},
		"a shared way to give up":   {signatureOf(abort, function("die"), function("pay")), signatureOf(abort, function("die"), function("ship")), false},
		"a handler of two exits":    {signatureOf(abort, function("check"), exit, run), signatureOf(abort, function("check"), exit, method("pay")), false},
		"the numbers of a check":    {signatureOf(asserted("/a/x.c:10: bad 0x1f"), run), signatureOf(asserted("/b/x.c:12: bad 0xa0"), run), true},
		"the conditions of a check": {signatureOf(asserted("x.c:10: size > 0"), run), signatureOf(asserted("x.c:10: count > 0"), run), false},
	} {
		if (c.a == c.b) != c.same {
			t.Errorf("%s: %q and %q", name, c.a, c.b)
		}
	}
}
