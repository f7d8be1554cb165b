using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

// Has a library treat Mono's signals as the first argument says, and then does what the second says.
class Signals
{
    [DllImport("signals")] static extern void install(string handler);
    [DllImport("signals")] static extern void act(string action);

    class Account { public int Balance = 1; }

    static volatile int rounds;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int BalanceOf(Account account) { return account.Balance; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Share(int total, int parts) { return total / parts; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static unsafe int Peek(long address) { return *(int*)address; }

    static void Spin() { while (true) rounds++; }

    static void Main(string[] args)
    {
        install(args[0]);
        try {
            switch (args[1]) {
            case "null": BalanceOf(null); break;
            case "divide": Share(1, 0); break;
            case "wild": Peek(0x100000); break;
            case "timer":
                act("timer");
                new Thread(() => { while (rounds == 0) Thread.Yield(); act("tick"); }).Start();
                Spin();
                break;
            case "return-beside": act("exit-beside"); break;
            case "exit-beside": act(args[1]); Environment.Exit(0); break;
            default: act(args[1]); break;
            }
        } catch (SystemException) {
            act("null-write");
        }
    }
}
