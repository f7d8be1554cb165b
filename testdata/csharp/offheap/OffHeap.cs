using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

// Obeys orders such as "direct 100", each of which takes about so many megabytes.
static class OffHeap
{
    const int Size = 250000;
    static readonly List<object> Kept = new List<object>();

    static void Main()
    {
        var ones = new byte[Size];
        for (int i = 0; i < Size; i++)
            ones[i] = 1;
        Console.WriteLine("READY for input");
        for (string order; (order = Console.ReadLine()) != null; Console.WriteLine("DONE"))
        {
            var words = order.Split(' ');
            for (int quarters = 4 * int.Parse(words[1]); quarters > 0; quarters--)
            {
                if (words[0] == "heap")
                    Kept.Add(ones.Clone());
                else
                    Marshal.Copy(ones, 0, Marshal.AllocHGlobal(Size), Size);
            }
        }
    }
}
