# Runs a program under gdb, and writes a core at the signal that would have killed it.
# Runtimes handle most faults themselves, so only a signal without a handler counts.
import gdb


def is_handled(pid, signal):
    with open(f"/proc/{pid}/status") as status:
        masks = [int(line.split()[1], 16) for line in status if line.startswith(("SigCgt:", "SigIgn:"))]
    return any(mask >> (signal - 1) & 1 for mask in masks)


gdb.execute("set print thread-events off")
gdb.execute("set auto-solib-add off")
gdb.execute("set disable-randomization off")
gdb.execute("handle all nostop noprint pass", to_string=True)
gdb.execute("handle SIGQUIT SIGILL SIGABRT SIGBUS SIGFPE SIGSEGV SIGSYS SIGXFSZ stop pass", to_string=True)
gdb.execute("run", to_string=True)
while pid := gdb.selected_inferior().pid:
    if is_handled(pid, int(gdb.parse_and_eval("$_siginfo.si_signo"))):
        gdb.execute("continue", to_string=True)
    else:
        gdb.execute(f"generate-core-file core.{pid}", to_string=True)
        gdb.execute("kill", to_string=True)
