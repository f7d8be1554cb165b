using System;
using System.Runtime.InteropServices;
using System.Threading;

// Has a thread in each way of staying in a Go library.
class Guest
{
    [DllImport("guest")]
    static extern void Enter(int way);

    [DllImport("guest", EntryPoint = "await")]
    static extern void Await();

    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    static void host(object way) => Enter((int)way);

    static void Main()
    {
        for (int way = 0; way < 3; way++)
            new Thread(host).Start(way);
        Enter(3);
        Await();
        Console.WriteLine("READY");
        Console.ReadLine();
    }
}
