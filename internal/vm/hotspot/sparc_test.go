package hotspot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
	"corewalk/internal/testbed/solaris"
)

// sparcVM is an imaginary JVM on Solaris, with the means to run its threads.
type sparcVM struct {
	*solaris.JVM
	libc              *solaris.Object
	main, audit, poll solaris.Method
	serve             solaris.Compiled
	lock              solaris.Addr
}

func newSPARCVM(bits int) *sparcVM {
	c := solaris.New(bits)
	c.WithSymbols = true
	c.Load("/usr/jdk/bin/java").Function("_start")
	vm := &sparcVM{libc: c.Load("/lib/libc.so.1"), JVM: c.LoadJVM()}
	vm.main, vm.audit, vm.poll = vm.Define("main", 10, false), vm.Define("audit", 20, false), vm.Define("poll", 0, true)
	vm.serve, vm.lock = vm.Compile(vm.Define("serve", 30, false), vm.Define("check", 40, false)), vm.NewShop()
	return vm
}

// enter has the VM call Java code. The wrapper keeps the anchor of the Java frames below, if there are any.
func (vm *sparcVM) enter(t *solaris.Thread, anchorSP, anchorPC solaris.Addr) {
	t.Call(vm.Library.Function("call_helper"), 32)
	t.Call(vm.CallStub, 32, vm.New("JavaCallWrapper", solaris.Fields{
		"_callee_method": vm.main.Addr, "_anchor/_last_Java_sp": anchorSP, "_anchor/_last_Java_pc": anchorPC,
	}))
}

// start returns a thread that is in the method main, about to make its call.
func (vm *sparcVM) start() *solaris.Thread {
	t := vm.Start(vm.libc.Function("_lwp_start"))
	vm.enter(t, 0, 0)
	vm.Interpret(t, vm.main, 1, vm.lock)
	return t
}

// runCompiled calls serve, with its count, and runs it up to a call. If handler is set, the frame is then deoptimized.
func (vm *sparcVM) runCompiled(t *solaris.Thread, call, handler solaris.Addr, count int32) {
	t.Call(call, solaris.CompiledWords)
	vm.Put(t.Top.SP+solaris.CountSlot*vm.Word, vm.Struct(count))
	t.Top.L[1] = solaris.Addr(count + 1)
	if handler != 0 {
		vm.Put(t.Top.SP+solaris.OriginalPCSlot*vm.Word, vm.Words(call+8))
		t.PC = handler - 8
	}
	if call == vm.serve.HandleCall { // the handle's adapters move the sp
		t.Top.L[7] = t.Top.SP - vm.Bias
		t.Top.SP -= 8 * vm.Word
	}
}

// callNative calls poll, and returns the anchor that the interpreter leaves.
func (vm *sparcVM) callNative(t *solaris.Thread) (sp, pc solaris.Addr) {
	return vm.InterpretNative(t, vm.poll, vm.lock)
}

func sparcFrames(thread report.Thread) string {
	var frames []string
	for _, frame := range thread.Frames {
		text := frame.Function
		if frame.Line != 0 {
			text += fmt.Sprint(":", frame.Line)
		}
		if frame.Deoptimized {
			text += "!"
		}
		if len(frame.Locals) > 0 && !frame.NativeMethod {
			text += "=" + frame.Locals[0].Value
		}
		frames = append(frames, text)
	}
	if !thread.Complete {
		frames = append(frames, "(incomplete)")
	}
	return strings.Join(frames, " ")
}

func TestSPARCFrames(t *testing.T) {
	const (
		bottom = "main:11=1 call_stub call_helper _lwp_start"
		native = "__pollsys Java_Shop_poll poll "
	)
	sleep := func(vm *sparcVM, t *solaris.Thread) {
		t.Call(vm.Library.Function("Java_Shop_poll"), 32)
		t.CallLeaf(vm.libc.Leaf("__pollsys", solaris.Trap))
	}
	cases := []struct {
		name, want string
		run        func(vm *sparcVM, t *solaris.Thread)
	}{
		{"compiled, with its sp extended", native + "audit:21=4 check:41=3 serve:31=2 " + bottom, func(vm *sparcVM, t *solaris.Thread) {
			vm.runCompiled(t, vm.serve.Call, 0, 2)
			vm.Interpret(t, vm.audit, 4, vm.lock)
			sp, _ := vm.callNative(t)
			vm.Attach(t, sp, 0)
			sleep(vm, t)
		}},
		{"deoptimized, and calling method handles", native + "check:41!=7 serve:31!=6 check:41=5 serve:31=4 audit:21=9 check:41!=3 serve:31!=2 " + bottom,
			func(vm *sparcVM, t *solaris.Thread) {
				vm.runCompiled(t, vm.serve.Call, vm.serve.Deopt, 2)
				vm.Interpret(t, vm.audit, 9, vm.lock)
				vm.runCompiled(t, vm.serve.HandleCall, 0, 4)
				vm.runCompiled(t, vm.serve.HandleCall, vm.serve.HandleDeopt, 6)
				sp, pc := vm.callNative(t)
				vm.Attach(t, sp, pc)
				sleep(vm, t)
			}},
		{"anchors lead past damage", "__pollsys Java_Shop_poll poll audit:21=2 call_stub call_helper poll " + bottom + " (incomplete)", func(vm *sparcVM, t *solaris.Thread) {
			sp, pc := vm.callNative(t)
			t.PC = 0xbad0
			vm.enter(t, sp, pc)
			vm.Interpret(t, vm.audit, 2, vm.lock)
			sp, pc = vm.callNative(t)
			vm.Attach(t, sp, pc)
			t.PC = 0xbad0
			sleep(vm, t)
		}},
		{"running a bytecode", bottom, func(vm *sparcVM, t *solaris.Thread) { t.PC = vm.Bytecode + 4 }},
		{"before a compiled method's save", "serve= " + bottom, func(vm *sparcVM, t *solaris.Thread) { t.CallLeaf(vm.serve.Entry) }},
		{"before the interpreter's save", "audit:20= " + bottom, func(vm *sparcVM, t *solaris.Thread) {
			t.CallLeaf(vm.MethodEntry + 4)
			t.G[5], t.O[5] = vm.audit.Addr, t.Top.SP-vm.Bias
			t.Top.SP -= 4 * vm.Word
		}},
		{"after the interpreter's save", "audit:20= " + bottom, func(vm *sparcVM, t *solaris.Thread) {
			vm.Interpret(t, vm.audit, 2, vm.lock)
			t.PC, t.G[5], t.Top.L = vm.MethodEntry+8, vm.audit.Addr, [8]solaris.Addr{2: vm.main.Addr}
		}},
		{"no method in the window", "interpreter: iload (incomplete)", func(vm *sparcVM, t *solaris.Thread) { t.PC, t.Top.L[2] = vm.Bytecode, vm.lock }},
		{"a bytecode pointer outside", "interpreter: iload (incomplete)", func(vm *sparcVM, t *solaris.Thread) { t.PC, t.Top.L[1] = vm.Bytecode, vm.audit.Code }},
		{"fp below sp", "interpreter: iload (incomplete)", func(vm *sparcVM, t *solaris.Thread) { t.PC, t.Top.I[6] = vm.Bytecode, t.Top.SP-vm.Bias-64 }},
	}
	for _, bits := range []int{32, 64} {
		vm := newSPARCVM(bits)
		for _, test := range cases {
			test.run(vm, vm.start())
		}
		answer := testbed.JSON[report.Stacks](t, "stacks", vm.Write(t), "--locals")
		if answer.Target.Runtime == nil || answer.Target.Runtime.Version != "1.8.0_202" {
			t.Fatalf("%d bits: target %+v, gaps %v", bits, answer.Target, answer.Gaps)
		}
		for i, test := range cases {
			thread := answer.Threads[slices.IndexFunc(answer.Threads, func(t report.Thread) bool { return t.TID == i+1 })]
			if got := sparcFrames(thread); got != test.want {
				t.Errorf("%d bits, %s:\n got %s\nwant %s\n%s", bits, test.name, got, test.want, thread.Problem)
			}
		}
	}
}

func TestSPARCFrameSlotBySlot(t *testing.T) {
	for _, bits := range []int{32, 64} {
		vm := newSPARCVM(bits)
		thread := vm.start()
		window, unextended := thread.Top, thread.Top.SP
		vm.Interpret(thread, vm.audit, 2, vm.lock)
		vm.Attach(thread, 0, 0)
		thread.PC = vm.Bytecode

		type variable struct{ Value string }
		frame := testbed.JSON[struct {
			report.Header
			SP, FP                string
			UnextendedSP          string `json:"unextended_sp"`
			Slots                 []struct{ Address, Value, Use string }
			Records               []struct{ Name, Address string }
			Expressions, Monitors []variable
		}](t, "frame", vm.Write(t), "1", "1")
		hex := func(addr solaris.Addr) string { return report.Addr(addr).String() }
		if frame.SP != hex(window.SP) || frame.UnextendedSP != hex(unextended) || frame.FP != hex(vm.FP(window)) || len(frame.Gaps) > 0 {
			t.Errorf("%d bits: sp %s, unextended %s, fp %s, gaps %v", bits, frame.SP, frame.UnextendedSP, frame.FP, frame.Gaps)
		}
		if len(frame.Expressions) == 0 || frame.Expressions[0].Value != "7" || len(frame.Monitors) != 1 || !strings.Contains(frame.Monitors[0].Value, hex(vm.lock)) ||
			!slices.Contains(frame.Records, struct{ Name, Address string }{"constant pool cache", hex(vm.Cache)}) {
			t.Errorf("%d bits: operands %v, monitors %v, records %v", bits, frame.Expressions, frame.Monitors, frame.Records)
		}
		uses := map[string]string{}
		for _, slot := range frame.Slots {
			uses[slot.Address] = slot.Use
		}
		firstArgument := map[int]solaris.Addr{32: 68, 64: 128}[bits]
		for addr, want := range map[solaris.Addr]string{
			window.SP + 2*vm.Word: "saved l2, method", window.SP + 13*vm.Word: "saved i5, caller's sp", window.SP + firstArgument: "argument 0",
			window.L[3]: "count", window.L[4]: "lock of monitor 0", window.L[4] - vm.Word: "operand 0", vm.FP(window) - 2*vm.Word: "scratch for a double",
		} {
			if !strings.Contains(uses[hex(addr)], want) {
				t.Errorf("%d bits: the word at %s is %q, want %q", bits, hex(addr), uses[hex(addr)], want)
			}
		}
	}
}
