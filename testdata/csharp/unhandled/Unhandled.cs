// Waits in the handler of an unhandled exception of its own class. The argument says where that is thrown.
using System;
using System.Threading;

class Shortfall : Exception
{
    public Shortfall() : base("the ledger is short") { }
}

static class Unhandled
{
    static void Throw() => throw new Shortfall();

    static void Main(string[] args)
    {
        AppDomain.CurrentDomain.UnhandledException += delegate {
            Console.WriteLine("READY");
            Thread.Sleep(Timeout.Infinite);
        };
        if (args[0] == "thread")
            new Thread(Throw).Start();
        else if (args[0] == "pool")
            ThreadPool.QueueUserWorkItem(_ => Throw());
        else
            Throw();
        Thread.Sleep(Timeout.Infinite);
    }
}
