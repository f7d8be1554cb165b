using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Acme
{
    // Dies in the way that its argument names.
    public static class Crashes
    {
        delegate void Callback();

        [DllImport("crashes")] static extern void charge(Callback callback);
        [DllImport("crashes")] static extern void poke(long address);
        [DllImport("crashes")] static extern void read_past_file();
        [DllImport("crashes")] static extern void mislead_backtrace(string how);
        [DllImport("crashes")] static extern int descend(int depth);
        [DllImport("crashes")] static extern void abort_on_exit();
        [DllImport("crashes")] static extern void give_up();
        [DllImport("crashes")] static extern void break_compiler();
        [DllImport("crashes")] static extern void complain();
        [DllImport("crashes")] static extern int has_method(IntPtr code);
        [DllImport("crashes")] static extern void call(IntPtr code);
        [DllImport("crashes")] static extern void await_other_threads();

        static void Main(string[] args)
        {
            await_other_threads();
            // Handled faults leave traces that must not be taken for the crash.
            try { Length(null); } catch (NullReferenceException) { }
            if (args[0] == "twice")
                mislead_backtrace(args[1]);
            else if (args.Length > 1 && args[1] == "event")
                AppDomain.CurrentDomain.UnhandledException += (sender, e) => give_up();
            else if (args.Length > 1)
                abort_on_exit();
            switch (args[0])
            {
                case "layers": Checkout(); break;
                case "jump": call(IntPtr.Zero); break;
                case "bus": read_past_file(); break;
                case "abort": give_up(); break;
                case "fatal": complain(); break;
                case "native-overflow": descend(0); break;
                case "overflow": new Thread(() => Descend(0), 256 << 10).Start(); break;
                case "throw": Throw(); break;
                case "null": Length(null); break;
                case "index": Index(new int[1]); break;
                case "pool": ThreadPool.QueueUserWorkItem(_ => Throw()); Thread.Sleep(Timeout.Infinite); break;
                case "jit": break_compiler(); Uncompiled(); break;
                case "null-filter": try { Length(null); } catch (Exception) when (FaultAgain() && Wait()) { } break;
                case "finally": try { CleanUp(); } catch (Exception) { } break;
                case "inlined": Relay(); break;
                case "inlined-null": Weigh(null); break;
                case "collected": CallCollected(); break;
                case "filter": try { Throw(); } catch (Exception) when (Wait()) { } break;
            }
        }

        static void Checkout()
        {
            charge(Confirm); // @charge
        }

        static void Confirm()
        {
            poke(0x10); // @confirm
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Length(string text)
        {
            return text.Length; // @length
        }

        static int Index(int[] items)
        {
            items[0] = 1;
            items[items.Length] = 2; // @index
            items[0] = 3;
            return items[0];
        }

        static int Descend(int depth)
        {
            return Descend(depth + 1) + 1;
        }

        static void Throw()
        {
            try
            {
                if (Length("x") > 0)
                    throw new InvalidOperationException("the cart is empty"); // @throw
                Console.WriteLine("never");
            }
            catch (FormatException) { }
        }

        // The first and last of these blocks run in the normal way.
        static void CleanUp()
        {
            try { Length("x"); } finally { Length("y"); }
            try
            {
                Throw(); // @outer-try
            }
            finally
            {
                try
                {
                    Length(null); // @inner-try
                }
                finally
                {
                    WaitOnTheWayOut(); // @inner-finally
                }
            }
        }

        static void WaitOnTheWayOut()
        {
            try { Length("x"); } finally { Wait(); } // @plain-finally
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static void Inlined() => Wait();

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Relay()
        {
            Inlined(); // @relay
        }

        static int First(int[] items) => items[0];

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Weigh(int[] items)
        {
            return First(items) + 1; // @weigh
        }

        static int total;

        // Native code keeps a pointer to a delegate that the program does not keep.
        static void CallCollected()
        {
            Callback kept = () => { };
            call(Marshal.GetFunctionPointerForDelegate(kept));
            var code = IntPtr.Zero;
            var maker = new Thread(() => {
                int price = Length("tea");
                code = Marshal.GetFunctionPointerForDelegate(new Callback(() => total = price));
            });
            maker.Start();
            maker.Join();
            for (; has_method(code) != 0; Thread.Sleep(1))
            {
                new Finalizable(); // wakes the thread that frees code
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
            call(code); // @collected
        }

        class Finalizable
        {
            ~Finalizable() { }
        }

        static bool FaultAgain()
        {
            try { return Length(null) > 0; } catch (NullReferenceException) { return true; }
        }

        static bool Wait()
        {
            Console.WriteLine("READY for input");
            return Console.ReadLine() == null; // @wait
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Uncompiled()
        {
            System.Diagnostics.Debugger.Break();
        }
    }
}
