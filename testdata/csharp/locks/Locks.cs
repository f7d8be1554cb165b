using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Left { }
class Right { }
class Door { }
class Bell { }
class Lost { }
class Quiet { }

// Gets threads stuck in the way that its argument names.
class Locks
{
    static readonly Barrier Both = new Barrier(2);
    static readonly object Bare = new Door(), Unseen = new Quiet();

    [DllImport("locks")] static extern void block_signals();
    [DllImport("locks")] static extern bool others_sleep();

    static void Main(string[] args)
    {
        switch (args[0])
        {
            case "deadlock": Deadlocks(); break;
            case "waits": Waits(); break;
            case "busy": Contend(); break;
            case "deaf": Stall(() => { block_signals(); Forever(); }); break;
            case "unsafe": Stall(pause_unsafely); break;
        }
        Console.WriteLine("READY");
        Console.ReadLine();
    }

    static Thread Start(string name, ThreadStart body)
    {
        var thread = new Thread(body) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    static void Settle(params Thread[] threads)
    {
        // A thread that has been woken keeps its state until it runs, but the kernel knows.
        for (int calm = 0; calm < 3; Thread.Sleep(1))
            calm = Array.TrueForAll(threads, t => t.ThreadState.HasFlag(ThreadState.WaitSleepJoin)) && others_sleep() ? calm + 1 : 0;
    }

    static void Forever() => Thread.Sleep(Timeout.Infinite);

    static void Deadlocks()
    {
        object left = new Left(), right = new Right();
        Settle(Start("left", () => Take(left, right)), Start("right", () => Take(right, left)));
        Settle(Start("bystander", () => Enter(left)));
        var initializer = Start("initializer", () => Slow.Touch());
        Settle(initializer);
        Start("user", () => { lock (Bare) { Slow.Go.Set(); Touch(); } });
        Settle(initializer);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Touch() => Initialized.Touch();

    static class Slow
    {
        public static readonly ManualResetEvent Go = new ManualResetEvent(false);

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Touch() => Initialized.Touch();
    }

    static class Initialized
    {
        static Initialized()
        {
            Slow.Go.WaitOne();
            lock (Bare) { }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Touch() { }
    }

    static void Take(object first, object second)
    {
        lock (first)
        {
            Both.SignalAndWait();
            Enter(second);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Enter(object gate)
    {
        lock (gate)
            Forever();
    }

    // None of these is a deadlock.
    static void Waits()
    {
        object left = new Left(), right = new Right(), bell = new Bell(), rung = new Bell(), lost = new Lost();
        Settle(Start("timed", () => { lock (left) { Both.SignalAndWait(); Monitor.TryEnter(right, 3600000); } }),
               Start("untimed", () => Take(right, left)),
               Start("nested", () => Outer(new Left(), new Right())),
               Start("listener", () => Listen(bell)),
               Start("woken", () => Listen(rung)),
               Start("synchronized", Synchronized),
               Start("bare", () => { Monitor.Enter(Bare); Monitor.Enter(Unseen); Forever(); }));
        Settle(Start("ringer", () => { lock (rung) { Monitor.Pulse(rung); Forever(); } }),
               Start("queued", () => Enter(Bare)));
        var go = new ManualResetEvent(false);
        var leaver = Start("leaver", () => { Monitor.Enter(lost); go.WaitOne(); });
        Settle(leaver);
        Settle(Start("abandoned", () => Enter(lost)));
        go.Set();
        leaver.Join();
        Settle();
    }

    static void Outer(object first, object second)
    {
        lock (first)
            Inner(first, second);
        GC.KeepAlive(second);
    }

    static void Inner(object first, object second)
    {
        try { Enter(second); }
        finally { GC.KeepAlive(first); }
    }

    static void Listen(object bell)
    {
        lock (bell)
            Monitor.Wait(bell);
    }

    [MethodImpl(MethodImplOptions.Synchronized)]
    static void Synchronized() => Forever();

    // Threads take locks in one order, and keep the collector busy.
    static void Contend()
    {
        object[] gates = { new Left(), new Right(), new Door() };
        for (int i = 0; i < 6; i++)
        {
            int first = i % 2;
            Start("worker", () => {
                for (;;)
                    lock (gates[first])
                        lock (gates[2])
                            GC.KeepAlive(new byte[4000]);
            });
        }
    }

    static void Stall(ThreadStart culprit)
    {
        Start("culprit", culprit);
        while (!is_unstoppable())
            Thread.Sleep(1);
        // Once the collection has begun, no managed thread can say so.
        announce_when_stuck();
        GC.Collect();
    }

    [DllImport("locks")] static extern bool is_unstoppable();
    [DllImport("locks")] static extern void announce_when_stuck();
    [DllImport("locks")] static extern void pause_unsafely();
}
