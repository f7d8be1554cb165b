using System;
using System.Runtime.InteropServices;
using System.Text;

// Damages the heap in the way that its first argument names, and then does what the second names.
unsafe class Corruption {
    class Invoice {
        public object Customer = "customer";
        public long Cents;
        public virtual long Price() { return Cents; }
    }

    class Ledger {
        public Invoice Latest;
        public object Note;
        public long Mark;
    }

    // The collector takes the lowest bits of an object's first word for its own tags. These have none set.
    const byte Junk = 0x38;
    const int Length = 32;

    static byte[] frame;
    static Ledger ledger;
    static object garbage;

    [DllImport("libc")] static extern IntPtr memset(byte[] array, int value, IntPtr count);

    static void Main(string[] args) {
        // No stack may point to the objects: the collector would pin them, and meet the damage in another way.
        var thread = new System.Threading.Thread(() => { Damage(args[0], 0); Damage(args[0], 16); });
        if (args.Length > 2) {
            Damage(args[0], 0);
            Damage(args[0], 16);
        } else {
            thread.Start();
            thread.Join();
        }
        switch (args[1]) {
        case "young":
            for (int i = 0; i < 1 << 18; i++) garbage = new byte[1000];
            break;
        case "gc":
            GC.Collect();
            break;
        case "reflect":
            garbage = Array.CreateInstance(typeof(Invoice), 1);
            ((Array) garbage).SetValue(ledger.Latest, 0);
            break;
        }
        Console.WriteLine("survived");
    }

    static void Damage(string kind, int excess) {
        byte[] text = Encoding.ASCII.GetBytes(new string('.', Length) + "pin=4711hushhush");
        GC.Collect();
        ledger = new Ledger();
        frame = new byte[Length];
        ledger.Latest = new Invoice();
        fixed (byte* bytes = frame) fixed (long* mark = &ledger.Mark) {
            switch (kind) {
            case "overrun":
                for (int i = 0; i < Length + excess; i++) bytes[i] = Junk;
                break;
            case "text":
                Marshal.Copy(text, 0, (IntPtr) bytes, Length + excess);
                break;
            case "native":
                memset(frame, Junk, (IntPtr) (Length + excess));
                break;
            case "long": // over the free slots around it, whichever way they are linked
                memset(frame, Junk, (IntPtr) (Length + 256 * excess));
                break;
            case "field":
                if (excess > 0) mark[-1] = 0x3838383838383838;
                break;
            }
        }
    }
}
