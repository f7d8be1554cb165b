using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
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
            Console.WriteLine("READY for input");
            Console.ReadLine(); // @wait
            return X;
        }
    }

    interface ILink { void Tie(object left, object right); }

    struct Link : ILink
    {
        public object Left, Right;

        public void Tie(object left, object right) { Left = left; Right = right; }
    }

    // Each way in which references can lead back, or meet again.
    static class Knots
    {
        public static object Box, Chain, Array, Diamond;

        public static void Tie()
        {
            var box = (ILink)new Link();
            box.Tie(box, box);
            Box = box;
            for (int i = 0; i < 30; i++)
                Chain = new Link { Left = Chain };
            var array = new object[1];
            Array = array[0] = array;
            var shared = new[] { 7 };
            Diamond = new object[] { new object[] { shared }, shared };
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
            Point copy = to, unread = copy;
            var here = new Point { X = count, Label = "here" };
            object boxed = to;
            here.Show(ref total); // @ship
            return "" + boxed + total + change + pair + maybe + none + what + weight + ratio + urgent + grade + size + to + data;
        }
    }

    // Waits with known values in its variables, after printing some addresses.
    static class Values
    {
        static readonly long[] Large = new long[5000];

        static void Print(string name, IntPtr address) => Console.WriteLine("{0} 0x{1:x}", name, (long)address);

        // Taking the address of a method that has no code yet gives a trampoline.
        static IntPtr AddressOf(string name)
        {
            var taker = new DynamicMethod("AddressOf", typeof(IntPtr), null, typeof(Values));
            var il = taker.GetILGenerator();
            il.Emit(OpCodes.Ldftn, typeof(Values).GetMethod(name));
            il.Emit(OpCodes.Ret);
            return (IntPtr)taker.Invoke(null, null);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Called() { }

        public static void NeverCalled() { }

        static void Main()
        {
            var order = new Order<string> { Content = "tea \"green\" 茶" };
            order.Self = order;
            Large[4999] = 7;
            Print("large", GCHandle.Alloc(Large, GCHandleType.Pinned).AddrOfPinnedObject());
            Print("method", typeof(Values).GetMethod("Main", BindingFlags.Static | BindingFlags.NonPublic).MethodHandle.Value);
            Print("type", typeof(Item).TypeHandle.Value);
            Print("knots", typeof(Knots).TypeHandle.Value);
            Knots.Tie();
            Print("trampoline", AddressOf("Called"));
            Print("trampoline", AddressOf("NeverCalled"));
            typeof(Values).GetMethod("Called").Invoke(null, null);
            GC.KeepAlive(Item.Shop);
            order.Ship("parcel", 3, 1.5, 0.25f, true, 'é', Size.Large, new Point { X = -9, Label = "there" }, new byte[4]);
        }
    }
}
