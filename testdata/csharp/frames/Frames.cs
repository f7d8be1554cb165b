using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Acme
{
    // Parks one thread in each kind of frame.
    public static class Frames
    {
        delegate void Callback();

        [DllImport("frames")]
        static extern void relay(Callback callback);

        // The count is native, since each domain has statics of its own.
        [DllImport("frames")] static extern void arrive();
        [DllImport("frames")] static extern int arrivals();
        [DllImport("frames")] static extern int has_method(IntPtr code);

        static void Main(string[] args)
        {
            Start("a thread with a long name, größer als 16", () => Outer(3));
            Start("generic", () => new Box<string>.Lid().Open<Uri>("", null, new int[0][], out _));
            Start("struct", () => new Box<long>.Lid().Open<byte>(1, 2, null, out _));
            Start("library", () => new List<string> { "a", "b" }.Sort((a, b) => Park())); // @sort
            Start("library struct", () => Array.Sort(new[] { 2, 1 }, (a, b) => Park()));
            Start("callback", () => relay(() => Park())); // @relay
            Start("finally", Cleans);
            Start("initializer", () => new Action(Slow.Touch)());
            Start("bytes", FromBytes);
            if (args.Length == 0) // the interpreter has no code to free, and crashes when a domain unloads
            {
                Start("dynamic", AfterFreeing());
                Start("domain", AfterUnloading());
            }
            Console.WriteLine("READY for input");
            Console.ReadLine(); // @main
        }

        static void Start(string name, ThreadStart body)
        {
            var thread = new Thread(body) { Name = name, IsBackground = true };
            int before = arrivals();
            thread.Start();
            while (arrivals() == before || !thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin))
                Thread.Sleep(1);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Park()
        {
            for (arrive();;)
                Thread.Sleep(Timeout.Infinite); // @park
        }

        static int Outer(int depth)
        {
            if (depth == 0)
                return Park() + 1; // @innermost
            int inner = Outer(depth - 1); // @recurse
            return inner + 1;
        }

        static void Cleans()
        {
            try { Park(); } // @try
            finally { Console.WriteLine("never"); }
        }

        static void FromBytes()
        {
            var symbols = File.ReadAllBytes(File.Exists("hidden/pdb") ? "hidden/pdb" : "hidden/mdb");
            var plugin = Assembly.Load(File.ReadAllBytes("hidden/assembly"), symbols);
            arrive();
            plugin.GetType("Acme.Plugin").GetMethod("Run").Invoke(null, null);
            GC.KeepAlive(symbols);
        }

        static Func<int> Emit(string name, bool parks)
        {
            var method = new DynamicMethod(name, typeof(int), null, typeof(Frames));
            var il = method.GetILGenerator();
            il.Emit(OpCodes.Call, typeof(Frames).GetMethod(parks ? "Park" : "Zero"));
            il.Emit(OpCodes.Ldc_I4_1);
            il.Emit(OpCodes.Add);
            il.Emit(OpCodes.Ret);
            return (Func<int>)method.CreateDelegate(typeof(Func<int>));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Zero() => 0;

        // The survivor's code takes the place of methods that were freed.
        static ThreadStart AfterFreeing()
        {
            var codes = new List<IntPtr>();
            var emitter = new Thread(() => {
                for (int i = 0; i < 50; i++)
                {
                    var doomed = Emit("Doomed", false);
                    doomed();
                    var code = typeof(Delegate).GetField("method_ptr", BindingFlags.Instance | BindingFlags.NonPublic);
                    codes.Add((IntPtr)code.GetValue(doomed));
                    if (has_method(codes[i]) == 0)
                        throw new InvalidOperationException("the delegate does not lead to its code");
                    GC.KeepAlive(doomed);
                }
            });
            emitter.Start();
            emitter.Join();
            // The finalizer thread frees the code some time after a collection. Stale words on a stack may keep a few.
            Predicate<IntPtr> isFreed = code => has_method(code) == 0;
            for (; codes.FindAll(isFreed).Count < 45; Thread.Sleep(1))
            {
                new Finalizable(); // wakes that thread
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
            foreach (long code in codes.FindAll(isFreed))
                Console.WriteLine("freed 0x{0:x}", code);
            var survivor = Emit("Survivor", true);
            return () => survivor();
        }

        static ThreadStart AfterUnloading()
        {
            var gone = AppDomain.CreateDomain("gone");
            gone.DoCallBack(() => Zero());
            var kept = AppDomain.CreateDomain("kept");
            AppDomain.Unload(gone);
            return () => kept.DoCallBack(InDomain);
        }

        static void InDomain()
        {
            Park(); // @domain
        }
    }

    class Finalizable
    {
        ~Finalizable() { }
    }

    class Box<T>
    {
        public class Lid
        {
            [MethodImpl(MethodImplOptions.NoInlining)]
            public void Open<U>(T first, U second, int[][] rest, out double result)
            {
                result = Frames.Park(); // @open
            }
        }
    }

    static class Slow
    {
        static Slow() { Frames.Park(); } // @initializer

        public static void Touch() { }
    }
}
