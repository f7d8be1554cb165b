using System;

// Collects its garbage, and says how often.
class State {
    static byte[] kept = new byte[3000000];

    static void Main() {
        for (int i = 0; i < 5; i++) GC.Collect(0);
        for (int i = 0; i < 3; i++) GC.Collect();
        Console.WriteLine("READY minor {0} major {1} of {2}", GC.CollectionCount(0), GC.CollectionCount(1), kept.Length);
        Console.ReadLine();
    }
}
