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
            Console.WriteLine("READY");
            Console.ReadLine(); // @main
        }

        static void Start(string name, ThreadStart body)
        {
            var thread = new Thread(body) { Name = name, IsBackground = true };
            thread.Start();
            for (int calm = 0; calm < 10; Thread.Sleep(5))
                calm = thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin) ? calm + 1 : 0;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Park()
        {
            for (;;)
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
            var emitter = new Thread(() => {
                for (int i = 0; i < 50; i++)
                {
                    var doomed = Emit("Doomed", false);
                    doomed();
                    var code = typeof(Delegate).GetField("method_ptr", BindingFlags.Instance | BindingFlags.NonPublic);
                    Console.WriteLine("doomed 0x{0:x}", (long)(IntPtr)code.GetValue(doomed));
                }
            });
            emitter.Start();
            emitter.Join();
            for (int i = 0; i < 4; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
                Thread.Sleep(10);
            }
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
