using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

static class Registry
{
    public static readonly object Gate = new object();
}

class Account<T>
{
    public T Balance;
    readonly object balanceLock = new object();
    public ReaderWriterLockSlim History { get; } = new ReaderWriterLockSlim();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Locked(Action then)
    {
        lock (balanceLock)
            then();
        GC.KeepAlive(this);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Rewrite()
    {
        History.EnterWriteLock();
        GC.KeepAlive(this);
    }
}

// Enters a monitor in a way that its holder's code does not show.
class Guard
{
    public virtual void Enter(object gate) => Monitor.Enter(gate);
}

class Savings : Account<decimal> { }

// Makes threads wait for the locks and tasks of the class library, in the way that its argument names.
class Graph
{
    static readonly object Alias = Registry.Gate;
    static readonly ReaderWriterLockSlim Catalog = new ReaderWriterLockSlim();
    static readonly Mutex Printer = new Mutex();
    static SpinLock tracked = new SpinLock(true), untracked = new SpinLock(false);

    static void Main(string[] args)
    {
        ThreadPool.SetMinThreads(16, 16);
        switch (args[0])
        {
            case "cycles": ReadWriteCycles(); MutexCycles(); TaskCycles(); NamedCycles(); Settle(); break;
            case "abandoned": Abandoned(); Settle(); break;
            case "healthy": Healthy(); Settle(); break;
            case "spin": SpinCycle(); break;
            case "busy": Busy(); break;
        }
        Console.WriteLine("READY");
        Console.ReadLine();
    }

    static readonly List<Thread> Resting = new List<Thread>();

    static Thread Start(string name, Action body)
    {
        var thread = new Thread(() => body()) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    // Starts a thread that ends up waiting, and returns once it does.
    static void Stick(string name, Action body)
    {
        Start(name, () => { Enlist(); body(); });
        Settle(name);
    }

    static void Enlist(string name = null)
    {
        if (name != null)
            Thread.CurrentThread.Name = name;
        lock (Resting)
            Resting.Add(Thread.CurrentThread);
    }

    // Waits until all enlisted threads sleep, the named one among them.
    static void Settle(string name = null)
    {
        for (int calm = 0; calm < 3; Thread.Sleep(1))
        {
            Thread[] threads;
            lock (Resting)
                threads = Resting.ToArray();
            bool present = name == null || threads.Any(t => t.Name == name);
            calm = present && threads.All(t => t.ThreadState.HasFlag(ThreadState.WaitSleepJoin)) && NoneRuns() ? calm + 1 : 0;
        }
    }

    // A thread that has been woken keeps its state until it runs, but the kernel knows.
    static bool NoneRuns()
    {
        try { return Directory.GetDirectories("/proc/self/task").Count(task => !File.ReadAllText(task + "/stat").Contains(") S ")) <= 1; }
        catch (IOException) { return false; }
    }

    static void Forever() => Thread.Sleep(Timeout.Infinite);

    // One thread takes something and then wants a monitor, under which another thread waits for what the first has.
    static void Cycle(string name, Action take, Action want, Action between = null)
    {
        var gate = new object();
        var go = new ManualResetEvent(false);
        Stick(name + "-holder", () => { take(); go.WaitOne(); lock (gate) { } });
        between?.Invoke();
        Stick(name + "-waiter", () => { lock (gate) want(); });
        go.Set();
    }

    static ReaderWriterLockSlim Slim() => new ReaderWriterLockSlim(LockRecursionPolicy.SupportsRecursion);

    static void ReadWriteCycles()
    {
        ReaderWriterLockSlim written = Slim(), read = Slim(), queued = Slim(), upgraded = Slim(), upgradeable = Slim(), other = Slim();
        Cycle("write", written.EnterWriteLock, written.EnterReadLock);
        Stick("bystander", () => { read.EnterReadLock(); Forever(); });
        Cycle("read", () => { read.EnterReadLock(); read.EnterReadLock(); other.EnterReadLock(); }, read.EnterWriteLock);
        Cycle("queue", queued.EnterReadLock, queued.EnterReadLock, () => Stick("queue-writer", queued.EnterWriteLock));
        Cycle("upgrade", upgraded.EnterReadLock, () => { upgraded.EnterUpgradeableReadLock(); upgraded.EnterWriteLock(); });
        Cycle("upgradeable", upgradeable.EnterUpgradeableReadLock, upgradeable.EnterUpgradeableReadLock);

        ReaderWriterLock oldWritten = new ReaderWriterLock(), oldRead = new ReaderWriterLock(), own = new ReaderWriterLock();
        var held = new ManualResetEvent(false);
        Stick("old-first", () => { oldWritten.AcquireWriterLock(-1); held.WaitOne(); oldRead.AcquireWriterLock(-1); });
        Stick("old-second", () => { oldRead.AcquireReaderLock(-1); oldWritten.AcquireReaderLock(-1); });
        held.Set();
        Stick("old-self", () => { own.AcquireReaderLock(-1); own.AcquireWriterLock(-1); });
    }

    static void MutexCycles()
    {
        Mutex wanted = new Mutex(), kept = new Mutex(), named = new Mutex(false, "graph"), first = new Mutex(), second = new Mutex();
        Stick("keeper", () => { kept.WaitOne(); Forever(); });
        Cycle("all", () => wanted.WaitOne(), () => WaitHandle.WaitAll(new WaitHandle[] { new Mutex(), wanted, kept, new ManualResetEvent(true) }));
        Cycle("any", () => { first.WaitOne(); second.WaitOne(); }, () => WaitHandle.WaitAny(new[] { first, second }));
        Cycle("named", () => named.WaitOne(), () => named.WaitOne());
    }

    // A thread waits under a monitor for a task that wants the monitor.
    static void TaskCycle(string name, Func<Action, Task> start, Action<Task> wait)
    {
        var gate = new object();
        var started = new ManualResetEvent(false);
        Stick(name + "-waiter", () => {
            lock (gate)
            {
                Task task = start(() => { Enlist(name + "-runner"); started.Set(); lock (gate) { } });
                started.WaitOne();
                wait(task);
            }
        });
        Settle(name + "-runner");
    }

    static Task<T> Own<T>(Func<T> body) => Task.Factory.StartNew(body, TaskCreationOptions.LongRunning);
    static Task Own(Action body) => Task.Factory.StartNew(body, TaskCreationOptions.LongRunning);

    static async Task After(Task first, Action then)
    {
        await first.ConfigureAwait(false);
        await Task.Yield();
        then();
    }

    static void TaskCycles()
    {
        TaskCycle("wait", Own, task => task.Wait());
        TaskCycle("result", body => Task.Run(() => { body(); return 1; }), task => GC.KeepAlive(((Task<int>)task).Result));
        TaskCycle("unwrap", body => Task.Run(async () => { body(); await Task.Yield(); }), task => task.GetAwaiter().GetResult());
        TaskCycle("waitall", Own, task => Task.WaitAll(Own(Forever), task, Own(Forever)));
        TaskCycle("whenall", Own, task => Task.WhenAll(task.ContinueWith(_ => { }), Task.Delay(-1)).Wait());
        TaskCycle("nested", body => Own(() => new Task(body).RunSynchronously()), task => task.Wait());
        TaskCycle("awaited", body => After(Own(body), () => { }), task => task.Wait());
        TaskCycle("resumed", body => Task.Run(() => After(Task.Delay(20), body)), task => task.Wait());
        TaskCycle("child", body => Own(() => { Task.Factory.StartNew(body, TaskCreationOptions.LongRunning | TaskCreationOptions.AttachedToParent); }), task => task.Wait());
    }

    static void NamedCycles()
    {
        var go = new ManualResetEvent(false);
        var account = new Savings();
        Stick("static-first", () => { Catalog.EnterWriteLock(); go.WaitOne(); Printer.WaitOne(); });
        Stick("static-second", () => { Printer.WaitOne(); go.WaitOne(); lock (Registry.Gate) { } });
        Stick("static-third", () => { lock (Registry.Gate) Catalog.EnterReadLock(); });
        Stick("instance-first", () => { account.History.EnterReadLock(); go.WaitOne(); account.Locked(Forever); });
        Stick("instance-second", () => account.Locked(account.Rewrite));
        go.Set();
        GC.KeepAlive(Alias);
    }

    // Threads that spin never settle, so the test looks at their stacks.
    static void SpinCycle()
    {
        object gate = new object(), door = new object();
        var go = new CountdownEvent(2);
        var timed = new SpinLock[1];
        Stick("holder", () => { bool taken = false; tracked.Enter(ref taken); go.Wait(); lock (gate) { } });
        Stick("timed-holder", () => { bool taken = false; timed[0].Enter(ref taken); go.Wait(); lock (door) { } });
        var spinner = Start("spinner", () => { lock (gate) { go.Signal(); Spin(ref tracked); } });
        var patient = Start("patient", () => { lock (door) { go.Signal(); bool taken = false; timed[0].TryEnter(86400000, ref taken); } });
        go.Wait();
        foreach (var thread in new[] { spinner, patient })
            while (!thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin))
                Thread.Yield();
    }

    static void Abandoned()
    {
        ReaderWriterLockSlim written = Slim(), read = Slim();
        var old = new ReaderWriterLock();
        var end = new ManualResetEvent(false);
        var taken = new ManualResetEvent(false);
        var leaver = Start("leaver", () => { written.EnterWriteLock(); read.EnterReadLock(); old.AcquireReaderLock(-1); taken.Set(); end.WaitOne(); });
        taken.WaitOne();
        Stick("bystander", () => { read.EnterReadLock(); Forever(); });
        Stick("reader", written.EnterReadLock);
        Stick("writer", read.EnterWriteLock);
        Stick("old-writer", () => old.AcquireWriterLock(-1));
        end.Set();
        leaver.Join();
    }

    // Each of these looks like one of the cycles, and has a way out.
    static void Healthy()
    {
        const int day = 86400000;
        ReaderWriterLockSlim timed = Slim(), left = Slim(), shared = Slim(), upgraded = Slim();
        Mutex mutex = new Mutex(), either = new Mutex();
        Cycle("timed", timed.EnterReadLock, () => timed.TryEnterWriteLock(day));
        Cycle("left", () => { left.EnterReadLock(); left.ExitReadLock(); }, left.EnterWriteLock, () => Stick("stayer", () => { left.EnterReadLock(); Forever(); }));
        Cycle("plain", shared.EnterReadLock, shared.EnterUpgradeableReadLock, () => Stick("upgrader", () => { shared.EnterUpgradeableReadLock(); Forever(); }));
        Stick("slow", () => { upgraded.EnterReadLock(); Forever(); });
        Stick("upgrading", () => { upgraded.EnterUpgradeableReadLock(); upgraded.EnterReadLock(); upgraded.EnterWriteLock(); });
        Cycle("all", () => mutex.WaitOne(), () => WaitHandle.WaitAll(new[] { mutex, new Mutex() }, day));
        Cycle("any", () => either.WaitOne(), () => WaitHandle.WaitAny(new WaitHandle[] { either, new ManualResetEvent(false) }));
        var slept = new Mutex();
        Stick("sleeper", () => { slept.WaitOne(); Forever(); });
        Stick("chooser", () => WaitHandle.WaitAny(new[] { either, slept }));
        object hidden = new object(), inner = new object();
        Stick("napper", () => { lock (inner) Thread.Sleep(day); });
        Stick("guarded", () => { new Guard().Enter(hidden); lock (inner) { } });
        Stick("guard-waiter", () => { lock (hidden) { } });
        TaskCycle("patient", Own, task => task.Wait(day));
        TaskCycle("waitany", Own, task => Task.WaitAny(task, Task.Delay(day)));
        TaskCycle("whenany", Own, task => Task.WhenAny(task, Task.Delay(day)).Wait());
        TaskCycle("sibling", body => After(Task.Delay(1), body), task => After(Task.Delay(day), () => { }).Wait());
        TaskCycle("other", Own, task => { task.ContinueWith(_ => { }); Own(Forever).Wait(); });
    }

    static void Work() => GC.KeepAlive(new byte[2000].Sum(b => b));

    static void Spin(ref SpinLock spinLock)
    {
        bool taken = false;
        spinLock.Enter(ref taken);
        try { Work(); }
        finally { spinLock.Exit(); }
    }

    // Threads and tasks contend for every kind of lock, in one order.
    static void Busy()
    {
        var old = new ReaderWriterLock();
        var second = new Mutex();
        var table = new ConcurrentDictionary<int, int>();
        var console = TextWriter.Synchronized(new StreamWriter(Stream.Null));
        Action[] jobs = {
            () => { lock (Registry.Gate) Work(); },
            () => { Monitor.Enter(Registry.Gate); Work(); Monitor.Exit(Registry.Gate); },
            () => { new Guard().Enter(second); Thread.Sleep(1); lock (Registry.Gate) Work(); Monitor.Exit(second); },
            () => { Printer.WaitOne(); Work(); Printer.ReleaseMutex(); },
            () => { WaitHandle.WaitAll(new[] { Printer, second }); Work(); second.ReleaseMutex(); Printer.ReleaseMutex(); },
            () => { Catalog.EnterReadLock(); lock (Registry.Gate) Work(); Catalog.ExitReadLock(); },
            () => { Catalog.EnterWriteLock(); Work(); Catalog.ExitWriteLock(); },
            () => { Catalog.EnterUpgradeableReadLock(); Catalog.EnterWriteLock(); Work(); Catalog.ExitWriteLock(); Catalog.ExitUpgradeableReadLock(); },
            () => { old.AcquireWriterLock(-1); Work(); old.ReleaseWriterLock(); },
            () => { old.AcquireReaderLock(-1); Work(); old.ReleaseReaderLock(); },
            () => Spin(ref tracked),
            () => Spin(ref untracked),
            () => { for (int i = 0; i < 100; i++) table[i] = table.Count; table.Clear(); },
            () => Parallel.For(0, 20, _ => { lock (Registry.Gate) Work(); }),
            () => After(Task.Run(() => Work()), () => { lock (Registry.Gate) Work(); }).Wait(),
            () => console.WriteLine(DateTime.UtcNow),
        };
        // All workers are at one job for a while, so that they meet.
        Action job = () => jobs[(uint)Environment.TickCount / 20 % jobs.Length]();
        for (int i = 0; i < 3; i++)
        {
            Start("worker", () => { for (;;) job(); });
            Start("submitter", () => { for (;;) Task.Run(() => { for (int n = 0; n < 20; n++) job(); }).Wait(); });
        }
    }
}
