// A tour of what C# compilers emit. It prints what it computes, so that a rebuilt copy can be compared with it.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading.Tasks;

[assembly: System.Reflection.AssemblyVersion("1.2.3.4")]

namespace Acme {
    [Flags] public enum Tint : ushort { None, Red = 1, Blue = 2 }
    public delegate TOut Convert<in TIn, out TOut>(TIn value, ref int calls);
    public interface IShape { double Area { get; } event EventHandler Grown; }

    [AttributeUsage(AttributeTargets.All)]
    public class NoteAttribute : Attribute {
        public readonly string Text;
        public int Rank;
        public NoteAttribute(string text) { Text = text; }
    }

    [StructLayout(LayoutKind.Explicit, Size = 16, Pack = 4)]
    public struct Overlay {
        [FieldOffset(0)] public float Real;
        [FieldOffset(0)] public uint Bits;
    }

    [StructLayout(LayoutKind.Sequential, CharSet = CharSet.Unicode)]
    public struct Record {
        [MarshalAs(UnmanagedType.ByValTStr, SizeConst = 12)] public string Name;
        [MarshalAs(UnmanagedType.ByValArray, SizeConst = 3)] public int[] Codes;
        [MarshalAs(UnmanagedType.U1)] public bool Flag;
    }

    [Note("round", Rank = 7)]
    public sealed class Circle : IShape {
        public const double Tau = 6.283185307179586;
        public const string Greeting = "h\u00e9llo \"there\"\n";
        public const char Mark = '\u20ac';
        public const long Least = long.MinValue;
        volatile int radius = 2;
        double IShape.Area { get { return Tau / 2 * radius * radius; } }
        public event EventHandler Grown;
        public int this[int times] { get { return radius * times; } set { radius = value / times; Grown(this, null); } }
    }

    public class Cache<TKey> where TKey : IComparable<TKey> {
        public class Entry<TValue> where TValue : class, new() {
            public bool Find<THint>(TKey key, out TValue value, List<THint[]> hints, int?[][,] grid) where THint : struct {
                value = new TValue();
                return key.CompareTo(key) == hints.Count;
            }
        }
    }

    public static class Program {
        static readonly int[] Primes = { 2, 3, 5, 7, 11, 13, 17, 19 };

        [DllImport("libc", EntryPoint = "strlen", CallingConvention = CallingConvention.Cdecl, SetLastError = true)]
        static extern IntPtr Length([MarshalAs(UnmanagedType.LPStr)] string text);

        static int Total(int count) {
            int total = 0; // @total
            for (int i = 0; i < count; i++) {
                int square = i * i;
                total += square; // @add
            }
#line hidden
            total++;
#line 900 "Other.cs"
            return total;
#line default
        }

        static string Guarded(int n, [Note("why")] string fallback = "none") {
            try {
                try {
                    switch (n) {
                    case 0: throw new InvalidOperationException("zero");
                    case 1: throw new ArgumentException("one");
                    case 2: return "two";
                    case 3: return checked(n * int.MaxValue).ToString();
                    }
                } catch (InvalidOperationException e) when (e.Message.Length == 4) {
                    return "filtered";
                } catch (ArgumentException) {
                    return "caught";
                } finally {
                    Console.Write("finally ");
                }
            } catch (OverflowException) {
                return "overflow";
            }
            return fallback;
        }

        static IEnumerable<long> Powers() {
            for (long n = 1; n < 1L << 40; n <<= 13) yield return n;
        }

        static async Task<int> Later(int n) {
            await Task.Yield();
            return n + 1;
        }

        static unsafe int Sum(int[] values) {
            fixed (int* p = values) return p[0] + p[values.Length - 1] + sizeof(Overlay);
        }

        static int Count(string label, __arglist) { return new ArgIterator(__arglist).GetRemainingCount(); }

        static void Main() {
            var circle = new Circle();
            circle.Grown += (sender, e) => Console.WriteLine("grown");
            circle[2] = 10;
            Console.WriteLine("{0:R} {1} {2}", ((IShape)circle).Area, circle[3], Tint.Red | Tint.Blue);
            foreach (var field in typeof(Circle).GetFields()) Console.WriteLine("{0}={1}", field.Name, field.GetValue(null));
            var note = (NoteAttribute)typeof(Circle).GetCustomAttributes(typeof(NoteAttribute), false)[0];
            Console.WriteLine("{0} {1} {2}", note.Text, note.Rank, typeof(Circle).Assembly.GetName().Version);
            for (int n = 0; n < 5; n++) Console.WriteLine(Guarded(n));
            Console.WriteLine("{0} {1} {2} {3}", Total(4), Sum(Primes), Length("seven"), Later(1).Result);
            Console.WriteLine(string.Join(",", Powers().Where(n => n > Primes[0])));
            Console.WriteLine("{0:x} {1} {2}", new Overlay { Real = 0.1f }.Bits, Marshal.SizeOf(typeof(Record)), Circle.Greeting);
            double zero = -0.0, tiny = double.Epsilon, none = double.NaN;
            Console.WriteLine("{0} {1:R} {2} {3} {4}", 1 / zero, tiny, none, float.NegativeInfinity, 1e21);
            Console.WriteLine("tab\t back\\slash \0 \ud800".Sum(c => c));
            var grid = new int[2, 3];
            grid[1, 2] = 5;
            object found;
            Convert<int, string> convert = (int value, ref int calls) => (value + calls++).ToString();
            Console.WriteLine("{0} {1}", convert(4, ref grid[1, 2]), new Cache<string>.Entry<object>().Find("k", out found, new List<byte[]>(), null));
            foreach (var name in typeof(Circle).Assembly.GetManifestResourceNames())
                Console.WriteLine("{0} {1}", name, typeof(Circle).Assembly.GetManifestResourceStream(name).Length);
            Console.WriteLine(new HandleRef(null, (IntPtr)7).Handle + " " + HandleRef.ToIntPtr(new HandleRef()));
            if (grid[0, 0] != 0) Console.WriteLine(Count("never", __arglist(1, "two")));
        }
    }
}
