using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Acme
{
    class Order { public long Id; public byte[] Payload = new byte[200]; }
    class Young { }
    class Dead { }
    class Boulder { }
    class Handled { }
    class Local { }
    class PerThread { }
    class Weakly { }
    class Churn { public Churn Next; }
    struct Pair { public int Key; public Paired Value; }
    class Paired { }
    class Attached { }
    class Doomed
    {
        public static readonly ManualResetEvent Stuck = new ManualResetEvent(false);
        ~Doomed() { Stuck.Set(); Thread.Sleep(Timeout.Infinite); }
    }

    // Holds known numbers of objects in each space, and by each kind of root. With an argument it goes on allocating.
    static class Shop
    {
        static readonly Dictionary<int, Order> Cache = new Dictionary<int, Order>();
        static readonly List<object> Kept = new List<object>();
        static readonly ConditionalWeakTable<object, Attached> Table = new ConditionalWeakTable<object, Attached>();
        static readonly object Key = new object();
        static Pair[,] pairs;
        static WeakReference weak;
        static readonly GCHandle[] DeadHandles = new GCHandle[20000];
        [ThreadStatic] static PerThread own;

        static void Main(string[] args)
        {
            // Another thread's stack takes its leftovers with it.
            Run(() => {
                for (int i = 0; i < 50000; i++)
                    Cache[i] = new Order { Id = i };
                for (int i = 0; i < 3; i++)
                    Kept.Add(new Boulder[100000 << i]);
                pairs = new Pair[2, 3];
                pairs[1, 1].Value = new Paired();
                Table.Add(Key, new Attached());
                for (int i = 0; i < 100; i++)
                    new Doomed();
                GCHandle.Alloc(new Handled());
                var dead = new List<Dead>();
                for (int i = 0; i < DeadHandles.Length; i++)
                {
                    dead.Add(new Dead());
                    DeadHandles[i] = GCHandle.Alloc(dead[i], GCHandleType.Weak);
                }
                GC.Collect();
                dead.Clear();
            });
            GC.Collect();
            GC.Collect();
            // Join returns while the thread still has a stack, and any stale word on a stack keeps an object.
            Run(() => Console.WriteLine("SURVIVORS " + Array.FindAll(DeadHandles, handle => handle.Target != null).Length));
            Doomed.Stuck.WaitOne();
            Run(() => {
                for (int i = 0; i < 1234; i++)
                    Kept.Add(new Young());
                weak = new WeakReference(new Weakly());
            });
            own = new PerThread();
            Hold(new Local(), args.Length > 0);
        }

        static void Run(ThreadStart body)
        {
            var thread = new Thread(body);
            thread.Start();
            thread.Join();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Hold(Local local, bool churns)
        {
            // Once an idle program is ready, no thread allocates.
            Thread main = Thread.CurrentThread;
            new Thread(() => {
                while (!churns && (main.ThreadState & ThreadState.WaitSleepJoin) == 0)
                    Thread.Sleep(1);
                Console.WriteLine("READY");
                Thread.Sleep(Timeout.Infinite);
            }).Start();
            for (int round = 0; churns; round++)
            {
                Churn chain = null;
                for (int i = 0; i < 100000; i++)
                    chain = new Churn { Next = chain };
                if (round % 4 == 0)
                    GC.Collect();
            }
            Thread.Sleep(Timeout.Infinite);
            GC.KeepAlive(local);
        }
    }
}
