using System;
using System.Runtime.InteropServices;

class Collected { }
class Fresh { }

// Fills the nursery with garbage, and later stops just as it has taken some of that memory again: for an
// allocation "buffer", or for an "array" that is too large for one.
static class Clearing
{
    const int BufferSize = 4096, ArraySize = 6400, ArrayHeader = 32;
    static object sink;

    [DllImport("stall")] static extern void stall_at(IntPtr size);

    static void Main(string[] args)
    {
        bool array = args[0] == "array";
        stall_at(IntPtr.Zero);
        for (int i = 0; i < 1000000; i++)
            sink = new Collected();
        sink = null;
        GC.Collect();
        // These use up the first free ranges, which lie among the runtime's own objects.
        for (int i = 0; i < 50000; i++)
            sink = new Fresh();
        stall_at((IntPtr)(array ? ArraySize : BufferSize));
        while (true)
            sink = array ? new byte[ArraySize - ArrayHeader] : (object)new Fresh();
    }
}
