using System;
using System.Threading;

// Fails fast, or hangs with a main thread, a pool and a thread that have no names of their own.
public static class Ledger
{
    static readonly object Accounts = new object(), Journal = new object();

    static void Main(string[] args)
    {
        if (args[0] == "fail")
            Environment.FailFast("ledger " + args.Length + " corrupt"); // @fail
        if (args[0] == "fail-with-cause")
            Environment.FailFast("no ledger", new FormatException("torn page")); // @cause

        var done = new ManualResetEvent(false);
        ThreadPool.QueueUserWorkItem(_ => done.Set());
        done.WaitOne();
        lock (Accounts)
        {
            RunUntilBlocked(new Thread(Post));
            RunUntilBlocked(new Thread(Audit) { Name = "auditor" });
            Console.WriteLine("READY to block");
            lock (Journal) { }
        }
    }

    static void RunUntilBlocked(Thread thread)
    {
        thread.Start();
        while ((thread.ThreadState & ThreadState.WaitSleepJoin) == 0)
            Thread.Sleep(1);
    }

    static void Post()
    {
        lock (Journal) lock (Accounts) { }
    }

    static void Audit()
    {
        lock (Accounts) { } // @audit
    }
}
