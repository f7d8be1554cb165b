using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Acme
{
    enum Size : short { Small = 1, Large = -2 }

    struct Point
    {
        public int X;
        public string Label;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public int Show(ref long total)
        {
            Console.WriteLine("READY");
            Console.ReadLine(); // @wait
            return X;
        }
    }

    class Item
    {
        public static string Shop = "corner";
        public static Point Origin = new Point { X = 5 };
        protected long id = 1L << 40;
    }

    class Order<T> : Item
    {
        public T Content { get; set; }
        public int[,] Grid = { { 1, 2, 3 }, { 4, 5, 6 } };
        public Point[] Stops = { new Point { X = 1, Label = "a" }, new Point { X = 2 } };
        public object Boxed = 2.5;
        public Order<T> Self;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public string Ship(T what, int count, double weight, float ratio, bool urgent, char grade, Size size, Point to, byte[] data)
        {
            long total = count * 1000000000L;
            sbyte change = (sbyte)-count;
            var pair = new KeyValuePair<string, int>("key", count);
            int? maybe = count;
            Order<T> none = Self.Self == this ? null : this;
            {
                int gone = count + 1;
                total += gone;
            }
            var here = new Point { X = count, Label = "here" };
            here.Show(ref total); // @ship
            return "" + total + change + pair + maybe + none + what + weight + ratio + urgent + grade + size + to + data;
        }
    }

    // Waits with known values in its variables, after printing some addresses.
    static class Values
    {
        static readonly long[] Large = new long[5000];

        static void Print(string name, IntPtr address) => Console.WriteLine("{0} 0x{1:x}", name, (long)address);

        static void Main()
        {
            var order = new Order<string> { Content = "tea \"green\" 茶" };
            order.Self = order;
            Large[4999] = 7;
            Print("large", GCHandle.Alloc(Large, GCHandleType.Pinned).AddrOfPinnedObject());
            Print("method", typeof(Values).GetMethod("Main", BindingFlags.Static | BindingFlags.NonPublic).MethodHandle.Value);
            Print("type", typeof(Item).TypeHandle.Value);
            GC.KeepAlive(Item.Shop);
            order.Ship("parcel", 3, 1.5, 0.25f, true, 'é', Size.Large, new Point { X = -9, Label = "there" }, new byte[4]);
        }
    }
}
