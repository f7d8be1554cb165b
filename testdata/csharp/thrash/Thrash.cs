using System;
using System.Diagnostics;
using System.Threading;

// Keeps the collector busy in the way that its argument names, with many objects to mark.
class Thrash
{
    class Node { public Node Next; }

    static Node kept;
    static object garbage;

    static void Main(string[] args)
    {
        for (int i = 0; i < 600000; i++) kept = new Node { Next = kept };
        var clock = Stopwatch.StartNew();
        // Its next collections are watched only once they have taken a second in all.
        while (clock.ElapsedMilliseconds < 1500) GC.Collect();
        new Thread(() => Run(args[0])) { Name = "worker", IsBackground = true }.Start();
        Console.WriteLine("READY");
        Console.ReadLine();
    }

    static void Run(string how)
    {
        for (;;)
        {
            switch (how)
            {
                case "request": GC.Collect(); break; // @request
                case "large": garbage = new byte[4000000]; break;
                case "young": for (int i = 0; i < 100000; i++) garbage = new byte[100]; Thread.Sleep(1); break;
                default: Thread.Sleep(Timeout.Infinite); break;
            }
        }
    }
}
