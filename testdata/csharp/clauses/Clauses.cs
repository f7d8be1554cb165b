using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Acme
{
    // Each thread stops in a finally block or a filter, or after one.
    public static class Clauses
    {
        static int total;
        static volatile bool spinning;
        static volatile Thread waiter;

        static void Main()
        {
            ThreadStart[] cases = { Filter, Finally, Nested, Plain, Caught, FaultsTwice, Wide, Deep, Rethrows, Escapes, Far, Large };
            foreach (var run in cases)
            {
                var thread = Start(run);
                while (waiter != thread || (thread.ThreadState & ThreadState.WaitSleepJoin) == 0)
                    Thread.Sleep(1);
            }
            for (Start(Spins); !spinning;)
                Thread.Sleep(1);
            Console.WriteLine("READY");
            Thread.Sleep(Timeout.Infinite);
        }

        static Thread Start(ThreadStart run)
        {
            var thread = new Thread(() => { try { run(); } catch (Exception) { } }, run == Far ? 32 << 20 : 0) { Name = run.Method.Name };
            thread.Start();
            return thread;
        }

        static void Filter()
        {
            try { Relay(); } catch (Exception) when (Wait()) { }
        }

        static void Finally()
        {
            try
            {
                Relay(); // @try
            }
            finally
            {
                Wait(); // @finally
            }
        }

        static void Nested()
        {
            try { Relay(); }
            finally
            {
                try { Length(null); } finally { Plain(); }
            }
        }

        static void Plain()
        {
            try { Length("x"); } finally { Wait(); }
        }

        // The block runs for an exception, and then in the normal way.
        static void Caught()
        {
            for (int round = 0; round < 2; round++)
            {
                try
                {
                    try { if (round == 0) Relay(); } finally { total++; }
                }
                catch (InvalidOperationException) { }
                try { total++; } finally { if (round == 1) Wait(); }
            }
        }

        static void FaultsTwice()
        {
            try { Length(null); }
            finally
            {
                try { Length(null); } catch (NullReferenceException) { }
                Wait();
            }
        }

        // Arguments on the stack make each block move the stack pointer.
        static void Wide()
        {
            try { Relay(); }
            finally
            {
                try { Add(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11); } finally { Wait(); }
            }
        }

        // The exception has already left a block, and a method has caught another.
        static void Deep()
        {
            try { PassOn(); }
            finally
            {
                try { Relay(); } catch (InvalidOperationException) { }
                Wait();
            }
        }

        static void PassOn()
        {
            try
            {
                Relay(); // @pass-on
            }
            finally
            {
                Length("x");
            }
        }

        // The second exception comes from the block itself, not from a call.
        static void Rethrows()
        {
            try { Relay(); }
            finally
            {
                try { throw new FormatException(); } finally { Wait(); }
            }
        }

        static void Escapes()
        {
            try { Replace(); } finally { Wait(); }
        }

        static void Replace()
        {
            try { Relay(); } finally { Length(null); }
        }

        static void Far()
        {
            try { Descend(5000); } finally { Wait(); }
        }

        static int Descend(int depth)
        {
            return depth == 0 ? Length(null) : Descend(depth - 1) + 1;
        }

        [StructLayout(LayoutKind.Sequential, Size = 40000)]
        struct Buffer
        {
            public int First;
        }

        static void Large()
        {
            var buffer = new Buffer();
            try { Relay(); } finally { Fill(ref buffer); Wait(); }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Fill(ref Buffer buffer)
        {
            buffer.First++;
        }

        static void Spins()
        {
            try { Relay(); }
            finally
            {
                for (Length("x"); ; total++)
                    spinning = true;
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Add(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k)
        {
            total += (int)(a + k);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Relay()
        {
            Throw(); // @relay
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Throw()
        {
            throw new InvalidOperationException(); // @throw
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Length(string text)
        {
            return text.Length;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static bool Wait()
        {
            waiter = Thread.CurrentThread;
            Thread.Sleep(Timeout.Infinite); // @wait
            return true;
        }
    }
}
