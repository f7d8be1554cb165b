using System;
using System.Collections.Concurrent;
using System.Net;
using System.Net.Sockets;
using System.Reflection;
using System.Threading;
using System.Threading.Tasks;

// Occupies the thread pool in the way that its argument names.
class Pool
{
    const int Requests = 300, Children = 3;
    static readonly ConcurrentQueue<Thread> Waiters = new ConcurrentQueue<Thread>();
    static readonly SemaphoreSlim Permits = new SemaphoreSlim(0);
    static readonly BlockingCollection<int> Orders = new BlockingCollection<int>();
    static readonly TcpListener Server = new TcpListener(IPAddress.Loopback, 0);
    static readonly int Limit = Math.Max(4, Environment.ProcessorCount); // Mono takes none below the number of CPUs
    static readonly CountdownEvent Full = new CountdownEvent(Limit);

    static void Main(string[] args)
    {
        string how = args[0];
        int workers, ports;
        ThreadPool.GetMaxThreads(out workers, out ports); // until the pool is set up, Mono refuses any minimum
        if (how != "growing" && how != "busy" && how != "few" && !(ThreadPool.SetMinThreads(Limit, 1) && ThreadPool.SetMaxThreads(Limit, 1000)))
            throw new Exception("the pool can't be sized");
        switch (how)
        {
            case "result": Fill(Requests, () => Load().Result.ToString()); break; // @result
            case "children": Fill(Requests, AwaitChildren); break;
            case "delay": Fill(Requests, () => Sleep().Wait()); break;
            case "promise": Fill(Requests, () => new TaskCompletionSource<int>().Task.Wait()); break;
            case "permit": Fill(Requests, () => Permits.Wait()); break; // @permit
            case "reply": Server.Start(Limit); Fill(Requests, AskServer); break;
            case "consumers": Fill(Limit, () => { foreach (int order in Orders.GetConsumingEnumerable()) { } }); break;
            case "services": Fill(Limit, Serve); break;
            case "growing":
                for (int i = 0; i < 10000; i++) Task.Run(() => Load().GetAwaiter().GetResult());
                while (Waiters.IsEmpty) Thread.Sleep(1);
                break;
            case "spare":
                ThreadPool.SetMaxThreads(2 * Limit, 1000);
                ThreadPool.SetMinThreads(2 * Limit, 1);
                ParkWorkers(2 * Limit);
                Fill(Limit, () => new TaskCompletionSource<int>().Task.Wait());
                break;
            case "few": Fill(Limit, () => Task.Delay(Timeout.Infinite).Wait()); break;
            case "elsewhere":
                var slow = Task.Factory.StartNew(() => Thread.Sleep(Timeout.Infinite), TaskCreationOptions.LongRunning);
                Fill(Requests, () => { Task.Run(() => { }); slow.Wait(); });
                break;
            case "polls": Fill(Requests, Poll); break;
            case "requests": Server.Start(Requests); Fill(Requests, () => NewRequest().GetResponse()); break;
            case "unclosed": UseUpConnections(true); break;
            case "silent": UseUpConnections(false); break;
            case "context": BlockContext(() => Resume().Wait(), 1); break;
            case "scheduler": BlockContext(() => Task.Delay(1).ContinueWith(_ => { }, TaskScheduler.FromCurrentSynchronizationContext()).Wait(), 1); break;
            case "unposted": BlockContext(() => AwaitPromise().Wait(), 0); break;
            case "own": StartOwnPool(); break;
            case "busy": new Thread(KeepBusy) { IsBackground = true }.Start(); break;
        }
        if (how == "delay") AwaitTimers();
        Console.WriteLine(how == "busy" || how == "growing" ? "READY" : "READY to block");
        Console.ReadLine();
    }

    // Every worker is in its task before any goes on.
    static void Fill(int count, Action task)
    {
        for (int i = 0; i < count; i++) ThreadPool.QueueUserWorkItem(_ => { Full.Signal(); Full.Wait(); Waiters.Enqueue(Thread.CurrentThread); task(); });
        Settle();
    }

    // They stay for five seconds at the least.
    static void ParkWorkers(int count)
    {
        var all = new Barrier(count + 1);
        for (int i = 0; i < count; i++) ThreadPool.QueueUserWorkItem(_ => all.SignalAndWait());
        all.SignalAndWait();
    }

    static void Settle()
    {
        while (Waiters.Count < Limit || !Array.TrueForAll(Waiters.ToArray(), Sleeps)) Thread.Sleep(1);
    }

    static bool Sleeps(Thread thread) => thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin) || asked == Limit;

    static async Task<int> Load()
    {
        if (Waiters.IsEmpty) Waiters.Enqueue(Thread.CurrentThread);
        await Task.Yield();
        return 1;
    }

    static async Task Sleep() => await Task.Delay(1);

    // They go to the worker's own queue. With a time limit it does not run them itself.
    static void AwaitChildren()
    {
        var children = new Task[Children];
        for (int i = 0; i < Children; i++) children[i] = Task.Run(() => { });
        Task.WaitAll(children, int.MaxValue);
    }

    // The timers' own thread queues their callbacks, in the order in which they are due.
    static void AwaitTimers()
    {
        var last = new Timer(_ => { }, null, 2, Timeout.Infinite);
        var due = typeof(Timer).GetField("next_run", BindingFlags.Instance | BindingFlags.NonPublic);
        while ((long)due.GetValue(last) != long.MaxValue) Thread.Sleep(1);
    }

    static int asked;

    static void AskServer()
    {
        var stream = new TcpClient("127.0.0.1", ((IPEndPoint)Server.LocalEndpoint).Port).GetStream();
        Interlocked.Increment(ref asked);
        stream.ReadByte();
    }

    static void Poll()
    {
        while (Orders.Count == 0) Thread.CurrentThread.Join(20);
    }

    static HttpWebRequest NewRequest()
    {
        var request = WebRequest.CreateHttp("http://" + Server.LocalEndpoint);
        request.Proxy = null;
        request.Timeout = Timeout.Infinite;
        return request;
    }

    static readonly ConcurrentBag<object> Kept = new ConcurrentBag<object>();

    // Two requests take the connections, and four wait for one.
    static void UseUpConnections(bool answers)
    {
        ThreadPool.SetMaxThreads(8 * Limit, 1000);
        ThreadPool.SetMinThreads(8 * Limit, 1);
        ServicePointManager.DefaultConnectionLimit = 2;
        Server.Start();
        var operation = typeof(HttpWebRequest).GetField("currentOperation", BindingFlags.Instance | BindingFlags.NonPublic);
        for (int i = 0; i < 6; i++)
        {
            var request = NewRequest();
            var call = Task.Run(() => Kept.Add(request.GetResponse()));
            while (operation.GetValue(request) == null) Thread.Sleep(1);
            if (i >= 2) continue;
            var client = Server.AcceptSocket();
            Kept.Add(client);
            client.Receive(new byte[1000]);
            if (!answers) continue;
            client.Send(System.Text.Encoding.ASCII.GetBytes("HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n"));
            call.Wait();
        }
    }

    class Context : SynchronizationContext
    {
        public readonly ConcurrentQueue<Action> Posted = new ConcurrentQueue<Action>();
        public readonly Task Promise = new TaskCompletionSource<int>().Task;
        public override void Post(SendOrPostCallback callback, object state) => Posted.Enqueue(() => callback(state));
    }

    static async Task Resume() => await Task.Yield();

    static async Task AwaitPromise() => await ((Context)SynchronizationContext.Current).Promise;

    static void BlockContext(Action block, int posts)
    {
        var context = new Context();
        var thread = new Thread(() => { SynchronizationContext.SetSynchronizationContext(context); block(); }) { Name = "ui", IsBackground = true };
        thread.Start();
        while (context.Posted.Count < posts || !Sleeps(thread)) Thread.Sleep(1);
    }

    static void Serve()
    {
        for (;;) Permits.Wait();
    }

    static void StartOwnPool()
    {
        var jobs = new BlockingCollection<Action>();
        for (int i = 0; i < Limit; i++)
        {
            jobs.Add(Enter);
            new Thread(() => Work(jobs)) { Name = "job-" + i, IsBackground = true }.Start();
        }
        Settle();
    }

    static void Work(BlockingCollection<Action> jobs)
    {
        foreach (Action job in jobs.GetConsumingEnumerable()) job();
    }

    static void Enter()
    {
        Waiters.Enqueue(Thread.CurrentThread);
        Permits.Wait();
    }

    // Bursts of short tasks, and a few that block on another.
    static void KeepBusy()
    {
        for (;;)
        {
            var burst = new Task[2000];
            for (int i = 0; i < burst.Length; i++) burst[i] = Task.Run(() => new string('x', 100).Split('x').Length);
            Task.WaitAll(burst);
            Task.WaitAll(Task.Run(() => Load().Result), Task.Run(() => Task.Delay(20).Wait()), Task.Run(() => Load().Result));
        }
    }
}
