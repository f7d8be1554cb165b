using System;
using System.Threading;

// Threads that look alike at one instant, of which some get nowhere and others are healthy.
static class Motion {
    static readonly object Stock = new object(), Orders = new object(), Session = new object();
    static volatile bool done;
    static long sink;
    static object garbage;

    static void Main(string[] arguments) {
        switch (arguments[0]) {
            case "jams": Jams(); break;
            case "spins": Spins(); break;
            case "hot": HotLocks(); break;
            case "busy": Busy(); break;
            case "allocates": Start("allocator", Allocate); break;
            case "returns": Settle("logger", 1, () => Thread.Sleep(Timeout.Infinite)); Console.WriteLine("READY"); return;
            case "calls": Start("summer", () => { while (true) { Compute(2000000); } }); break;
        }
        if (arguments.Length > 1) { // each collection wakes every thread with a signal
            StartMany("collector", 1, () => { GC.Collect(0); Thread.Sleep(20); });
        }
        Console.WriteLine("READY");
        Thread.Sleep(Timeout.Infinite);
    }

    static Thread Start(string name, ThreadStart body) {
        var thread = new Thread(body) { Name = name };
        thread.Start();
        return thread;
    }

    static void Settle(string name, int count, ThreadStart body) {
        for (int i = 1; i <= count; i++) {
            var thread = Start(count == 1 ? name : name + "-" + i, body);
            while ((thread.ThreadState & ThreadState.WaitSleepJoin) == 0) {
                Thread.Sleep(1);
            }
        }
    }

    static void Jams() {
        Settle("restocker", 1, () => { lock (Stock) { Thread.Sleep(1000000000); } }); // @restock
        Settle("middle", 1, () => { lock (Orders) lock (Stock) { sink++; } });
        Settle("client", 4, () => { lock (Orders) { sink++; } });
        var never = new ManualResetEvent(false);
        Settle("requester", 1, () => { lock (Session) { never.WaitOne(); } }); // @request
        Settle("closer", 1, () => { lock (Session) { sink++; } });
    }

    static void AwaitFlag() {
        while (!done) { }
    }

    static void YieldForTurn() {
        while (Interlocked.CompareExchange(ref sink, 1, -1) != -1) {
            Thread.Yield();
        }
    }

    static void Spins() {
        Start("flag", AwaitFlag);
        Start("yielder", YieldForTurn);
    }

    static void Compute(int rounds) {
        long value = sink;
        for (int i = 0; i < rounds; i++) {
            value = value * 31 + (value >> 7) + i;
        }
        sink = value;
    }

    static void StartMany(string name, int count, Action round) {
        for (int i = 1; i <= count; i++) {
            Start(name + "-" + i, () => { while (true) { round(); } });
        }
    }

    static void HotLocks() {
        var prices = new ReaderWriterLockSlim();
        StartMany("monitor", 8, () => { lock (Stock) { Compute(20000); } Thread.Sleep(1); });
        StartMany("napper", 8, () => { lock (Orders) { Thread.Sleep(5); } });
        StartMany("reader", 4, () => { prices.EnterReadLock(); Thread.Sleep(2); prices.ExitReadLock(); Thread.Sleep(1); });
        StartMany("writer", 2, () => { prices.EnterWriteLock(); Thread.Sleep(2); prices.ExitWriteLock(); Thread.Sleep(5); });
    }

    static void Allocate() {
        while (true) {
            for (int i = 0; i < 100000; i++) { sink++; }
            garbage = new byte[100];
        }
    }

    static void Again(object state) {
        Compute(2000000);
        ThreadPool.QueueUserWorkItem(Again);
    }

    static void Busy() {
        ThreadPool.QueueUserWorkItem(Again);
        StartMany("allocator", 1, () => { Compute(100000); garbage = new byte[64]; });
    }
}
