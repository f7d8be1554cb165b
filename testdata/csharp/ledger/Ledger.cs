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
            new Thread(Post).Start();
            Thread.Sleep(300);
            new Thread(Audit) { Name = "auditor" }.Start();
            Thread.Sleep(300);
            Console.WriteLine("READY");
            lock (Journal) { }
        }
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
