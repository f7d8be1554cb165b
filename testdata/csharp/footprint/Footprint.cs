using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;

// Does some ordinary work, and then plants the leak that its argument names.
static class Footprint {
    static readonly List<object> Kept = new List<object>();

    static void Main(string[] args) {
        Work();
        switch (args.FirstOrDefault()) {
            case "threads": LeakThreads(300); break;
            case "assemblies": LeakAssemblies(100); break;
            case "malloc": LeakMalloc(2000, 50000); break;
        }
        Console.WriteLine("READY for input");
        Console.Read();
    }

    // Fills every space of the collector, and leaves holes and empty blocks in them.
    static void Work() {
        var table = new object[400][];
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < table.Length; i++) {
                table[i] = new object[1000];
                for (int j = 0; j < table[i].Length; j++) table[i][j] = new long[8];
                if (i % 4 == 0) table[i][0] = Filled(i % 100 == 0 ? 2000000 : 100000);
            }
            GC.Collect();
        }
        Kept.Add(table.Where((row, i) => i % 8 < 3).ToList());
        Array.Clear(table, 0, table.Length);
        GC.Collect();
        GC.Collect(); // which waits for the sweep of the one before
    }

    static byte[] Filled(int size) {
        var bytes = new byte[size];
        for (int i = 0; i < size; i += 512) bytes[i] = 1;
        return bytes;
    }

    static void LeakThreads(int count) {
        var deep = new CountdownEvent(count);
        for (int i = 0; i < count; i++) {
            new Thread(() => {
                Descend(3000);
                deep.Signal();
                Thread.Sleep(Timeout.Infinite);
            }) { Name = "poller-" + i, IsBackground = true }.Start();
        }
        deep.Wait();
    }

    static decimal Descend(int depth) {
        return depth == 0 ? 0 : Descend(depth - 1) + depth;
    }

    static void LeakAssemblies(int count) {
        var name = new AssemblyName("Plugin000");
        var builder = AppDomain.CurrentDomain.DefineDynamicAssembly(name, AssemblyBuilderAccess.Save);
        var type = builder.DefineDynamicModule("Plugin", "Plugin.dll").DefineType("Plugin");
        type.DefineInitializedData("Table", new byte[1000000], FieldAttributes.Static);
        type.CreateType();
        builder.Save("Plugin.dll");
        var image = System.IO.File.ReadAllBytes("Plugin.dll");
        // Each gets a name of its own: for one that it knows, Mono 5 returns the assembly that it has.
        var text = Encoding.GetEncoding("iso-8859-1");
        int digits = text.GetString(image).LastIndexOf("Plugin000", StringComparison.Ordinal) + "Plugin".Length;
        for (int i = 0; i < count; i++) {
            text.GetBytes(i.ToString("000")).CopyTo(image, digits);
            Assembly.Load(image);
        }
    }

    static void LeakMalloc(int count, int size) {
        var filler = Filled(size);
        for (int i = 0; i < count; i++) Marshal.Copy(filler, 0, Marshal.AllocHGlobal(size), size);
    }
}
