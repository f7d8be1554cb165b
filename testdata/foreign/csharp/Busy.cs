// Keeps passing through prologues, delegates, generic code, faults that become exceptions, and finally blocks.
using System;
using System.Collections.Generic;

class Busy {
    struct Large { public long A, B, C, D, E, F, G, H; }

    static int count;

    static int Length(string text) => text.Length;

    static long Wide(int n) {
        Large a = new Large(), b = a, c = a, d = a, e = a, f = a, g = a, h = a, i = a;
        Fill(ref a, ref b, ref c, n);
        Fill(ref d, ref e, ref f, n);
        Fill(ref g, ref h, ref i, n);
        return a.A + e.B + i.C;
    }

    static void Fill(ref Large a, ref Large b, ref Large c, int n) => a.A = b.B = c.C = n;

    static void Fail(int n) {
        try {
            count += n % 3 == 0 ? Length(null) : n % 3 == 1 ? (new int[1])[n] : int.Parse("x");
        } catch (Exception) {
            count++;
        } finally {
            count += (int)Wide(n);
        }
    }

    static void Main() {
        Console.WriteLine("READY");
        var names = new Dictionary<string, List<int>>();
        Func<int, long> wide = Wide;
        for (int n = 2; ; n = n % 100000 + 2) {
            names[(n % 500).ToString()] = new List<int> { n, (int)wide(n) };
            if (n % 100 == 0)
                Fail(n);
        }
    }
}
