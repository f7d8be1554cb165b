// Each of many threads has a worker of io_uring.
using System;
using System.Runtime.InteropServices;
using System.Threading;

class Uring {
    const int Owners = 16;
    static readonly CountdownEvent started = new CountdownEvent(Owners);

    [DllImport("ring")] static extern int start_ring();

    static void Own() {
        if (start_ring() < 0) Console.WriteLine("UNAVAILABLE io_uring");
        started.Signal();
        Thread.Sleep(Timeout.Infinite);
    }

    static void Main() {
        for (int i = 0; i < Owners; i++) new Thread(Own) { Name = "owner" }.Start();
        started.Wait();
        Console.WriteLine("READY to block");
        Thread.Sleep(Timeout.Infinite);
    }
}
