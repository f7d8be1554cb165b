using System;
using System.Threading;
using System.Threading.Tasks;

// A healthy server whose threads, locks and tasks are moved by many collections.
class Load {
    const int Clients = 4;
    static volatile object sink;
    static volatile Load shop = new Load();

    readonly object journal = new object();
    readonly ReaderWriterLockSlim prices = new ReaderWriterLockSlim();
    readonly SemaphoreSlim stock = new SemaphoreSlim(1);

    static void Work() {
        for (int i = 0; i < 200; i++) {
            sink = new byte[200];
        }
    }

    void Serve(int turn) {
        switch (turn % 4) {
        case 0:
            lock (journal) {
                Work();
            }
            break;
        case 1:
            prices.EnterReadLock();
            Work();
            prices.ExitReadLock();
            break;
        case 2:
            prices.EnterWriteLock();
            Work();
            prices.ExitWriteLock();
            break;
        default:
            stock.Wait();
            Work();
            stock.Release();
            break;
        }
    }

    static void Request(int turn) {
        Load current = shop;
        Task task = Task.Run(() => current.Serve(turn));
        current.Serve(turn + 1);
        task.Wait();
    }

    static void Main() {
        for (int i = 0; i < Clients; i++) {
            Request(i);
            new Thread(() => { for (int turn = 0; ; turn++) Request(turn & 3); }) { Name = "client-" + i }.Start();
        }
        Console.WriteLine("READY");
        while (true) {
            shop = new Load();
            var clock = System.Diagnostics.Stopwatch.StartNew();
            GC.Collect();
            Thread.Sleep(1 + 5 * (int)clock.ElapsedMilliseconds);
        }
    }
}
