using System;
using System.Threading;

// Threads that wait in a library, called from the entry assembly and from another that is named after it.
class Shop {
    static void Main() {
        Start("entry", Order);
        Stock.Repository.Connect = Pools.Pool.Borrow;
        Start("module", Stock.Repository.Load);
        Console.WriteLine("READY to block");
    }

    static void Order() {
        Pools.Pool.Borrow(); // @order
    }

    static void Start(string name, ThreadStart body) {
        var thread = new Thread(body) { Name = name };
        thread.Start();
        while ((thread.ThreadState & ThreadState.WaitSleepJoin) == 0) {
            Thread.Yield();
        }
    }
}
