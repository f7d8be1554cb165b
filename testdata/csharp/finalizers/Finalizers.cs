using System;
using System.Threading;

// Gets the finalizer thread stuck in the way that its argument names, or keeps it busy.
class Finalizers
{
    const int Garbage = 50;
    static readonly object Registry = new object();
    static readonly ManualResetEvent Entered = new ManualResetEvent(false);
    static volatile bool closed = false;
    static Action release;
    static int released;
    static Thread finalizer;

    class Handle
    {
        ~Handle() { release(); } // @finalizer
    }

    static void Main(string[] args)
    {
        switch (args[0])
        {
            case "lock":
                var holder = Start("holder", () => { lock (Registry) Thread.Sleep(Timeout.Infinite); });
                AwaitSleep(holder);
                Jam(() => { lock (Registry) released++; });
                AwaitSleep(finalizer);
                break;
            case "spin": Jam(() => { while (!closed) { } }); break;
            case "poll": Jam(() => { while (!closed) Thread.Sleep(5); }); break;
            case "busy":
                release = () => { lock (Registry) Work(); };
                Start("user", () => { for (;;) lock (Registry) Work(); });
                Start("maker", () => { for (;;) { Litter(2000); GC.Collect(); GC.WaitForPendingFinalizers(); } });
                break;
        }
        Console.WriteLine(args[0] == "lock" ? "READY to block" : "READY");
        Console.ReadLine();
    }

    static void Work()
    {
        for (int i = 0; i < 100; i++) released += i.ToString().Length;
    }

    static void Jam(Action wait)
    {
        release = () => { finalizer = Thread.CurrentThread; Entered.Set(); wait(); };
        Start("maker", () => Litter(Garbage)).Join(); // so that no stack points to one
        do GC.Collect(); while (!Entered.WaitOne(10));
        GC.Collect();
    }

    static void Litter(int count)
    {
        for (int i = 0; i < count; i++) new Handle();
    }

    static Thread Start(string name, ThreadStart body)
    {
        var thread = new Thread(body) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    static void AwaitSleep(Thread thread)
    {
        while (!thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin)) Thread.Sleep(1);
    }
}
