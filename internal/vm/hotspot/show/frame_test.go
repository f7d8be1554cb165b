package show_test

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

type slot struct {
	Address, Value    address
	Name, Use, Object string // a register has a Name
	Reference         bool
}

type record struct {
	Name, Text string
	Address    address
}

type frameDetail struct {
	Frame                        frame
	Calls                        []frame
	PC, SP, FP                   address
	UnextendedSP                 address `json:"unextended_sp"`
	YoungerSP                    address `json:"younger_sp"`
	CallerSP                     address `json:"caller_sp"`
	ReturnAddress                address `json:"return_address"`
	Size                         int
	Deoptimized                  bool
	Records                      []record
	Registers, Slots             []slot
	Expressions, Monitors, Saved []variable
	Signal                       struct {
		Name             string
		Address, Context address
		Registers        []slot
	}
}

func frameOf(t *testing.T, target, thread string, number int) frameDetail {
	t.Helper()
	return testbed.JSON[frameDetail](t, "frame", target, thread, strconv.Itoa(number))
}

func (s stacks) detail(t *testing.T, target, thread, function string) frameDetail {
	t.Helper()
	_, number := s.find(t, thread, function)
	return frameOf(t, target, thread, number)
}

func (d frameDetail) record(t *testing.T, name string) record {
	t.Helper()
	i := slices.IndexFunc(d.Records, func(r record) bool { return r.Name == name })
	if i < 0 || d.Records[i].Address == 0 {
		t.Fatalf("no %s in %+v", name, d.Records)
	}
	return d.Records[i]
}

func (d frameDetail) slot(t *testing.T, use string) slot {
	t.Helper()
	i := slices.IndexFunc(d.Slots, func(s slot) bool { return slices.Contains(strings.Split(s.Use, ", "), use) })
	if i < 0 {
		t.Fatalf("no slot is for %q in %+v", use, d.Slots)
	}
	return d.Slots[i]
}

// referenced lists the objects that the frame's slots and registers refer to.
func (d frameDetail) referenced() []string {
	var objects []string
	for _, s := range slices.Concat(d.Slots, d.Registers) {
		if s.Reference && s.Object != "null" {
			objects = append(objects, addresses.ReplaceAllString(s.Object, "@"))
		}
	}
	slices.Sort(objects)
	return slices.Compact(objects)
}

func TestFrame(t *testing.T) {
	eachMode(t, allModes(), func(t *testing.T, jdk *testbed.Runtime, m mode) {
		core := jdk.Idle(t, m.values()).Path
		s := withLocals(t, core)
		listed, number := s.find(t, "locked", "locked")
		younger, d, caller := frameOf(t, core, "locked", number-1), frameOf(t, core, "locked", number), frameOf(t, core, "locked", number+1)
		if d.PC != listed.PC || d.YoungerSP != younger.SP || d.SP != younger.CallerSP || d.CallerSP != caller.SP || d.ReturnAddress != caller.PC ||
			d.Size != int(d.CallerSP-d.SP) || d.UnextendedSP < d.SP || d.slot(t, "return address").Value != caller.PC || d.Deoptimized {
			t.Errorf("the frame does not fit between its neighbours:\n%+v\n%+v\n%+v", younger, d, caller)
		}
		if got := d.record(t, "method").Text; got != "Values.locked(boolean, Values$Order, java.lang.String)" || d.Frame.Line != m.values().Line(t, "locked") {
			t.Errorf("the frame is at line %d of %s", d.Frame.Line, got)
		}
		expect(t, "monitors", d.Monitors, "Values monitor 0 = Values@", "Values$Order monitor 1 = Values$Order@", `java.lang.String monitor 2 = "second"`)
		want := []string{`"second"`, "Values$Order@", "Values@"}
		if m.compiler == "" && jdk.Major > 8 {
			want = append(want, "class Values")
		}
		if got := d.referenced(); !slices.Equal(got, want) {
			t.Errorf("the slots refer to %q, want %q", got, want)
		}
		checkOperands(t, s.detail(t, core, "inlined", "outer"), m)
		if m.compiler == "" {
			checkInterpreted(t, core, d)
		} else if d := s.detail(t, core, "deoptimized", "deoptimized"); !d.Deoptimized || d.slot(t, "original pc").Value != d.record(t, "original pc").Address {
			t.Errorf("a deoptimized frame is %+v", d)
		}
		if m.name == c2.name {
			if got := s.detail(t, core, "removed", "removed").Monitors; len(got) != 1 || !got[0].Removed || !strings.Contains(got[0].Name, "eliminated") {
				t.Errorf("the lock of a removed object is %+v", got)
			}
		}
	})
}

// checkOperands wants what "sink += 7 * base + inner(…)" has worked out before the call.
func checkOperands(t *testing.T, d frameDetail, m mode) {
	t.Helper()
	if len(d.Expressions) != 2 || d.Expressions[0].Type != "long" || d.Expressions[0].Value == "" || d.Expressions[1].Value != "49" {
		t.Errorf("the operands are %+v, want a long and 49", d.Expressions)
	}
	if inlined := len(d.Calls) == 2 && d.Calls[0].Function == "inner"; inlined != (m.compiler != "") {
		t.Errorf("the frame's calls are %+v", d.Calls)
	}
}

func checkInterpreted(t *testing.T, core string, d frameDetail) {
	t.Helper()
	for use, want := range map[string]address{
		"method": d.record(t, "method").Address, "constant pool cache": d.record(t, "constant pool cache").Address,
		"bytecode pointer": d.record(t, "bytecode").Address, "first": named(t, d.Frame.Locals, "first").Address,
	} {
		if got := d.slot(t, use); got.Value != want {
			t.Errorf("slot %+v, want the value %v", got, want)
		}
	}
	// On arm64 the operands have a pointer of their own, above sp.
	if got, arguments := d.slot(t, "caller's sp"), d.record(t, "locals").Address-3*8; got.Value > arguments || got.Value < arguments && runtime.GOARCH != "arm64" {
		t.Errorf("slot %+v, but the caller's last argument is at %v", got, arguments)
	}
	if got := what(t, core, d.record(t, "method").Address)[0]; got.Kind != "method" || got.Calls[0].Function != "locked" {
		t.Errorf("the method's address is %+v", got)
	}
}

func TestFramesOfOtherKinds(t *testing.T) {
	eachStop(t, func(t *testing.T, jdk *testbed.Runtime, m mode) {
		core := jdk.Crash(t, m.stopped()).Path
		s := withLocals(t, core)
		if got := s.detail(t, core, "static", "hotStatic").record(t, "mirror").Text; got != "class Stopped" {
			t.Errorf("the native call's mirror is %q", got)
		}
		expect(t, "a native method's monitor", s.detail(t, core, "locked", "hotLocked").Monitors, "Stopped monitor 0 = Stopped@")
		entry := s.detail(t, core, "static", "call_stub")
		if wrapper := entry.record(t, "call wrapper").Address; wrapper < entry.CallerSP || entry.record(t, "called method").Text != "Stopped.rest()" {
			t.Errorf("the entry frame is %+v", entry)
		}
		switch m.name {
		case c1.name:
			if runtime.GOARCH == "arm64" { // where C1 leaves a class that is not loaded to the interpreter
				return
			}
			_, number := s.find(t, "resolving", "hotCall")
			expect(t, "a stub that resolves a call", frameOf(t, core, "resolving", number-1).Saved, "Stopped$Target receiver = Stopped$Target@")
		case c2.name:
			stub := "SafepointBlob"
			if jdk.Major >= 27 {
				stub = "polling_page_return_handler_blob (shared runtime)"
			}
			expect(t, "a safepoint at a return", s.detail(t, core, "returning", stub).Saved, `java.lang.String result = "result"`)
			got := s.detail(t, core, "spinning", "hotSpin").referenced()
			// The class, for its static fields, may be in a register too.
			if got = slices.DeleteFunc(got, func(object string) bool { return object == "class Stopped" }); len(got) != 2 || got[0] != `"spin"` {
				t.Errorf("at a poll the frame refers to %q", got)
			}
		default:
			checkSignalFrame(t, core, s)
		}
	})
}

func checkSignalFrame(t *testing.T, core string, s stacks) {
	t.Helper()
	faulting, number := s.find(t, "VM Thread", "crash")
	d := frameOf(t, core, "VM Thread", number-1)
	if d.Frame.Kind != "signal" || d.Signal.Name != "SIGSEGV" || d.Signal.Address != 0x10 || d.Signal.Registers[0].Value != faulting.PC ||
		len(d.Signal.Registers) != map[string]int{"amd64": 17, "arm64": 33}[runtime.GOARCH] || d.Signal.Context < d.SP || d.Signal.Context >= d.CallerSP {
		t.Errorf("the signal frame is %+v", d.Signal)
	}
}

func TestFrameThatIsNotThere(t *testing.T) {
	core := testbed.JDK(t, "17").Idle(t, interpreted.values()).Path
	for _, c := range []struct {
		args    []string
		code    int
		message string
	}{
		{[]string{"main", "999"}, 1, "there is no frame 999"},
		{[]string{"nobody", "0"}, 1, "no thread is"},
		{[]string{"main", "top"}, 2, "not the number of a frame"},
		{[]string{"main"}, 2, "name a thread and the number"},
	} {
		if got := testbed.Run(t, append([]string{"frame", core}, c.args...)...); got.ExitCode != c.code || !strings.Contains(got.Stderr, c.message) {
			t.Errorf("frame %v gives %+v", c.args, got)
		}
	}
}
