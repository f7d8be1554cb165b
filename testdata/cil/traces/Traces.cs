// Throws through many kinds of frame. The lines that a trace must show are marked in the order in which it lists them.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading.Tasks;

namespace Acme {
    interface IStep { void Step(long n); }

    class Outer<T> {
        public class Inner<U> {
            [MethodImpl(MethodImplOptions.NoInlining)]
            public Inner(List<T> items, U extra) {
                Program.Walk(1); // @2
                Program.Sink(0);
            }

            [MethodImpl(MethodImplOptions.NoInlining)]
            public static void Make<V>(V v, ref List<int>[] lists, Dictionary<string, T>.KeyCollection keys, int[][,] grid) {
                new Inner<U>(null, default(U)); // @3
            }
        }
    }

    class Program : IStep {
        static string mode;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Sink(int n) { return n; }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Walk(int n) {
            if (mode == "crash") Marshal.FreeHGlobal((IntPtr)8); // @crash
            if (mode == "wait") {
                Console.WriteLine("READY");
                System.Threading.Thread.Sleep(-1); // @wait
            }
            if (n == 1)
                throw new InvalidOperationException("expected"); // @1
            Sink(n);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Walk(string text) {
            List<int>[] lists = null;
            Outer<string>.Inner<int>.Make(1.0, ref lists, null, null); // @4
            return 1;
        }

        // The failing call is in the middle of its statement.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Middle() {
            int sum = Sink(1) + Sink(2) + Walk("middle") + Sink(3); // @5
            Sink(sum);
        }

        static async Task Later(int n) {
            Sink(n);
            Middle(); // @6
            await Task.Yield();
        }

        static IEnumerable<int> Items() {
            Action wait = () => Later(1).GetAwaiter().GetResult(); // @7
            wait(); // @8
            yield return 1;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void IStep.Step(long n) {
            Items().ToList(); // @9
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void First() {
            ((IStep)new Program()).Step(1); // @10
        }

        static void Main(string[] args) {
            mode = args.FirstOrDefault();
            try {
                Steps.Run(First); // @12
            } catch (InvalidOperationException e) {
                Console.WriteLine(e);
            }
        }
    }
}
