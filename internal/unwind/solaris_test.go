package unwind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/testbed"
	"corewalk/internal/testbed/solaris"
	"corewalk/internal/unwind"
)

type solarisCase struct {
	symbols, chain bool
	// overflow keeps the interrupted windows in the signal's context.
	overflow bool
}

// solarisCrash builds a process whose second thread takes SIGUSR1, faults in a leaf under the handler,
// and aborts. It returns each thread's pcs, the youngest first, with zero for a signal frame.
func solarisCrash(c *solaris.Core, options solarisCase) (idle, crashed []mem.Addr) {
	program, libc := c.Load("/opt/shop/bin/shop"), c.Load("/lib/libc.so.1")
	var t *solaris.Thread
	var pcs []mem.Addr
	call := func(pc solaris.Addr, arguments ...solaris.Addr) {
		pcs = append(pcs, mem.Addr(t.PC+8))
		t.Call(pc, 32, arguments...)
	}
	leaf := func(pc solaris.Addr) {
		pcs = append(pcs, mem.Addr(t.PC+8))
		t.CallLeaf(pc)
	}
	finish := func() (all []mem.Addr) {
		all, pcs = slices.Concat(pcs, []mem.Addr{mem.Addr(t.PC)}), nil
		slices.Reverse(all)
		return all
	}
	sigacthandler, callUserHandler, sighndlr := libc.Function("sigacthandler"), libc.Function("call_user_handler"), libc.Function("__sighndlr")
	signal := func(number int32, siginfo []byte, handler string) {
		pcs = append(pcs, mem.Addr(t.PC), 0)
		arguments := t.Interrupt(sigacthandler, number, siginfo)
		call(callUserHandler, arguments...)
		call(sighndlr, arguments...)
		call(program.Function(handler), arguments...)
	}

	t = c.Start(program.Function("_start"))
	call(program.Function("main"))
	t.KeepInKernel()
	call(libc.Function("pthread_join"))
	leaf(libc.Leaf("__lwp_wait", solaris.Trap))
	idle = finish()

	t = c.Start(libc.Function("_lwp_start"))
	call(program.Function("serve"))
	signal(16, nil, "on_usr1")
	if options.overflow {
		t.KeepInKernel()
	}
	call(program.Function("charge"))
	if options.overflow {
		t.KeepInKernel()
	}
	leaf(program.Leaf("poke", solaris.Store))
	signal(11, c.Siginfo(11, 1, solaris.Long(0x10)), "on_segv")
	call(libc.Function("abort"))
	leaf(libc.Leaf("_lwp_kill", solaris.Trap))
	t.Signal, t.Info = 6, c.Siginfo(6, -1, int32(solaris.PID))
	if c.WithSymbols = options.symbols; !options.chain {
		t.Context = 0
	}
	return idle, finish()
}

func TestSolaris(t *testing.T) {
	const handling = " __sighndlr call_user_handler sigacthandler "
	for _, bits := range []int{32, 64} {
		for _, options := range []solarisCase{{symbols: true}, {chain: true}, {symbols: true, chain: true, overflow: true}} {
			t.Run(fmt.Sprintf("%d bits %+v", bits, options), func(t *testing.T) {
				c := solaris.New(bits)
				idle, crashed := solarisCrash(c, options)
				p := open(t, c.Write(t))
				if p.OS != "solaris" || p.PID != solaris.PID || len(p.Modules) != 2 || p.Executable.Name != "shop" || len(p.Gaps) > 0 {
					t.Fatalf("opened %s process %d with %d modules, gaps %v", p.OS, p.PID, len(p.Modules), p.Gaps)
				}
				stacks := walkAll(t, p, unwind.New(p, nil))
				for i, want := range [][]mem.Addr{crashed, idle} {
					var got []mem.Addr
					for _, frame := range stacks[i].Frames {
						got = append(got, frame.Regs.PC)
					}
					if !slices.Equal(got, want) || stacks[i].Err != nil || len(stacks) != 2 {
						t.Errorf("frames at %v, error %v; want %v", got, stacks[i].Err, want)
					}
				}
				fault := arch.Signal{Number: 11, Name: "SIGSEGV", Code: 1, Fault: true, Addr: 0x10, HasAddr: true, Access: arch.AccessWrite}
				if got := stacks[0].signals(); !slices.Equal(got, []arch.Signal{fault, {Number: 16, Name: "SIGUSR1"}}) {
					t.Errorf("signals are %+v", got)
				}
				if options.symbols {
					stacks[0].expect(t, "_lwp_kill abort on_segv"+handling+"<SIGSEGV> poke charge on_usr1"+handling+"<SIGUSR1> serve _lwp_start")
				}
			})
		}
	}
}

func TestSolarisVerdictSurvivesPacking(t *testing.T) {
	c := solaris.New(64)
	solarisCrash(c, solarisCase{symbols: true, chain: true})
	core := c.Write(t)
	if packed := testbed.Run(t, "pack", core, "-o", core+".pack"); packed.ExitCode != 0 {
		t.Errorf("%+v", packed)
	}
	for _, path := range []string{core, core + ".pack"} {
		if got := testbed.Run(t, path); got.ExitCode != 0 || !strings.Contains(got.Stdout, "solaris/sparc64") || !strings.Contains(got.Stdout, "null write in poke") {
			t.Errorf("%s: %+v", path, got)
		}
	}
}
