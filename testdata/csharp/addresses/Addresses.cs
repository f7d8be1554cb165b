using System;
using System.IO;
using System.Runtime.InteropServices;

// Each mode faults at another kind of address.
static class Addresses {
    [DllImport("addresses")] static extern IntPtr map_file(string path);
    [DllImport("addresses")] static extern int peek(IntPtr address);
    [DllImport("addresses")] static extern void trap();
    [DllImport("addresses")] static extern void smash();

    static void Main(string[] args) {
        File.WriteAllBytes("table.dat", new byte[1 << 16]);
        IntPtr table = map_file("table.dat");
        File.WriteAllBytes("table.dat", new byte[4096]);
        switch (args[0]) {
            case "truncated": peek(table + 8192); break;
            case "text": peek((IntPtr)0x72656d6f74737563); break;
            case "return": smash(); break;
            case "trap": trap(); break;
        }
    }
}
