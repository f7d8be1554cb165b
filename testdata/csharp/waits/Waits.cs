using System;
using System.Reflection;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

class Lost { }
class Kept { }

// Makes threads wait in the way that its argument names, and prints READY once they do.
class Waits
{
    static readonly object Lost = new Lost(), Kept = new Kept();
    static SpinLock spinLock = new SpinLock(false);

    [DllImport("libc")] static extern int pause();

    static void Main(string[] args)
    {
        switch (args[0])
        {
            case "ownerless": Ownerless(); break;
            case "cycles": Cycles(); break;
            case "signal and wait": SignalAndWait(); break;
            case "heir": Inherit(() => { lock (Kept) { } }); break;
            case "doubtful heir": Inherit(() => { Anything(); lock (Kept) { } }); break;
            case "finalizer": StickFinalizer(args[1]); break;
            default: Healthy(); break;
        }
        Console.WriteLine("READY");
        Console.ReadLine();
    }

    static Action Anything = () => { };

    // Returns once the new thread waits.
    static Thread Stick(string name, ThreadStart body)
    {
        var thread = new Thread(body) { Name = name, IsBackground = true };
        thread.Start();
        AwaitRest(thread);
        return thread;
    }

    static void AwaitRest(Thread thread)
    {
        while (!thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin))
            Thread.Sleep(1);
    }

    static void Ownerless()
    {
        Mutex first = new Mutex(), second = new Mutex();
        var held = new CountdownEvent(2);
        Monitor.Enter(Kept);
        Stick("first", () => { first.WaitOne(); held.Signal(); lock (Kept) { } });
        Stick("second", () => { second.WaitOne(); held.Signal(); lock (Kept) { } });
        held.Wait();
        bool taken = false;
        spinLock.Enter(ref taken);
        Stick("any", () => WaitHandle.WaitAny(new[] { first, second }));
        Stick("spinner", () => { bool mine = false; spinLock.Enter(ref mine); });
    }

    static void Cycles()
    {
        object gate = new object(), door = new object();
        var mutex = new Mutex();
        var taker = new Thread(() => { lock (gate) mutex.WaitOne(); }) { Name = "taker" };
        var held = new ManualResetEventSlim();
        Stick("holder", () => { mutex.WaitOne(); taker.Start(); AwaitRest(taker); held.Set(); lock (gate) { } });
        held.Wait();

        var saver = new Thread(() => { lock (door) { } }) { Name = "saver" };
        Stick("closer", () => { lock (door) { saver.Start(); saver.Join(); } });
        AwaitRest(saver);

        new Thread(() => { lock (Kept) { StickFinalizer("lock"); Collecting.Set(); GC.WaitForPendingFinalizers(); } }) { Name = "collector" }.Start();
        Collecting.Wait();
    }

    static void SignalAndWait()
    {
        var mutex = new Mutex();
        var asked = new ManualResetEvent(false);
        var taker = new Thread(() => { lock (Kept) WaitHandle.SignalAndWait(asked, mutex); }) { Name = "taker" };
        var held = new ManualResetEventSlim();
        Stick("holder", () => { mutex.WaitOne(); taker.Start(); asked.WaitOne(); held.Set(); lock (Kept) { } });
        held.Wait();
    }

    static readonly ManualResetEventSlim Collecting = new ManualResetEventSlim(), Closing = new ManualResetEventSlim();

    class Connection
    {
        public string How;

        ~Connection()
        {
            Closing.Set();
            switch (How)
            {
                case "lock": lock (Kept) break;
                case "event": new ManualResetEvent(false).WaitOne(); break;
                case "task": new TaskCompletionSource<int>().Task.Wait(); break;
                case "sleep": Thread.Sleep(Timeout.Infinite); break;
                default: for (;;) pause();
            }
        }
    }

    static void StickFinalizer(string how)
    {
        do
        {
            GC.KeepAlive(new Connection { How = how });
            GC.Collect();
        } while (!Closing.Wait(10));
    }

    // A thread ends with a lock, and one of the heirs is given its number. The main thread holds what they want.
    static void Inherit(ThreadStart heir)
    {
        var leaver = new Thread(() => Monitor.Enter(Lost));
        leaver.Start();
        leaver.Join();
        Monitor.Enter(Kept);
        while (!IsOwnedByAThread(Lost, Stick("heir", heir)))
            GC.Collect();
        Console.WriteLine("READY");
        lock (Lost) { }
    }

    // The lock word of an object that nobody has waited for holds its owner's number. So does the runtime's record of a thread.
    static unsafe bool IsOwnedByAThread(object gate, Thread thread)
    {
        const BindingFlags own = BindingFlags.Instance | BindingFlags.NonPublic;
        object record = typeof(Thread).GetField("internal_thread", own).GetValue(thread);
        var info = (int*)(IntPtr)record.GetType().GetField("runtime_thread_info", own).GetValue(record);
        TypedReference reference = __makeref(gate);
        long* header = *(long**)((IntPtr*)&reference)[1];
        return header[1] >> 10 == info[4];
    }

    static void Healthy()
    {
        var slim = new ReaderWriterLockSlim();
        var mutex = new Mutex();
        var never = new ManualResetEvent(false);
        var held = new ManualResetEventSlim();
        Stick("owner", () => { mutex.WaitOne(); held.Set(); Thread.Sleep(TimeSpan.FromDays(1)); });
        held.Wait();
        slim.EnterReadLock();
        Task.Run(() => { }).Wait();
        Stick("patient", () => slim.TryEnterWriteLock(TimeSpan.FromDays(1)));
        Stick("next", () => mutex.WaitOne());
        Stick("permit", () => new Semaphore(0, 1).WaitOne());
        Stick("any", () => WaitHandle.WaitAny(new WaitHandle[] { never, new AutoResetEvent(false) }));
        Stick("releaser", () => WaitHandle.SignalAndWait(new Mutex(true), never));
        Stick("for ever", () => Thread.CurrentThread.Join());
        var worker = Stick("worker", () => { var own = new Mutex(true); never.WaitOne(); GC.KeepAlive(own); });
        Console.WriteLine("READY");
        worker.Join();
    }
}
