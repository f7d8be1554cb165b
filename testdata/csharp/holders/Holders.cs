using System;
using System.Threading;

// Locks that are held for good: by a worker whose task leaked them, or by a leader.
static class Holders {
    static readonly object Plain = new object();
    static readonly ReaderWriterLockSlim Slim = new ReaderWriterLockSlim();
    static readonly ReaderWriterLock Old = new ReaderWriterLock();
    static readonly Mutex Lead = new Mutex();

    static void Main(string[] arguments) {
        if (arguments[0] == "leaks") {
            var taken = new ManualResetEvent(false);
            ThreadPool.QueueUserWorkItem(_ => {
                Monitor.Enter(Plain);
                Slim.EnterWriteLock();
                Old.AcquireReaderLock(Timeout.Infinite);
                Lead.WaitOne();
                taken.Set();
            });
            taken.WaitOne();
            Settle("heir-1", () => { lock (Plain) { } });
            Settle("heir-2", () => Slim.EnterReadLock());
            Settle("heir-3", () => Old.AcquireWriterLock(Timeout.Infinite));
            Settle("heir-4", () => Lead.WaitOne());
        } else {
            Settle("leader", Serve);
            Settle("standby", Serve);
        }
        Console.WriteLine("READY to block");
        Thread.Sleep(Timeout.Infinite);
    }

    static void Settle(string name, ThreadStart body) {
        var thread = new Thread(body) { Name = name };
        thread.Start();
        while ((thread.ThreadState & ThreadState.WaitSleepJoin) == 0) {
            Thread.Sleep(1);
        }
    }

    static void Serve() {
        Lead.WaitOne();
        while (true) {
            Thread.Sleep(60000);
        }
    }
}
