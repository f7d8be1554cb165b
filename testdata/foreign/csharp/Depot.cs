// Has a deadlock and a known heap. Then it waits, or crashes under C#, C, C# and C.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Threading;

class Parcel {
    public long Weight = 1;
}

class Depot {
    delegate void Handler(int depth);

    [DllImport("depot")] static extern void enter(Handler handler, int depth);
    [DllImport("depot")] static extern void poke();

    static readonly List<Parcel> parcels = new List<Parcel>();
    static int holding, raising;

    static void Callback(int depth) {
        string label = "A-17";
        poke(); // @callback
        Console.WriteLine(label + depth);
    }

    static void LockBoth(object first, object second) {
        lock (first) {
            Interlocked.Increment(ref holding);
            while (Volatile.Read(ref holding) < 2)
                Thread.Sleep(10);
            lock (second)
                parcels.Clear();
        }
    }

    static void Throw() {
        throw new InvalidOperationException(); // @throw
    }

    static void Index(int[] numbers) {
        holding += numbers[0];
        holding += numbers[1]; // @index
        holding += numbers[2];
    }

    static void Follow(Parcel parcel) {
        parcel.Weight++; // @follow
        Console.WriteLine(holding);
    }

    static void Start(string name, ThreadStart work) {
        new Thread(work) { Name = name, IsBackground = true }.Start();
    }

    static void Main(string[] args) {
        for (int i = 0; i < 1234; i++)
            parcels.Add(new Parcel());
        object a = new object(), b = new object();
        Start("left", () => LockBoth(a, b));
        Start("right", () => LockBoth(b, a));
        Start("porter", () => Thread.Sleep(Timeout.Infinite));
        // These three stop while the runtime raises their exceptions.
        AppDomain.CurrentDomain.UnhandledException += delegate {
            Interlocked.Increment(ref raising);
            Thread.Sleep(Timeout.Infinite);
        };
        Start("throw", Throw);
        Start("index", () => Index(new int[1]));
        Start("follow", () => Follow(null));
        while (Volatile.Read(ref raising) < 3 || Volatile.Read(ref holding) < 2)
            Thread.Sleep(100);
        Thread.Sleep(3000);
        if (args.Length == 0) {
            Console.WriteLine("READY");
            Thread.Sleep(Timeout.Infinite);
        }
        enter(Callback, 42); // @main
    }
}
