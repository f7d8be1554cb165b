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
        [DllImport("crashes")] static extern void call(IntPtr code);

        static void Main(string[] args)
        {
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
